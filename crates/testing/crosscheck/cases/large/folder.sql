-- `k` has NULLs and repeats, and `hot` is the same in most rows.
COPY (SELECT n AS id,
             CASE WHEN n % 11 > 0 THEN (n * 7919 % 150000)::INTEGER END AS k,
             CASE WHEN n % 10 > 0 THEN 0 ELSE n END AS hot,
             CASE WHEN n % 13 > 0 THEN 'key number ' || n * 31 % 170000 END AS s,
             (n % 1000 / 8)::DECIMAL(12, 3) AS d,
             DATE '2020-01-01' + (n // 500)::INTEGER AS day,
             [n % 3, n % 50] AS list
      FROM range(250000) t(n))
TO 'FOLDER/facts.parquet' (ROW_GROUP_SIZE 30000);

COPY (SELECT n AS id,
             CASE WHEN n % 7 > 0 THEN n * 3 % 200000 END AS k,
             CASE WHEN n < 3 THEN 0 ELSE n * 5 END AS hot,
             CASE WHEN n % 17 > 0 THEN 'key number ' || n * 2 END AS s,
             n * 2654435761000 AS far
      FROM range(120000) t(n))
TO 'FOLDER/others.parquet' (ROW_GROUP_SIZE 30000);
