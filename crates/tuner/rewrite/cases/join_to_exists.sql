-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);

-- fires
SELECT DISTINCT p.id, p.price FROM parts p JOIN sold s ON s.part = p.id WHERE s.amount > 1 ORDER BY p.id LIMIT 2

-- fires
SELECT DISTINCT p.id FROM parts p LEFT JOIN sold s ON s.part = p.id WHERE p.maker = 2 OR s.amount > 1

-- fires
WITH mixed AS (SELECT a.part, a.amount, b.amount AS other FROM sold a, sold b WHERE a.part = b.part AND a.amount <> b.amount)
SELECT count(*) FROM parts WHERE id IN (SELECT part FROM mixed)

-- declines
SELECT DISTINCT p.id, s.amount FROM parts p JOIN sold s ON s.part = p.id

-- declines
SELECT DISTINCT s.amount FROM parts p JOIN sold s ON s.part = p.id

-- needs duplicates do not matter
SELECT count(p.id) FROM parts p JOIN sold s ON s.part = p.id

-- needs duplicates do not matter
WITH pairs AS (SELECT p.id FROM parts p JOIN sold s ON s.part = p.id)
SELECT id FROM pairs WHERE id IN (SELECT id FROM pairs)

-- needs the arms need a match
SELECT DISTINCT p.id FROM parts p LEFT JOIN sold s ON s.part = p.id WHERE p.maker = 1 OR s.id IS NULL

-- setup
CREATE TABLE shelves (id int PRIMARY KEY);
CREATE TABLE titles (shelf int, title text, printed date);
INSERT INTO shelves VALUES (1), (2);
INSERT INTO titles VALUES (1, 'Ab', '2001-01-01'), (1, 'ab', 'infinity'), (2, 'c', NULL);

-- fires
SELECT DISTINCT s.id FROM shelves s LEFT JOIN titles t ON t.shelf = s.id WHERE s.id = 2 OR UPPER(t.title::text) LIKE UPPER('%a%') AND EXTRACT(YEAR FROM t.printed) > 2000

-- fires
-- params: ["a/"]
SELECT DISTINCT s.id FROM shelves s LEFT JOIN titles t ON t.shelf = s.id WHERE s.id = 2 OR t.title LIKE '%' || $1 || '%' ESCAPE '/'

-- declines
SELECT DISTINCT s.id FROM shelves s LEFT JOIN titles t ON t.shelf = s.id WHERE s.id = 2 OR t.title LIKE lower('z/') ESCAPE '/'

-- declines
SELECT DISTINCT p.id FROM parts p JOIN sold s ON s.part = p.id
WHERE 6 / p.id > 1 AND s.part IN (SELECT x.id FROM sold x WHERE x.part = p.id AND x.id = 1)
