-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int, price numeric, code char(2), weight float8);
CREATE TABLE sold (id int PRIMARY KEY, part int, amount int, code text, weight bigint);
CREATE INDEX ON sold (part);
INSERT INTO parts VALUES (1, 1, 1.0, 'a', 9007199254740992), (2, 1, 1.00, 'b', 1), (3, NULL, 7, NULL, NULL), (4, 2, 0, 'c', 2);
INSERT INTO sold VALUES (1, 1, 2, 'a', 9007199254740992), (2, 1, 6, 'a ', 9007199254740993), (3, 2, 3, '1.0', 1),
  (4, 9, 0, NULL, NULL), (5, NULL, 5, 'b', 5), (6, NULL, 1, 'b', 5);

-- fires
SELECT id FROM sold s WHERE amount > (SELECT avg(amount) FROM sold t WHERE t.part = s.part)

-- fires
SELECT sum(s.amount) FROM sold s, parts p
WHERE p.id = s.part AND p.maker = 1 AND s.amount < (SELECT 1.2 * avg(amount) FROM sold WHERE part = p.id)

-- fires
WITH totals AS (SELECT part, code, sum(amount) AS total FROM sold GROUP BY part, code)
SELECT code, (SELECT count(*) FROM totals u WHERE u.part = t.part) FROM totals t

-- declines
SELECT id, (SELECT count(DISTINCT code) FROM sold t WHERE t.part = s.part) FROM sold s

-- needs it asks for the row's own key
SELECT id, (SELECT count(*) FROM sold t WHERE t.part = s.id) FROM sold s

-- needs the outer query has its conditions
SELECT id, (SELECT count(*) FROM sold t WHERE t.part = s.part AND t.amount > 2) FROM sold s

-- needs the subquery cannot fail
SELECT id, (SELECT sum(6 / amount) FROM sold t WHERE t.part = s.part) FROM sold s WHERE id = 1

-- needs its condition cannot fail
SELECT s.id FROM sold s LEFT JOIN parts p ON p.id = s.part
WHERE coalesce(p.maker, 0) = 1 AND CASE WHEN p.id IS NULL THEN false ELSE true END
  AND 6 / (SELECT min(amount) FROM sold t WHERE t.part = s.part AND p.id = t.part) > 2 AND p.id = s.part

-- needs an early join repeats no row
SELECT s.id, (SELECT count(*) FROM sold t WHERE t.part = s.part) FROM sold s JOIN parts p ON p.maker = s.part WHERE p.price > 0

-- declines
SELECT s.id FROM sold s JOIN parts p ON p.id = s.part JOIN parts q ON q.id = s.part
WHERE p.id = 2 AND 6 / (q.id - 1) > 1 AND s.amount >= (SELECT avg(o.amount) FROM sold o WHERE o.part = s.part)

-- declines
SELECT id, (SELECT max(amount) + s.id FROM sold x WHERE x.part = s.part) FROM sold s ORDER BY id LIMIT 1

-- needs equal keys are identical
SELECT id, (SELECT count(*) FROM parts x WHERE x.price = p.price) FROM parts p WHERE p.price::text = '1.0'
