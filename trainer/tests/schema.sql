CREATE TABLE owners (id int PRIMARY KEY, town int);
CREATE TABLE pets (id int PRIMARY KEY, owner_id int REFERENCES owners, age int);
CREATE TABLE visits (id int PRIMARY KEY, pet_id int REFERENCES pets);
INSERT INTO owners SELECT g, g % 10 FROM generate_series(1, 1000) g;
INSERT INTO pets SELECT g, 1 + g % 1000, g % 15 FROM generate_series(1, 20000) g;
INSERT INTO visits SELECT g, g FROM generate_series(1, 5000) g;
VACUUM ANALYZE;
