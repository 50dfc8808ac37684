-- setup
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, city text, zip text, email text UNIQUE);
CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users, seller_id int REFERENCES users, total int);
INSERT INTO users VALUES (1, 'ann', 'Rome', '1', NULL), (2, 'bob', 'Rome', '1', NULL), (3, 'ann', 'Oslo', '2', 'a@b'), (4, 'ann', 'Rome', '1', 'c@d');
INSERT INTO orders VALUES (1, 1, NULL, 5), (2, 1, 2, 0), (3, 2, 2, 7), (4, 3, NULL, 7), (5, 1, 3, 9);

-- fires
SELECT count(DISTINCT id) FROM users WHERE city = 'Rome'

-- fires
SELECT count(DISTINCT email) FROM users

-- fires
-- params: ["2"]
SELECT DISTINCT "orders".*, "users"."name" FROM "orders" INNER JOIN "users" ON "users"."id" = "orders"."user_id" ORDER BY "orders"."id" DESC LIMIT $1

-- fires
SELECT u.id, count(DISTINCT o.id) FROM users u LEFT JOIN orders o ON o.user_id = u.id GROUP BY u.id

-- fires
SELECT DISTINCT * FROM users ORDER BY city DESC, name, email LIMIT 2 OFFSET 1

-- needs the rows are distinct already
SELECT DISTINCT u.id FROM users u JOIN orders o ON o.user_id = u.id

-- needs the rows are distinct already
SELECT DISTINCT email FROM users

-- needs no group has a value twice
SELECT count(DISTINCT u.id) FROM users u JOIN orders o ON o.user_id = u.id

-- declines
SELECT count(DISTINCT name) FROM users GROUP BY city

-- setup
CREATE EXTENSION citext;
CREATE TABLE logins (email citext NOT NULL);
CREATE UNIQUE INDEX ON logins (email text_ops);
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE DOMAIN any_case_text AS text COLLATE any_case;
CREATE TABLE codes (code text PRIMARY KEY, kind int, padded char(3));

-- declines
SELECT DISTINCT email FROM logins

-- declines
SELECT DISTINCT kind FROM codes WHERE code = 'a'::any_case_text

-- declines
SELECT count(*) FROM (SELECT DISTINCT 'a ' AS t, id FROM users UNION SELECT padded, kind FROM codes) s

-- declines
WITH a AS (SELECT DISTINCT id, zip FROM users WHERE city = 'Rome'), b AS (SELECT * FROM a)
SELECT o.id FROM b JOIN orders o ON o.id = b.zip::int

-- declines
SELECT q.id FROM (SELECT DISTINCT id, zip FROM users WHERE city = 'Rome') s,
  LATERAL (SELECT o.id FROM orders o WHERE o.id = s.zip::int) q
