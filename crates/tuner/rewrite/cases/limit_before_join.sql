-- setup
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, city text, zip text, email text UNIQUE);
CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users, seller_id int REFERENCES users, total int);
INSERT INTO users VALUES (1, 'ann', 'Rome', '1', NULL), (2, 'bob', 'Rome', '1', NULL), (3, 'ann', 'Oslo', '2', 'a@b'), (4, 'ann', 'Rome', '1', 'c@d');
INSERT INTO orders VALUES (1, 1, NULL, 5), (2, 1, 2, 0), (3, 2, 2, 7), (4, 3, NULL, 7), (5, 1, 3, 9);
CREATE TABLE guests (email text UNIQUE, name text, age int);
INSERT INTO guests VALUES ('a@b', 'ann', 1), (NULL, 'bob', 2);

-- fires
SELECT o.id, o.total, u.name FROM orders o JOIN users u ON u.id = o.user_id ORDER BY o.total DESC, o.id LIMIT 2

-- fires
-- params: ["2", "1"]
SELECT "orders".*, "users"."name" FROM "orders" LEFT OUTER JOIN "users" ON ("orders"."seller_id" = "users"."id") ORDER BY "orders"."id" DESC LIMIT $1 OFFSET $2

-- fires
SELECT u.id, (SELECT sum(total) FROM orders o WHERE o.user_id = u.id) FROM users u ORDER BY u.id LIMIT 2 OFFSET 1

-- fires
SELECT u.id, o.user_id FROM users u LEFT JOIN orders o ON o.user_id = u.id ORDER BY u.id LIMIT 2

-- needs a late join drops no row
SELECT o.id, u.name FROM orders o JOIN users u ON u.id = o.seller_id ORDER BY o.id LIMIT 2

-- needs a late join repeats no row that is counted
SELECT u.id, o.user_id FROM users u LEFT JOIN orders o ON o.user_id = u.id ORDER BY u.id LIMIT 2 OFFSET 1

-- needs the key has no NULL
SELECT name FROM guests ORDER BY age LIMIT 1 OFFSET 1

-- needs no output depends on other rows
SELECT o.id, u.name, count(*) OVER () FROM orders o JOIN users u ON u.id = o.user_id ORDER BY o.id LIMIT 2

-- declines
SELECT o.id FROM orders o JOIN users u ON u.id = o.user_id ORDER BY u.name, o.id LIMIT 2
