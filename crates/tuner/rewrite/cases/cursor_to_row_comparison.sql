-- setup
CREATE TABLE posts (id int PRIMARY KEY, day int NOT NULL, score int);
CREATE INDEX ON posts (day, id);
CREATE INDEX ON posts (score);
INSERT INTO posts VALUES (1, 1, 1), (2, 1, NULL), (3, 2, 2), (4, 2, 0), (5, 3, 1), (6, 1, 1);

-- fires
SELECT id FROM posts WHERE day > 1 OR (day = 1 AND id > 1) ORDER BY day, id LIMIT 3

-- fires
-- params: ["2", "2", "4"]
SELECT id FROM posts WHERE ("posts"."day" < $1 OR ("posts"."day" = $2 AND "posts"."id" < $3)) ORDER BY day DESC, id DESC LIMIT 3

-- fires
SELECT id FROM posts WHERE day > 1 OR day IS NULL OR (day = 1 AND (id > 1 OR id IS NULL))

-- fires
SELECT id FROM posts WHERE day > 1 OR (day = 1 AND (score > 1 OR (score = 1 AND id >= 2)))

-- needs the columns run in one direction
SELECT id FROM posts WHERE day > 1 OR (day = 1 AND id < 5)

-- needs each column meets one value
SELECT id FROM posts WHERE day > 2 OR (day = 1 AND id > 1)

-- needs the column is not NULL
SELECT id FROM posts WHERE score > 1 OR score IS NULL OR (score = 1 AND id > 1)

-- needs every arm bounds the first column
SELECT id FROM posts WHERE day > 2 OR (score = 1 AND id > 1)

-- declines
SELECT id FROM posts WHERE day > 2 OR day = 1

-- setup
CREATE TYPE address AS (city text, zip text);
CREATE TABLE homes (id int NOT NULL, built date NOT NULL, home address NOT NULL);
CREATE INDEX ON homes (built, id);
INSERT INTO homes VALUES (1, '2000-01-01', (NULL, NULL)), (2, '2002-01-01', ('Rome', '1'));

-- declines
SELECT id FROM homes WHERE built > '2001-01-01' OR (built = '2001-01-01' AND id > 0) OR home IS NULL

-- fires
-- params: ["2001-01-01", "2001-01-01", "0"]
SELECT id FROM homes WHERE built > $1 OR (built = $2 AND id > $3)
