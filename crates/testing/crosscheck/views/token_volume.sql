SELECT token, count(*) AS transfers, sum(amount) AS volume, max(amount) AS largest
FROM amounts GROUP BY token
