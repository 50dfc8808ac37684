-- setup
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, city text, zip text, email text UNIQUE);
CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users, seller_id int REFERENCES users, total int);
INSERT INTO users VALUES (1, 'ann', 'Rome', '1', NULL), (2, 'bob', 'Rome', '1', NULL), (3, 'ann', 'Oslo', '2', 'a@b'), (4, 'ann', 'Rome', '1', 'c@d');
INSERT INTO orders VALUES (1, 1, NULL, 5), (2, 1, 2, 0), (3, 2, 2, 7), (4, 3, NULL, 7), (5, 1, 3, 9);

-- fires
SELECT COUNT(*) FROM (SELECT DISTINCT "users"."id" AS "col1", "users"."name" AS "col2", "users"."city" AS "col3" FROM "users" INNER JOIN "orders" ON ("users"."id" = "orders"."user_id") WHERE "orders"."total" > 1) subquery

-- fires
SELECT COUNT(*) FROM (SELECT "users"."id" AS "col1", COUNT("orders"."id") AS "n" FROM "users" LEFT OUTER JOIN "orders" ON ("users"."id" = "orders"."user_id") GROUP BY 1) subquery

-- fires
-- params: ["Rome"]
SELECT count(*) AS count_1 FROM (SELECT DISTINCT users.id AS users_id, users.name AS users_name FROM users JOIN orders ON users.id = orders.user_id WHERE users.city = $1 ORDER BY users.name) AS anon_1

-- needs the other outputs decide it
SELECT count(*) FROM (SELECT DISTINCT city, name FROM users) s

-- needs it still aggregates
SELECT count(*) FROM (SELECT max(o.id) FROM orders o JOIN users u ON u.id = o.user_id) s

-- declines
SELECT count(*) FROM (SELECT id, name FROM users) s

-- declines
SELECT s.id FROM (SELECT o.total, u.id FROM users u LEFT JOIN orders o ON o.user_id = u.id GROUP BY (1, 2)) s
