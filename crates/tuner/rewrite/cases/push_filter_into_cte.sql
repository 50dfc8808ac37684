-- setup
CREATE TABLE days (id int PRIMARY KEY, year int, week int);
CREATE TABLE sales (day int, shop int, n int, price numeric, kind text);
INSERT INTO days VALUES (1, 2000, 1), (2, 2001, 2), (3, 2001, 2), (4, 2002, 3), (5, NULL, NULL), (6, 2001, 4);
INSERT INTO sales VALUES (1, 1, 0, 1.0, 'a'), (2, 1, 2, 1.00, 'b'), (2, 1, 2, 1.00, 'b'), (3, 2, 5, 2.5, NULL),
  (4, 2, NULL, NULL, 'a'), (4, 1, 7, 3, 'c'), (5, NULL, 1, 1.0, 'a'), (NULL, 3, 4, 9, 'b');

-- fires
WITH t AS (SELECT shop, year, sum(n) AS n FROM sales JOIN days ON day = id GROUP BY shop, year)
SELECT a.shop, a.n, b.n FROM t a, t b WHERE a.shop = b.shop AND a.year = 2001 AND b.year = 2002 AND a.n > 0 AND a.shop < 3

-- fires
WITH t AS (SELECT day, sum(n) AS n, 's' AS kind FROM sales GROUP BY day UNION ALL SELECT id, week, 'd' FROM days
  UNION ALL SELECT 1, 1, 'x')
SELECT * FROM t a, t b WHERE a.kind = 's' AND a.day = 2 AND b.kind = 'd' AND b.day > 3

-- fires
-- params: ["1", "2"]
WITH t AS (SELECT shop, n, rank() OVER (PARTITION BY shop ORDER BY n) FROM sales)
SELECT * FROM t a LEFT JOIN t b ON b.shop = $2 AND b.n = 5 WHERE a.shop = $1 AND a.n > 0

-- declines
WITH t AS (SELECT shop, rank() OVER (ORDER BY n) FROM sales) SELECT * FROM t a, t b WHERE a.shop = 1 AND b.shop = 2

-- declines
WITH t AS (SELECT shop, sum(n) FROM sales GROUP BY shop) SELECT * FROM t WHERE shop = 1 AND sum < (SELECT max(sum) FROM t)

-- declines
WITH t AS (SELECT shop, sum(n) FROM sales GROUP BY ROLLUP (shop)) SELECT * FROM t a, t b WHERE a.shop = 1 AND b.shop IS NULL

-- declines
WITH t AS MATERIALIZED (SELECT id FROM days ORDER BY id LIMIT 2) SELECT * FROM t WHERE id > 1

-- declines
WITH t AS MATERIALIZED (SELECT price, count(*) FROM sales GROUP BY price) SELECT * FROM t WHERE price::text = '1.0'

-- declines
WITH t AS MATERIALIZED (SELECT DISTINCT ON (shop) shop, n FROM sales ORDER BY shop, n) SELECT * FROM t WHERE n > 0

-- declines
WITH t AS MATERIALIZED (SELECT 10 / n AS share FROM sales WHERE n <> 0) SELECT * FROM t WHERE share > 1

-- declines
WITH t AS MATERIALIZED (SELECT * FROM sales) SELECT * FROM days LEFT JOIN t ON day = id WHERE t.n IS NULL

-- declines
WITH t AS MATERIALIZED (SELECT * FROM sales) SELECT * FROM t LEFT JOIN days ON day = id AND t.n = 2

-- declines
WITH t AS MATERIALIZED (SELECT * FROM sales) SELECT * FROM days FULL JOIN t ON day = id AND t.n = 2

-- fires
WITH t AS MATERIALIZED (SELECT day, 10 / sum(n) FROM (SELECT id AS day, id AS n FROM days UNION ALL SELECT max(id), 0 FROM days) u GROUP BY day)
SELECT * FROM t WHERE day = 2
