-- setup
CREATE TABLE days (id int PRIMARY KEY, year int, week int);
CREATE TABLE sales (day int, shop int, n int, price numeric, kind text);
INSERT INTO days VALUES (1, 2000, 1), (2, 2001, 2), (3, 2001, 2), (4, 2002, 3), (5, NULL, NULL), (6, 2001, 4);
INSERT INTO sales VALUES (1, 1, 0, 1.0, 'a'), (2, 1, 2, 1.00, 'b'), (2, 1, 2, 1.00, 'b'), (3, 2, 5, 2.5, NULL),
  (4, 2, NULL, NULL, 'a'), (4, 1, 7, 3, 'c'), (5, NULL, 1, 1.0, 'a'), (NULL, 3, 4, 9, 'b');

-- fires
SELECT id, total FROM days, (SELECT day, sum(n) AS total FROM sales GROUP BY day) t WHERE day = id AND year = 2001

-- fires
-- params: ["2001"]
SELECT id, total FROM days LEFT JOIN (SELECT day, sum(n) AS total FROM sales GROUP BY day) t ON day = id
WHERE year = $1 AND total IS NULL

-- fires
WITH t AS (SELECT week, sum(n) AS n FROM sales JOIN days ON day = id GROUP BY week)
SELECT * FROM (SELECT t.* FROM t, days d WHERE d.week = t.week AND year = 2001) a,
  (SELECT t.* FROM t, days d WHERE d.week = t.week AND year = 2002) b

-- fires
SELECT * FROM (SELECT day, n FROM sales UNION SELECT id, week FROM days) t JOIN days ON day = id WHERE year > 2000

-- fires
WITH pairs AS (SELECT a.shop FROM sales a, sales b WHERE a.shop = b.shop AND a.kind <> b.kind)
SELECT s.n FROM sales s, days WHERE s.day = id AND year = 2001 AND s.shop IN (SELECT shop FROM pairs)
  AND NOT EXISTS (SELECT 1 FROM pairs WHERE pairs.shop = s.n)

-- fires
SELECT id FROM days WHERE year = 2001 AND id IN (SELECT day FROM sales GROUP BY day HAVING count(*) > 1)

-- declines
WITH t AS MATERIALIZED (SELECT day FROM sales) SELECT id FROM days WHERE year = 2001 AND id NOT IN (SELECT day FROM t)

-- declines
SELECT * FROM (SELECT day, sum(n) FROM sales GROUP BY day) t LEFT JOIN days ON day = id AND year = 2001

-- declines
SELECT * FROM (SELECT day, count(*) OVER () FROM sales) t JOIN days ON day = id WHERE year = 2001

-- declines
SELECT * FROM (SELECT day, sum(n) FROM sales GROUP BY day) t JOIN days ON day = id WHERE 10 / week > 1
