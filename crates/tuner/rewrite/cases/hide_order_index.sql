-- setup
CREATE TABLE posts (id int PRIMARY KEY, day date, n int);
INSERT INTO posts SELECT i, date '2020-01-01' + nullif(i % 500, 7), 1000 - i FROM generate_series(1, 1000) i;
CREATE INDEX ON posts (day);
ANALYZE posts;

-- fires
SELECT * FROM posts WHERE n > 900 ORDER BY day DESC, id LIMIT 3

-- declines
SELECT * FROM posts WHERE n > 900 ORDER BY n LIMIT 3

-- declines
SELECT DISTINCT day FROM posts WHERE n > 900 ORDER BY day LIMIT 3

-- declines
SELECT * FROM posts ORDER BY id LIMIT 3

-- needs nothing can fail
SELECT * FROM posts WHERE 10 / n >= 0 ORDER BY id LIMIT 3
