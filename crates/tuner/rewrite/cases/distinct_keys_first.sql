-- setup
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, city text, zip text, email text UNIQUE);
CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users, seller_id int REFERENCES users, total int);
INSERT INTO users VALUES (1, 'ann', 'Rome', '1', NULL), (2, 'bob', 'Rome', '1', NULL), (3, 'ann', 'Oslo', '2', 'a@b'), (4, 'ann', 'Rome', '1', 'c@d');
INSERT INTO orders VALUES (1, 1, NULL, 5), (2, 1, 2, 0), (3, 2, 2, 7), (4, 3, NULL, 7), (5, 1, 3, 9);

-- fires
SELECT DISTINCT u.* FROM users u JOIN orders o ON o.user_id = u.id WHERE o.total > 1

-- fires
-- params: ["2", "1"]
SELECT DISTINCT "users".* FROM "users" INNER JOIN "orders" ON "orders"."user_id" = "users"."id" ORDER BY "users"."name", "users"."id" LIMIT $1 OFFSET $2

-- fires
SELECT DISTINCT o.*, s.name FROM orders o JOIN orders other ON other.user_id = o.user_id LEFT JOIN users s ON s.id = o.seller_id ORDER BY o.id LIMIT 3

-- needs the outputs have the table's key
SELECT DISTINCT name, city, zip FROM users

-- declines
SELECT DISTINCT u.id, u.name FROM users u JOIN orders o ON o.user_id = u.id
