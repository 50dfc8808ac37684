-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);

-- fires
SELECT id FROM parts p WHERE EXISTS (SELECT 1 FROM sold s WHERE s.part = p.maker) OR maker IN (SELECT amount FROM sold)

-- fires
SELECT id FROM parts p WHERE price > 5 OR EXISTS (SELECT 1 FROM sold s WHERE s.part = p.id)

-- declines
SELECT id FROM parts p WHERE price > 5 OR NOT EXISTS (SELECT 1 FROM sold s WHERE s.part = p.id)

-- needs the keys compare exactly
SELECT id FROM sold s WHERE weight IN (SELECT weight FROM parts WHERE id = 2) OR weight IN (SELECT weight FROM sold WHERE id = 1)

-- needs no arm can fail
SELECT id FROM parts p WHERE id < 3 AND (6 / price > 5 OR id IN (SELECT part FROM sold))

-- needs the outer columns are a key
SELECT id FROM parts p WHERE code = 'a' OR maker IN (SELECT part FROM sold WHERE amount = 0)

-- needs the outer row is there
SELECT s.id FROM sold s LEFT JOIN parts p ON p.id = s.part WHERE p.maker IS NULL OR p.id IN (SELECT amount FROM sold)

-- declines
SELECT p.id FROM parts p WHERE (p.id IN (SELECT part FROM sold WHERE amount = 3) OR p.id IN (SELECT part FROM sold WHERE amount = 0))
  AND (SELECT s.amount FROM sold s WHERE s.part = p.id) > 1
