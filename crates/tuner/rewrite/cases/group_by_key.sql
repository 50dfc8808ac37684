-- setup
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, city text, zip text, email text UNIQUE);
CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users, seller_id int REFERENCES users, total int);
INSERT INTO users VALUES (1, 'ann', 'Rome', '1', NULL), (2, 'bob', 'Rome', '1', NULL), (3, 'ann', 'Oslo', '2', 'a@b'), (4, 'ann', 'Rome', '1', 'c@d');
INSERT INTO orders VALUES (1, 1, NULL, 5), (2, 1, 2, 0), (3, 2, 2, 7), (4, 3, NULL, 7), (5, 1, 3, 9);

-- fires
SELECT o.id, o.total FROM orders o JOIN users u ON u.id = o.user_id GROUP BY o.id HAVING o.total > 5

-- fires
SELECT u.id, EXISTS (SELECT 1 FROM orders s WHERE s.seller_id = u.id) AS sells, count(o.id) FROM users u LEFT JOIN orders o ON o.user_id = u.id GROUP BY u.id, 2

-- needs each group has one row
SELECT u.id FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id

-- needs the grouped columns decide it
SELECT city, length(name), count(*) FROM users GROUP BY city, length(name)

-- declines
SELECT id FROM users GROUP BY ROLLUP (id)
