-- setup
CREATE TABLE days (id int PRIMARY KEY, year int, week int);
CREATE TABLE sales (day int, shop int, n int, price numeric, kind text);
INSERT INTO days VALUES (1, 2000, 1), (2, 2001, 2), (3, 2001, 2), (4, 2002, 3), (5, NULL, NULL), (6, 2001, 4);
INSERT INTO sales VALUES (1, 1, 0, 1.0, 'a'), (2, 1, 2, 1.00, 'b'), (2, 1, 2, 1.00, 'b'), (3, 2, 5, 2.5, NULL),
  (4, 2, NULL, NULL, 'a'), (4, 1, 7, 3, 'c'), (5, NULL, 1, 1.0, 'a'), (NULL, 3, 4, 9, 'b');

-- fires
WITH t AS (SELECT shop, day, sum(price) AS total FROM sales GROUP BY shop, day)
SELECT a.shop FROM t a, t b WHERE a.shop = b.shop AND a.day = 2 AND b.day = 4
  AND CASE WHEN a.total > 0 THEN b.total / a.total END > 1

-- fires
WITH t AS MATERIALIZED (SELECT * FROM sales) SELECT * FROM t JOIN days ON day = id

-- needs nothing that can fail is moved
WITH t AS MATERIALIZED (SELECT n FROM sales JOIN days ON day = id WHERE year > 2000) SELECT * FROM t WHERE 10 / n > 1

-- needs nothing that can fail is moved
WITH t AS MATERIALIZED (SELECT n FROM sales JOIN days ON day = id WHERE year > 2000 GROUP BY n) SELECT * FROM t WHERE n < 9 AND 10 / n > 1

-- declines
SELECT * FROM (WITH t AS MATERIALIZED (SELECT n FROM sales JOIN days ON day = id WHERE year > 2000) SELECT * FROM t) w WHERE 10 / n > 1

-- declines
WITH t AS (SELECT * FROM sales LIMIT 3) SELECT count(*) FROM t a, t b WHERE a.n > 9 AND b.n > 9

-- needs nothing that can fail is moved
WITH t AS MATERIALIZED (SELECT n FROM sales JOIN days ON day = id WHERE year > 2000 GROUP BY n)
SELECT (SELECT count(*) FROM t WHERE n < 9 AND 10 / n > d.id) FROM days d

-- needs nothing that can fail is moved
WITH t AS MATERIALIZED (SELECT n FROM sales JOIN days ON day = id WHERE year > 2000 GROUP BY n), given AS (SELECT 1 AS low)
SELECT n FROM t, given WHERE n < 9 AND 10 / n > low

-- declines
WITH t AS MATERIALIZED (SELECT n FROM sales JOIN days ON day <= id WHERE day + 0.0 > week) SELECT * FROM t, generate_series(1, 10 / n)

-- declines
WITH t AS MATERIALIZED (SELECT price, count(*) FROM sales GROUP BY price) SELECT * FROM t WHERE price::text = '1.0'

-- declines
WITH a AS NOT MATERIALIZED (SELECT id FROM days), b AS NOT MATERIALIZED (SELECT x.id FROM a x, a y, a z, a w WHERE false),
  c AS NOT MATERIALIZED (SELECT x.id FROM b x, b y, b z, b w), d AS MATERIALIZED (SELECT x.id FROM c x, c y, c z, c w)
SELECT * FROM d WHERE id = 1
