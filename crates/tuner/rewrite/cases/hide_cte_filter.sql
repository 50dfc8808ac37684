-- setup
CREATE TABLE sales (year int, shop int, n int);
INSERT INTO sales VALUES (2001, 1, 1), (2001, 1, 2), (2002, 1, 5), (NULL, 1, 7), (2001, 2, 1), (2002, NULL, 3);

-- fires
-- params: ["2001"]
WITH t AS (SELECT year, shop, sum(n) FROM sales GROUP BY year, shop)
SELECT * FROM t a, t b WHERE a.shop = b.shop AND a.shop = 1 AND a.year = $1 AND 2002 = b.year

-- declines
WITH t AS (SELECT year, shop, sum(n) FROM sales GROUP BY year, shop)
SELECT * FROM t a, t b WHERE a.shop = b.shop AND NOT (a.year = 2001)

-- declines
WITH t AS NOT MATERIALIZED (SELECT year, shop, sum(n) FROM sales GROUP BY year, shop)
SELECT * FROM t a, t b WHERE a.shop = b.shop AND a.year = 2001

-- declines
WITH t AS (SELECT year, shop, sum(n) FROM sales GROUP BY year, shop)
SELECT * FROM t a LEFT JOIN t b ON a.shop = b.shop WHERE b.year = 2001
