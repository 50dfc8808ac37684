-- setup
CREATE TABLE days (id int PRIMARY KEY, year int, week int);
INSERT INTO days SELECT n, 1990 + n / 4, n % 13 FROM generate_series(1, 60) n;
CREATE TABLE sales (day int, shop int, n int);
CREATE INDEX ON sales (day);
INSERT INTO sales SELECT nullif(n % 70, 0), n % 50, n FROM generate_series(1, 600) n;
CREATE TABLE visits (day int) PARTITION BY RANGE (day);
CREATE TABLE all_visits PARTITION OF visits DEFAULT;
INSERT INTO visits SELECT day FROM sales;
ANALYZE;

-- fires
SELECT shop, sum(n) FROM sales, days WHERE day = id AND year = 2001 GROUP BY shop

-- fires
-- params: ["1900"]
SELECT count(*) FROM visits JOIN days ON day = id WHERE year = $1

-- declines
SELECT * FROM sales JOIN days ON day = id WHERE week = 1

-- declines
SELECT * FROM sales JOIN days ON shop = id WHERE year = 2001

-- declines
SELECT * FROM sales LEFT JOIN days ON day = id AND year = 2001

-- declines
SELECT * FROM days LEFT JOIN sales ON day = id WHERE year = 2001

-- declines
SELECT * FROM sales LEFT JOIN days ON day = id WHERE year IS NULL
