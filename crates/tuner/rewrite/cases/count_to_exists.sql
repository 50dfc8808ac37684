-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);

-- fires
SELECT id FROM parts p WHERE (SELECT count(*) FROM sold s WHERE s.part = p.id) > 0

-- fires
SELECT id, 0 = (SELECT count(code) FROM sold s WHERE s.id = p.id) AS uncoded FROM parts p

-- declines
SELECT id FROM parts p WHERE (SELECT count(*) FROM sold s WHERE s.part = p.id) > 1

-- needs one count of all rows
SELECT id FROM parts p WHERE (SELECT count(*) FROM sold s WHERE s.part = p.id HAVING count(*) > 1) > 0

-- needs the subquery cannot fail
SELECT id FROM parts p WHERE (SELECT count(*) FROM sold s WHERE s.amount + 0 = p.id AND 6 / s.amount + 0 > 1) > 0

-- declines
SELECT p.id FROM parts p WHERE (SELECT count(*) FROM sold s WHERE s.part = p.id) > 0
  AND (SELECT 6 / count(*) FROM sold s WHERE s.part = p.id AND s.id > 0) > 1
