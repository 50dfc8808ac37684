-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);

-- fires
SELECT id FROM parts p WHERE maker = 2 OR EXISTS (SELECT 1 FROM sold s WHERE s.part = p.id)

-- fires
-- params: ["1", "1"]
SELECT id, NOT EXISTS (SELECT $1::int FROM sold s WHERE s.part = p.maker LIMIT 1) AS unsold FROM parts p WHERE id >= $2

-- fires
SELECT id FROM parts p WHERE EXISTS (SELECT 1 FROM sold s WHERE s.part = p.id GROUP BY s.part HAVING count(*) > 1)

-- fires
SELECT id FROM parts p WHERE price > 5 OR maker IN (SELECT part FROM sold)

-- fires
SELECT id FROM parts p WHERE maker IN (SELECT s.id FROM sold s WHERE s.part = p.id)

-- declines
SELECT id FROM parts p WHERE maker IN (SELECT part FROM sold)

-- declines
SELECT id FROM parts p WHERE EXISTS (SELECT 1 FROM sold s WHERE s.part = p.id)

-- declines
SELECT id FROM parts p WHERE maker = 2 OR EXISTS (SELECT max(amount) FROM sold s WHERE s.part = p.id)

-- declines
SELECT id FROM parts p WHERE maker = 9 OR (EXISTS (SELECT 1 FROM sold s WHERE s.part = p.id) AND 6 / price > 1)

-- needs the keys compare exactly
SELECT id, EXISTS (SELECT 1 FROM sold s WHERE s.weight = p.weight) FROM parts p

-- needs the subquery cannot fail
SELECT id, EXISTS (SELECT 1 FROM sold s WHERE s.part = p.id AND 6 / amount > 1 GROUP BY s.part HAVING count(*) > 0) FROM parts p

-- needs NULL is as false
SELECT id, id IN (SELECT part FROM sold) FROM parts
