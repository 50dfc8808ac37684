-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);
CREATE TABLE many AS SELECT n % 3 AS part, n FROM generate_series(1, 100) n;

-- fires
SELECT id FROM sold s WHERE (SELECT maker FROM parts p WHERE p.id = s.part) = 1

-- fires
SELECT id, (SELECT code FROM sold s WHERE s.amount = p.id ORDER BY s.id DESC LIMIT 1) FROM parts p

-- fires
SELECT id, (SELECT part FROM sold s WHERE s.amount = p.id ORDER BY part LIMIT 1) FROM parts p

-- declines
SELECT id, (SELECT code FROM sold s WHERE s.amount = p.id) FROM parts p

-- needs the keys compare exactly
SELECT id FROM parts p WHERE (SELECT id FROM sold s WHERE s.weight = p.weight ORDER BY id LIMIT 1) > 0

-- needs the first row is not tied
SELECT id, (SELECT n FROM many m WHERE m.part = p.id LIMIT 1) FROM parts p

-- needs nothing that sees its rows can fail
SELECT id FROM parts p WHERE (SELECT 6 / amount FROM sold s WHERE s.part = p.id ORDER BY id LIMIT 1) > 1

-- declines
SELECT (SELECT p.maker FROM parts p WHERE p.id = s.part), count(*) FROM sold s GROUP BY (SELECT p.maker FROM parts p WHERE p.id = s.part)
