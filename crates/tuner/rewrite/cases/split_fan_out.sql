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
SELECT a.id, a.name, count(DISTINCT b.id) AS books, count(p.id) AS prizes, avg(b.pages), count(*) AS all_rows
FROM authors a LEFT JOIN books b ON b.author = a.id LEFT JOIN prizes p ON p.author = a.id GROUP BY a.id

-- fires
SELECT a.name, sum(CASE WHEN r.stars > 4 THEN 1 ELSE 0 END) AS praised, string_agg(b.id::text, ',' ORDER BY b.id)
FROM authors a LEFT JOIN books b ON b.author = a.id LEFT JOIN reviews r ON r.book = b.id GROUP BY a.id HAVING count(b.id) < 4

-- fires
SELECT a.id, sum(p.amount) FROM authors a JOIN books b ON b.author = a.id JOIN prizes p ON p.author = a.id WHERE b.pages > 9 GROUP BY a.id

-- needs a group is one row of the parents
SELECT a.city, count(b.id) FROM authors a LEFT JOIN books b ON b.author = a.id GROUP BY a.city

-- needs a row of NULLs adds nothing
SELECT a.id, count(coalesce(b.pages, 0)) FROM authors a LEFT JOIN books b ON b.author = a.id GROUP BY a.id

-- needs repeated rows can be allowed for
SELECT a.id, stddev_samp(b.pages) FROM authors a JOIN books b ON b.author = a.id JOIN prizes p ON p.author = a.id GROUP BY a.id

-- needs an optional branch is matched by its first table
SELECT a.id, count(b.id) FROM authors a LEFT JOIN books b ON b.author = a.id WHERE b.pages IS NULL GROUP BY a.id

-- needs nothing that can fail is moved
SELECT a.id, sum(100 / b.pages) FROM authors a JOIN books b ON b.author = a.id GROUP BY a.id

-- needs the join's equality is exact
SELECT a.id, count(b.id) FROM authors a JOIN books b ON b.code = a.code GROUP BY a.id

-- declines
SELECT a.id, array_agg(b.id) FROM authors a JOIN books b ON b.author = a.id GROUP BY a.id

-- declines
SELECT a.name, count(*) FROM authors a JOIN books b ON b.author = a.id WHERE b.author = 2 AND 6 / (a.id - 1) > 1 GROUP BY a.id
