-- setup
CREATE TABLE days (id int PRIMARY KEY, year int, week int);
CREATE TABLE sales (day int, shop int, n int, price numeric, kind text);
INSERT INTO days VALUES (1, 2000, 1), (2, 2001, 2), (3, 2001, 2), (4, 2002, 3), (5, NULL, NULL), (6, 2001, 4);
INSERT INTO sales VALUES (1, 1, 0, 1.0, 'a'), (2, 1, 2, 1.00, 'b'), (2, 1, 2, 1.00, 'b'), (3, 2, 5, 2.5, NULL),
  (4, 2, NULL, NULL, 'a'), (4, 1, 7, 3, 'c'), (5, NULL, 1, 1.0, 'a'), (NULL, 3, 4, 9, 'b');

-- fires
WITH t AS (SELECT day, sum(n) AS total FROM sales GROUP BY day) SELECT id, (SELECT total FROM t WHERE day = id) FROM days

-- fires
WITH t AS (SELECT DISTINCT day FROM sales) SELECT * FROM t JOIN days ON day = id

-- fires
WITH t AS (SELECT DISTINCT day, CASE WHEN n > 0 THEN price / n END AS a, CASE n WHEN 0 THEN 0 ELSE price / n END AS b, price / nullif(n, 0) AS c FROM sales)
SELECT * FROM t JOIN days ON day = id

-- declines
WITH t AS (SELECT day, CASE WHEN n > 0 THEN sum(price / n) END FROM sales GROUP BY day, n) SELECT t.* FROM t JOIN days ON day = id WHERE false

-- declines
WITH t AS (SELECT DISTINCT day, CASE WHEN n > 0 THEN 0 ELSE price / n END FROM sales) SELECT t.* FROM t JOIN days ON day = id WHERE false

-- declines
WITH t AS (SELECT day, price FROM sales UNION SELECT id, week::float8 FROM days) SELECT * FROM t JOIN days ON day = id

-- needs no reader guards it
WITH t AS (SELECT DISTINCT day, 10 / n AS share FROM sales) SELECT * FROM t JOIN days ON day = id WHERE id = 2

-- declines
WITH t AS (SELECT DISTINCT day FROM sales) SELECT * FROM t JOIN days ON day = id WHERE day > 2

-- setup
CREATE DOMAIN positive AS int CHECK (VALUE > 0);

-- declines
WITH t AS (SELECT DISTINCT day, n::positive FROM sales) SELECT * FROM t JOIN days ON day = id WHERE id = 2

-- declines
WITH t AS (SELECT day, count(*), current_setting('not.given') FROM sales GROUP BY day) SELECT id FROM t JOIN days ON day = id

-- declines
WITH t AS (SELECT DISTINCT day, (SELECT max(id) FROM days LIMIT n - 1.0) FROM sales) SELECT * FROM t JOIN days ON day = id WHERE id = 2

-- declines
WITH q AS (SELECT day, shop, max(n) AS most FROM sales GROUP BY 1, 2)
SELECT id, (SELECT max(most) FROM q WHERE day = days.id AND 6 / most > 2) FROM days WHERE id > 1

-- declines
WITH q AS (SELECT price, sum(n) AS total FROM sales GROUP BY 1)
SELECT id, (SELECT max(total) FROM q WHERE price = days.id AND price::text = '1.0') FROM days
