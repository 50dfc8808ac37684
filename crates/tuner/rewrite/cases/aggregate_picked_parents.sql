-- setup
CREATE TABLE authors (id int PRIMARY KEY, name text, city text, code float8);
CREATE TABLE books (id int PRIMARY KEY, author int, pages int, code bigint);
CREATE TABLE prizes (id int PRIMARY KEY, author int, amount int);
CREATE TABLE reviews (book int, stars int);
CREATE INDEX ON books (author);
CREATE INDEX ON prizes (author);
INSERT INTO authors VALUES (1, 'a', 'x', 9007199254740992), (2, 'b', 'x', 0), (3, 'c', 'y', 0);
INSERT INTO books VALUES (1, 1, 100, 9007199254740992), (2, 1, NULL, 9007199254740993), (3, 1, 51, 1), (4, 2, 7, 1), (5, 9, 0, 1);
INSERT INTO prizes VALUES (1, 1, 10), (2, 1, 30), (3, 3, 5);
INSERT INTO reviews VALUES (1, 5), (1, 4), (4, 1);

-- fires
SELECT a.id, a.name, count(b.id) FROM authors a LEFT JOIN books b ON b.author = a.id GROUP BY a.id ORDER BY a.id DESC LIMIT 2

-- fires
-- params: ["x"]
SELECT a.id, max(b.pages), count(DISTINCT p.id) FROM authors a JOIN books b ON b.author = a.id AND b.pages > a.id
LEFT JOIN prizes p ON p.author = a.id WHERE a.city = $1 GROUP BY a.id

-- declines
SELECT a.id, count(coalesce(b.pages, 0)) FROM authors a LEFT JOIN books b ON b.author = a.id GROUP BY a.id

-- declines
SELECT b.id, count(r.stars) FROM books b LEFT JOIN reviews r ON r.book = b.id GROUP BY b.id
