SELECT block // 10 * 10 AS first_block, count(*) AS transfers, count(DISTINCT token) AS tokens
FROM amounts GROUP BY ALL
