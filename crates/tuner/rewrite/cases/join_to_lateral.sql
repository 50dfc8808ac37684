-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);

-- fires
SELECT p.id, t.total FROM parts p JOIN (SELECT part, sum(amount) AS total FROM sold GROUP BY part) t ON t.part = p.id WHERE p.maker = 1

-- fires
SELECT p.id, t.amount FROM parts p
LEFT JOIN (SELECT part, amount, row_number() OVER (PARTITION BY part ORDER BY id DESC) AS n FROM sold) t ON t.part = p.id AND t.n = 1

-- declines
SELECT p.id, t.ids FROM parts p JOIN (SELECT part, array_agg(id) AS ids FROM sold GROUP BY part) t ON t.part = p.id

-- needs no limit
SELECT p.id FROM parts p JOIN (SELECT part FROM sold GROUP BY part ORDER BY part LIMIT 1) t ON t.part = p.id ORDER BY p.id

-- needs the key keeps groups whole
SELECT p.id, t.n FROM parts p JOIN (SELECT part, rank() OVER (ORDER BY amount) AS n FROM sold) t ON t.part = p.id

-- fires
SELECT a.n, b.n FROM (SELECT part, count(*) AS n FROM sold GROUP BY part) a
JOIN (SELECT part, count(*) AS n FROM sold WHERE 6 / amount > 1 GROUP BY part) b ON b.part = a.part WHERE a.part = 2
