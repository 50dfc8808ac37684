-- setup
CREATE TABLE people (id int PRIMARY KEY, country text, city text, zone int);
CREATE TABLE pets (owner int, kind text, legs int);
INSERT INTO people VALUES (1, 'SE', 'Lund', 2), (2, 'SE', NULL, 2), (3, 'SE', 'Kiruna', 0), (4, 'DK', 'Lund', 2);
INSERT INTO pets VALUES (1, 'cat', 4), (1, 'hen', 2), (2, 'cat', 4), (3, 'cat', NULL);

-- fires
-- params: ["Lund"]
SELECT * FROM people LEFT JOIN pets ON owner = id
WHERE country = 'SE' AND city = $1 AND 2 = zone AND kind = 'cat' AND legs = 4

-- fires
SELECT kind, 10 / zone FROM people, pets WHERE zone = 2 AND id = 1 AND owner = id

-- declines
SELECT * FROM people WHERE country = 'SE' AND city = 'Lund'

-- declines
SELECT * FROM people JOIN pets ON owner = id WHERE country = 'SE' AND NOT (city = 'Lund')

-- needs nothing can fail
SELECT * FROM people JOIN pets ON owner = id
WHERE country = 'SE' AND city = 'Lund' AND zone = 2 AND 10 / zone > 1
