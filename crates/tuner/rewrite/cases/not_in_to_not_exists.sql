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

-- needs the inner side is not NULL
SELECT id FROM parts WHERE id NOT IN (SELECT swap FROM sold)

-- needs the outer side is not NULL
SELECT id FROM parts WHERE maker NOT IN (SELECT part FROM sold)

-- needs the outer side is not NULL
SELECT id FROM parts LEFT JOIN sold s ON s.part = id WHERE s.part NOT IN (SELECT part FROM sold)

-- needs a plain subquery
SELECT id FROM parts WHERE id NOT IN (SELECT part FROM sold ORDER BY part LIMIT 1)

-- declines
SELECT id FROM parts WHERE id NOT IN (SELECT 3 / (part - 1) FROM sold WHERE part > 1)
