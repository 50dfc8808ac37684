-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);

-- fires
SELECT p.id, p.price FROM parts p LEFT JOIN sold s ON s.id = p.id WHERE p.maker = 1 OR s.part = 9 ORDER BY p.id DESC LIMIT 2

-- fires
SELECT p.maker, count(*) FROM parts p JOIN sold s ON s.part = p.id OR s.amount = p.id GROUP BY p.maker

-- fires
SELECT DISTINCT p.id FROM parts p LEFT JOIN sold s ON s.part = p.id WHERE p.maker = 2 OR s.amount > 1

-- declines
SELECT id FROM parts WHERE maker = 1 OR price > 2

-- needs no arm or join can fail
SELECT p.id FROM parts p JOIN sold s ON s.id = p.id WHERE p.id = 4 OR 6 / s.amount > 2

-- needs the limit counts the branches' rows
SELECT s.id, count(*) OVER () FROM parts p JOIN sold s ON s.id = p.id WHERE p.maker = 1 OR s.part = 9 ORDER BY s.id LIMIT 1

-- needs a dropped join repeats no row that counts
SELECT p.id FROM parts p LEFT JOIN sold s ON s.part = p.id WHERE p.maker = 1 OR s.amount = 3

-- declines
SELECT (p.id / 3)::int, count(*) FROM parts p JOIN sold s ON s.part = p.id WHERE p.maker = 1 OR s.amount = 3 GROUP BY (p.id / 3)::integer

-- declines
SELECT array_agg(s.id) FROM parts p JOIN sold s ON s.part = p.id WHERE p.id = 2 OR s.amount = 2

-- fires
SELECT p.id, p.maker, count(*) FROM parts p JOIN sold s ON s.part = p.id WHERE p.maker = 1 OR s.amount = 3 GROUP BY p.id

-- declines
SELECT id FROM sold WHERE (part IN (SELECT id FROM parts) OR id IN (SELECT maker FROM parts)) AND 6 / (amount + 1) > 0
