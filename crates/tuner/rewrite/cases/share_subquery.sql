-- setup
CREATE TABLE days (id int PRIMARY KEY, year int, week int);
CREATE TABLE sales (day int, shop int, n int, price numeric, kind text);
INSERT INTO days VALUES (1, 2000, 1), (2, 2001, 2), (3, 2001, 2), (4, 2002, 3), (5, NULL, NULL), (6, 2001, 4);
INSERT INTO sales VALUES (1, 1, 0, 1.0, 'a'), (2, 1, 2, 1.00, 'b'), (2, 1, 2, 1.00, 'b'), (3, 2, 5, 2.5, NULL),
  (4, 2, NULL, NULL, 'a'), (4, 1, 7, 3, 'c'), (5, NULL, 1, 1.0, 'a'), (NULL, 3, 4, 9, 'b');

-- fires
SELECT * FROM (SELECT shop, day, sum(n) AS n FROM sales GROUP BY shop, day) a,
  (SELECT shop, avg(n) FROM (SELECT shop, day, sum(s.n) AS n FROM sales s GROUP BY shop, day) b GROUP BY shop) c
WHERE a.shop = c.shop AND a.n < c.avg

-- fires
WITH t AS (SELECT * FROM (SELECT DISTINCT shop FROM sales) a) SELECT * FROM t, (SELECT DISTINCT shop FROM sales) b

-- fires
SELECT * FROM (SELECT shop, sum(n) AS n FROM sales WHERE n / day > 0 GROUP BY shop) a,
  (SELECT shop, sum(n) AS n FROM sales WHERE n / day > 0 GROUP BY shop) b, days WHERE a.n < b.n AND a.shop = id AND year > 0

-- needs no reader guards it
SELECT * FROM (SELECT day, count(*) FROM sales WHERE 10 / n > 0 GROUP BY day) a,
  (SELECT * FROM (SELECT day, count(*) FROM sales WHERE 10 / n > 0 GROUP BY day) b) c, days WHERE a.day = id AND c.day = id AND id = 2

-- needs no reader guards it
SELECT * FROM (SELECT n, sum(10 / n) FROM sales GROUP BY n) a, (SELECT n, sum(10 / n) FROM sales GROUP BY n) b
WHERE a.n = 2 AND b.n = 5

-- declines
SELECT * FROM (SELECT DISTINCT shop FROM sales WHERE n = 2) a, (SELECT DISTINCT shop FROM sales WHERE n = 5) b
