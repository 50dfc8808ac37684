WITH pairs AS (SELECT token, sender, receiver, sum(amount) AS amount FROM amounts
               WHERE block < 12650000 GROUP BY ALL),
     sent AS (SELECT token, sender AS holder, sum(amount) AS sent FROM pairs GROUP BY ALL),
     received AS (SELECT token, receiver AS holder, sum(amount) AS received FROM pairs GROUP BY ALL)
SELECT token, holder, coalesce(received, 0::BIGNUM) - coalesce(sent, 0::BIGNUM) AS net
FROM sent FULL JOIN received USING (token, holder)
