-- setup
CREATE TABLE parts (id int PRIMARY KEY, maker int);
CREATE TABLE sold (part int NOT NULL, swap int);
INSERT INTO parts VALUES (1, 1), (2, NULL), (3, 7);
INSERT INTO sold VALUES (1, 1), (1, NULL), (3, 3);

-- fires
SELECT id FROM parts WHERE id NOT IN (SELECT part FROM sold)

-- fires
-- params: ["0"]
SELECT * FROM parts WHERE maker > $1 AND maker NOT IN (SELECT swap FROM sold WHERE swap IS NOT NULL)

-- fires
SELECT id FROM parts WHERE id NOT IN (SELECT id + 0.0 FROM parts WHERE maker = 1) ORDER BY 1

-- fires
SELECT id FROM parts WHERE id NOT IN (SELECT swap FROM sold)

-- fires
SELECT id FROM parts WHERE maker NOT IN (SELECT part FROM sold)

-- fires
SELECT id FROM parts LEFT JOIN sold s ON s.part = id WHERE s.part NOT IN (SELECT part FROM sold)

-- fires
SELECT id FROM parts WHERE id NOT IN (SELECT part FROM sold ORDER BY part LIMIT 1)

-- declines
SELECT id FROM parts WHERE id NOT IN (SELECT 3 / (part - 1) FROM sold WHERE part > 1)

-- fires
SELECT id FROM parts WHERE NOT (maker IN (SELECT swap FROM sold) AND maker IS NOT NULL)

-- fires
SELECT id FROM parts WHERE id = 1 OR maker <> ALL (SELECT part FROM sold WHERE part > 5)

-- declines
SELECT id, maker NOT IN (SELECT part FROM sold) FROM parts

-- needs a row has no NULLs
SELECT id FROM parts WHERE (id, maker) NOT IN (SELECT part, swap FROM sold WHERE part = 1 AND swap IS NULL)

-- declines
WITH shares AS (SELECT id, 6 / (id - 1) AS share FROM parts)
SELECT p.id FROM parts p WHERE p.maker NOT IN (SELECT s.swap FROM sold s JOIN shares ON shares.id = s.part WHERE shares.id > 1)

-- declines
SELECT p.id FROM parts p WHERE p.id NOT IN (SELECT part FROM sold WHERE part = 1) AND (SELECT s.swap FROM sold s WHERE s.part = p.id) > 1

-- declines
SELECT p.id FROM parts p WHERE p.id NOT IN (SELECT part FROM sold) AND 6 / (p.id - 1) > 1

-- declines
SELECT id FROM (SELECT id, 7 / (maker - 1) AS share FROM parts) p WHERE share NOT IN (SELECT part FROM sold WHERE part > 9)

-- declines
SELECT id FROM parts WHERE id * 1.0 NOT IN (SELECT part::float8 FROM sold)

-- declines
SELECT id FROM parts WHERE id > 9 AND id NOT IN (SELECT swap FROM sold WHERE 3 / (part - 1) > 0)

-- declines
SELECT 1.0 FROM parts WHERE id NOT IN (SELECT part FROM sold) INTERSECT SELECT 1.00
