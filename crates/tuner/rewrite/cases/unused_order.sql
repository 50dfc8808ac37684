-- setup
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, city text, zip text, email text UNIQUE);
CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users, seller_id int REFERENCES users, total int);
INSERT INTO users VALUES (1, 'ann', 'Rome', '1', NULL), (2, 'bob', 'Rome', '1', NULL), (3, 'ann', 'Oslo', '2', 'a@b'), (4, 'ann', 'Rome', '1', 'c@d');
INSERT INTO orders VALUES (1, 1, NULL, 5), (2, 1, 2, 0), (3, 2, 2, 7), (4, 3, NULL, 7), (5, 1, 3, 9);

-- fires
SELECT count(*) AS count_1 FROM (SELECT users.id, users.name FROM users ORDER BY users.name) AS anon_1

-- fires
-- params: ["1"]
SELECT id FROM users WHERE id IN (SELECT DISTINCT user_id FROM orders WHERE total > $1 ORDER BY user_id)

-- fires
SELECT id FROM orders WHERE seller_id IN (SELECT u.id FROM users u LEFT JOIN orders o ON o.user_id = u.id)

-- fires
SELECT COUNT(*) FROM (SELECT "orders"."id" AS "col1" FROM "orders" ORDER BY "orders"."total" DESC LIMIT 3 OFFSET 1) subquery

-- needs the order picks no rows
SELECT sum(total) FROM (SELECT total FROM orders ORDER BY total DESC LIMIT 1) s

-- needs the order picks no rows
SELECT id FROM orders WHERE id IN (SELECT id FROM orders ORDER BY total DESC LIMIT 1)

-- declines
SELECT array_agg(id) FROM (SELECT id FROM users ORDER BY id DESC) s

-- declines
SELECT id FROM (SELECT id FROM users ORDER BY id DESC) s LIMIT 1
