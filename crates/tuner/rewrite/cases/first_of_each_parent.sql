-- setup
CREATE TABLE blogs (id int PRIMARY KEY, owner int);
CREATE TABLE posts (id int PRIMARY KEY, blog_id int REFERENCES blogs, day int NOT NULL, title text);
CREATE INDEX ON posts (blog_id, day, id);
INSERT INTO blogs VALUES (1, 1), (2, 1), (3, 2), (4, 1);
INSERT INTO posts VALUES (1, 1, 1, 'a'), (2, 1, 1, 'b'), (3, 1, 2, 'a'), (4, 2, 5, 'c'), (5, 2, 6, 'd'), (6, 3, 7, 'e'), (7, NULL, 8, 'f');
CREATE TABLE visits (id int PRIMARY KEY, at float8, day int);
CREATE INDEX ON visits (at, day);
CREATE TABLE ticks (at int8 PRIMARY KEY);
INSERT INTO visits VALUES (1, 9007199254740992, 1), (2, 9007199254740992, 2);
INSERT INTO ticks VALUES (9007199254740992), (9007199254740993);

-- fires
SELECT DISTINCT ON (blog_id) blog_id, title FROM posts WHERE blog_id IN (1, 2, 4) ORDER BY blog_id, day DESC, id DESC

-- fires
SELECT DISTINCT ON (blog_id) blog_id, title FROM posts WHERE blog_id IS NOT NULL ORDER BY blog_id, day DESC, id DESC

-- fires
SELECT "col1", "col2" FROM (SELECT * FROM (SELECT "posts"."id" AS "col1", "posts"."day" AS "col2", ROW_NUMBER() OVER (PARTITION BY "posts"."blog_id" ORDER BY "posts"."day" DESC, "posts"."id" DESC) AS "qual0" FROM "posts" WHERE "posts"."blog_id" IN (1, 2) ORDER BY "posts"."day" DESC, "posts"."id" DESC) "qualify" WHERE ("qual0" > 0 AND "qual0" <= 2)) "qualify_mask" ORDER BY "col2" DESC, "col1" DESC

-- fires
-- params: ["2"]
SELECT id, n FROM (SELECT p.id, row_number() OVER (PARTITION BY b.id ORDER BY p.day, p.id) AS n FROM blogs b JOIN posts p ON p.blog_id = b.id) s WHERE n <= $1::INTEGER

-- needs nothing else sees the other rows
SELECT id, posts FROM (SELECT id, row_number() OVER (PARTITION BY blog_id ORDER BY day, id) AS n, count(*) OVER (PARTITION BY blog_id) AS posts FROM posts WHERE blog_id IN (1, 2)) s WHERE n = 1

-- needs a parent's children are ranked together
SELECT DISTINCT ON (title) id FROM posts WHERE blog_id IN (1, 2) ORDER BY title, day, id

-- needs every child has a parent
SELECT DISTINCT ON (blog_id) id FROM posts ORDER BY blog_id, day, id

-- needs no child equals two parents
SELECT id, n FROM (SELECT id, row_number() OVER (PARTITION BY at ORDER BY day) AS n FROM visits WHERE at IN (SELECT at FROM ticks)) s WHERE n <= 2

-- declines
SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY blog_id ORDER BY day, id) AS n FROM posts WHERE blog_id IN (1, 2)) s WHERE n > 1
