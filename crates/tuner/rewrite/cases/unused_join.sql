-- setup
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, city text, zip text, email text UNIQUE);
CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users, seller_id int REFERENCES users, total int);
INSERT INTO users VALUES (1, 'ann', 'Rome', '1', NULL), (2, 'bob', 'Rome', '1', NULL), (3, 'ann', 'Oslo', '2', 'a@b'), (4, 'ann', 'Rome', '1', 'c@d');
INSERT INTO orders VALUES (1, 1, NULL, 5), (2, 1, 2, 0), (3, 2, 2, 7), (4, 3, NULL, 7), (5, 1, 3, 9);

-- fires
SELECT DISTINCT u.name FROM users u LEFT JOIN orders o ON o.user_id = u.id

-- fires
-- params: ["1"]
SELECT "orders".* FROM "orders" INNER JOIN "users" ON "users"."id" = "orders"."user_id" WHERE "users"."id" = $1

-- fires
SELECT count(*) FROM orders o JOIN users u ON u.id = o.seller_id

-- fires
SELECT o.id, u.id FROM orders o LEFT JOIN users u ON u.id = o.seller_id

-- fires
SELECT count(DISTINCT "users"."id") FROM "users" LEFT OUTER JOIN "orders" ON "orders"."user_id" = "users"."id"

-- needs it repeats no row that counts
SELECT u.id FROM users u LEFT JOIN orders o ON o.user_id = u.id

-- needs a foreign key finds each parent
SELECT o.id FROM orders o JOIN users u ON u.id = o.total

-- declines
SELECT o.id FROM orders o JOIN users u ON u.id = o.user_id WHERE u.city = 'Rome'

-- needs no grouping set reads the key
SELECT u.id, o.user_id, count(*) FROM orders o JOIN users u ON u.id = o.user_id GROUP BY ROLLUP (u.id, o.user_id)
