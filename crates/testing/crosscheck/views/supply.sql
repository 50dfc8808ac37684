-- Tokens are minted from the zero address, and burnt to it.
SELECT token,
       sum(amount) FILTER (WHERE sender = '0x0000000000000000000000000000000000000000') AS minted,
       sum(amount) FILTER (WHERE receiver = '0x0000000000000000000000000000000000000000') AS burnt
FROM amounts
GROUP BY token
