-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);

-- fires
SELECT id FROM parts p WHERE price < (SELECT 0.5 * avg(amount) FROM sold s WHERE s.part = p.id)

-- fires
SELECT id, (SELECT count(*) FROM sold s WHERE s.part = p.id) AS sales, (SELECT coalesce(sum(amount), 0) FROM sold s WHERE s.part = p.id) AS total
FROM parts p ORDER BY sales, id

-- fires
-- params: ["1"]
SELECT id, (SELECT count(s.id) FROM sold s WHERE s.part = p.id GROUP BY s.part LIMIT $1) AS sales FROM parts p

-- fires
SELECT maker, count(*), (SELECT max(amount) FROM sold s WHERE s.part = p.maker) FROM parts p GROUP BY maker

-- fires
SELECT p.id, t.n, t.total FROM parts p
LEFT JOIN LATERAL (SELECT count(*) AS n, sum(amount) AS total FROM sold s WHERE s.part = p.id) t ON true WHERE t.n < 2

-- needs the lateral join keeps each row once
SELECT p.id, t.n FROM parts p, LATERAL (SELECT count(*) AS n FROM sold s WHERE s.part = p.id GROUP BY s.part) t

-- declines
SELECT id, (SELECT count(*) FROM sold s WHERE s.part < p.id) FROM parts p

-- declines
SELECT count(*), (SELECT count(*) FROM sold s WHERE s.code = p.price::text) >= 0 FROM parts p GROUP BY price

-- needs the keys compare exactly
SELECT id, (SELECT sum(amount) FROM sold s WHERE s.weight = p.weight) FROM parts p

-- needs the subquery cannot fail
SELECT id, (SELECT sum(6 / amount) FROM sold s WHERE s.part = p.id) FROM parts p

-- needs its condition cannot fail
SELECT id FROM (SELECT id, (SELECT min(amount) FROM sold s WHERE s.part = p.id) AS least FROM parts p) w WHERE 6 / w.least > 2

-- needs its condition cannot fail
SELECT id FROM parts p WHERE 6 / (SELECT min(amount) FROM sold s WHERE s.part = p.id) > 2

-- declines
SELECT p.id FROM parts p WHERE (SELECT count(*) FROM sold s WHERE s.part = p.id) = 1
  AND (SELECT s.amount FROM sold s, parts q WHERE s.part = p.id AND q.maker = 2) > 1

-- fires
SELECT (SELECT max(s.code) IS NULL FROM sold s WHERE s.part = p.id), count(*) FROM parts p
GROUP BY (SELECT max(s.code) IS NULL FROM sold s WHERE s.part = p.id)
