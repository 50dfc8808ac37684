-- setup
CREATE TABLE users (id int PRIMARY KEY, name text, city text);
CREATE TABLE posts (id int PRIMARY KEY, owner int, score int, price numeric, big bigint);
CREATE TABLE votes (voter int, weight int NOT NULL, ratio float8);
CREATE TABLE badges (owner int NOT NULL);
INSERT INTO users SELECT i, 'user ' || i, 'city ' || i % 2 FROM generate_series(1, 5) i;
INSERT INTO posts SELECT i, nullif(i % 7, 0), nullif(i % 5, 1), (ARRAY[1.0, 1.00])[i / 7 % 2 + 1], 9000000000000000000 FROM generate_series(1, 300) i;
INSERT INTO votes SELECT nullif(i % 4, 0), i % 3, 9007199254740992 FROM generate_series(1, 201) i;
INSERT INTO votes VALUES (99, -1, 0);
INSERT INTO badges SELECT i % 3 FROM generate_series(1, 50) i;
CREATE TABLE sales (day int, amount int NOT NULL);
CREATE TABLE days (id int PRIMARY KEY, is_holiday bool);
INSERT INTO days SELECT i, i = 2 FROM generate_series(1, 3) i;
INSERT INTO sales SELECT i % 3 + 1, i FROM generate_series(1, 1000) i;
CREATE TABLE codes (code bigint, old_code bigint);
INSERT INTO codes SELECT 9007199254740992 + i % 2, 9007199254740992 FROM generate_series(1, 300) i;
ANALYZE;

-- fires
SELECT count(*) FROM votes v, posts p, users u WHERE v.voter = u.id AND p.owner = u.id AND p.score > 0

-- fires
SELECT count(*) FROM votes v, badges b WHERE v.voter = b.owner AND v.weight > 5

-- fires
SELECT u.city, sum(p.score), avg(p.score), sum(p.big), max(v.weight), count(p.score), count(DISTINCT u.name)
FROM users u JOIN posts p ON p.owner = u.id JOIN votes v ON v.voter = u.id GROUP BY ROLLUP (u.city)

-- fires
SELECT u.id, u.name, count(*) FROM users u JOIN posts p ON p.owner = u.id LEFT JOIN badges b ON b.owner = u.id GROUP BY u.id

-- fires
SELECT sum(CASE WHEN is_holiday THEN amount ELSE 0 END) AS holidays, max(amount) FILTER (WHERE NOT is_holiday)
FROM sales JOIN days ON days.id = day

-- needs each aggregate can be computed in parts
SELECT stddev_samp(u.id) FROM users u JOIN posts p ON p.owner = u.id

-- needs equal keys look alike
SELECT p.price::text, count(*) FROM posts p JOIN badges b ON b.owner = p.owner WHERE 6 / (b.owner + 1) > 0 GROUP BY 1

-- needs nothing that can fail is moved
SELECT sum(6 / (v.weight + 1)) FROM users u JOIN votes v ON v.voter = u.id

-- needs the ELSE adds nothing
SELECT sum(CASE WHEN is_holiday THEN amount ELSE 1 END) FROM sales JOIN days ON days.id = day

-- needs a join's equality is exact
SELECT count(*) FROM codes c, votes v WHERE c.code = v.ratio AND c.old_code = v.ratio

-- declines
SELECT sum(v.ratio) FROM users u JOIN votes v ON v.voter = u.id

-- declines
SELECT count(*) FROM users u FULL JOIN votes v ON v.voter = u.id JOIN badges b ON b.owner = u.id

-- declines
SELECT count(*) FROM posts p JOIN votes v ON v.voter = p.owner WHERE v.voter = 2 AND 6 / (p.owner - 1) > 1

-- fires
SELECT sum(CASE WHEN b.owner > 5 THEN p.price * current_setting('app.rate')::numeric END) FROM badges b JOIN posts p ON p.owner = b.owner
