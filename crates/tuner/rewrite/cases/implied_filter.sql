-- setup
CREATE TABLE days (id int PRIMARY KEY, year int, week int);
CREATE TABLE sales (day int, shop int, n int, price numeric, kind text);
INSERT INTO days VALUES (1, 2000, 1), (2, 2001, 2), (3, 2001, 2), (4, 2002, 3), (5, NULL, NULL), (6, 2001, 4);
INSERT INTO sales VALUES (1, 1, 0, 1.0, 'a'), (2, 1, 2, 1.00, 'b'), (2, 1, 2, 1.00, 'b'), (3, 2, 5, 2.5, NULL),
  (4, 2, NULL, NULL, 'a'), (4, 1, 7, 3, 'c'), (5, NULL, 1, 1.0, 'a'), (NULL, 3, 4, 9, 'b');

-- fires
SELECT * FROM days JOIN sales ON day = id WHERE id BETWEEN 2 AND 3

-- fires
-- params: ["2", null]
SELECT * FROM days LEFT JOIN (SELECT day, sum(n) FROM sales GROUP BY day) t ON day = id WHERE id IN ($1, $2, 6)

-- fires
SELECT * FROM days, sales WHERE day = id AND (id < 2 AND year = 2000 OR id > 3 AND n = 7)

-- declines
SELECT * FROM days LEFT JOIN sales ON day = id AND day > 2

-- declines
SELECT * FROM days FULL JOIN sales ON day = id WHERE id > 2 OR id IS NULL

-- declines
SELECT * FROM sales a JOIN sales b USING (price) WHERE a.price::text IN ('1.0', '3')

-- declines
SELECT * FROM days JOIN sales ON n = id WHERE 10 / id > 2

-- declines
SELECT * FROM days JOIN sales ON day = id WHERE id = 2

-- declines
SELECT s.day FROM (SELECT day, 6 / n AS share FROM sales) s JOIN (SELECT id FROM days WHERE id > 1) d ON d.id = s.day WHERE (s.share = 3 OR d.id = 2) AND s.day > 1 + d.id
