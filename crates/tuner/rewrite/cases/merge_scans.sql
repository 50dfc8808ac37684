-- setup
CREATE TABLE days (id int PRIMARY KEY, year int, week int);
CREATE TABLE sales (day int, shop int, n int, price numeric, kind text);
INSERT INTO days VALUES (1, 2000, 1), (2, 2001, 2), (3, 2001, 2), (4, 2002, 3), (5, NULL, NULL), (6, 2001, 4);
INSERT INTO sales VALUES (1, 1, 0, 1.0, 'a'), (2, 1, 2, 1.00, 'b'), (2, 1, 2, 1.00, 'b'), (3, 2, 5, 2.5, NULL),
  (4, 2, NULL, NULL, 'a'), (4, 1, 7, 3, 'c'), (5, NULL, 1, 1.0, 'a'), (NULL, 3, 4, 9, 'b');

-- fires
SELECT * FROM (SELECT count(*) AS early, count(DISTINCT n) AS sizes FROM sales, days WHERE day = id AND n > 0 AND year = 2001) a,
  (SELECT count(*) AS late, sum(n) FILTER (WHERE shop = 1) FROM sales, days WHERE day = id AND n > 0 AND year = 2002) b

-- fires
-- params: ["1", null]
SELECT id, CASE WHEN (SELECT count(*) FROM sales WHERE n > $1) > id THEN (SELECT avg(price) FROM sales WHERE n < $2)
  ELSE (SELECT max(price) FROM sales) END FROM days

-- fires
SELECT a.c, days.id, b.c FROM (SELECT count(*) AS c FROM sales WHERE shop = 9) a LEFT JOIN days ON id = a.c
  CROSS JOIN (SELECT count(*) AS c FROM sales WHERE shop = 1) b

-- fires
SELECT * FROM (SELECT sum(week) AS late FROM days JOIN sales ON day = id WHERE year > 2000 AND n > 0) a,
  (SELECT count(*) FROM sales WHERE shop < 3) b

-- needs a further table repeats no row
SELECT (SELECT count(*) FROM sales), (SELECT count(*) FROM sales, days WHERE shop = week)

-- needs exactly one row
SELECT * FROM (SELECT count(*) AS a FROM sales WHERE shop = 1 HAVING count(*) > 5) a, (SELECT count(*) AS b FROM sales) b

-- needs nothing can fail
SELECT CASE WHEN (SELECT min(n) FROM sales) > 0 THEN (SELECT sum(10 / n) FROM sales) END

-- declines
SELECT (SELECT count(*) FROM sales, days WHERE day = id), (SELECT count(*) FROM sales, days WHERE shop = week)

-- declines
SELECT (SELECT count(*) FROM sales WHERE day = id), (SELECT sum(n) FROM sales WHERE day = id) FROM days

-- declines
SELECT a.c, b.c FROM (SELECT count(*) AS c FROM sales) a, (SELECT count(*) AS c FROM sales) b GROUP BY ROLLUP (a.c, b.c)
