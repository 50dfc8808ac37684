SELECT token, avg(amount) AS mean, sum(amount) // count(*) AS whole_mean,
       sum(amount) % 1000000000000000000 AS dust
FROM small_amounts GROUP BY token
