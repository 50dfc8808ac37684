-- setup
CREATE TABLE blogs (id int PRIMARY KEY, owner int);
CREATE TABLE posts (id int PRIMARY KEY, blog_id int REFERENCES blogs, day int NOT NULL, title text);
CREATE INDEX ON posts (blog_id, day, id);
INSERT INTO blogs VALUES (1, 1), (2, 1), (3, 2), (4, 1);
INSERT INTO posts VALUES (1, 1, 1, 'a'), (2, 1, 1, 'b'), (3, 1, 2, 'a'), (4, 2, 5, 'c'), (5, 2, 6, 'd'), (6, 3, 7, 'e'), (7, NULL, 8, 'f');

-- fires
SELECT id, day, title FROM posts WHERE blog_id IN (SELECT id FROM blogs WHERE owner = 1) ORDER BY day DESC, id DESC LIMIT 3

-- fires
-- params: ["1", "2", "1"]
SELECT "posts".* FROM "posts" INNER JOIN "blogs" ON "blogs"."id" = "posts"."blog_id" WHERE "blogs"."owner" = $1 ORDER BY "posts"."day", "posts"."id" LIMIT $2 OFFSET $3

-- fires
-- params: ["1", "1", "2"]
SELECT id FROM posts WHERE blog_id IN ($1, $2, $3) AND title <> 'b' ORDER BY day, id LIMIT 3

-- fires
-- params: ["{1,2,2,NULL}"]
SELECT id FROM posts WHERE blog_id = ANY ($1) ORDER BY day, id LIMIT 4

-- needs no output depends on other rows
SELECT DISTINCT day FROM posts WHERE blog_id IN (1, 2) ORDER BY day LIMIT 2

-- declines
SELECT id FROM posts WHERE blog_id IN (1, 2) ORDER BY title, id LIMIT 2
