SELECT token, holder, balance,
       row_number() OVER (PARTITION BY token ORDER BY balance DESC, holder) AS place
FROM balances
QUALIFY place <= 3
