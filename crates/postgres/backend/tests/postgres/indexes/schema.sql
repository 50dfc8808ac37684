CREATE TYPE state AS ENUM ('new', 'paid', 'held');
CREATE TABLE users AS
SELECT n AS id, ('user' || n || '@example.com')::varchar(254) AS email, md5(n::text) COLLATE "und-x-icu" AS name,
       n % 500 AS team_id, n / 2 AS boss_id, n % 200 = 0 AS is_staff, ('{"plan": "p' || n % 900 || '", "n": "1"}')::jsonb AS profile,
       ARRAY[n % 700, n % 13] AS tags, point(n % 100, n / 100) AS home
FROM generate_series(1, 10000) n;
CREATE TABLE orders AS
SELECT n AS id, 1 + abs(hashint4(n)) % 10000 AS user_id, abs(hashint4(n + 1)) % 20 AS shop_id,
       (CASE WHEN n % 300 = 0 THEN 'held' ELSE 'paid' END)::state AS state, abs(hashint4(n + 2)) % 5000 AS total,
       timestamp '2024-01-01' + n * interval '10 min' AS placed, timestamptz '2024-01-01' + n * interval '10 min' AS seen,
       CASE WHEN n % 400 > 0 THEN date '2024-01-01' + n % 300 END AS shipped, repeat(md5(n::text), 4) AS note
FROM generate_series(1, 20000) n;
CREATE TABLE lines AS SELECT n AS id, 1 + abs(hashint4(n)) % 20000 AS order_id, n % 7 AS amount FROM generate_series(1, 30000) n;
CREATE TABLE blocks AS SELECT n * 10 AS low, n * 10 + 8 AS high, int4range(n * 10, n * 10 + 8) AS span FROM generate_series(1, 5000) n;
CREATE TABLE pages AS SELECT n AS id, n || repeat(md5(n::text), 20) AS body FROM generate_series(1, 1000) n;
CREATE TABLE log (at int, line char(900));
INSERT INTO log SELECT n, '' FROM generate_series(1, 12000) n;
ALTER TABLE users ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id);
CREATE INDEX ON orders (shop_id, seen);

CREATE TABLE events (day int, kind int, device int) PARTITION BY RANGE (day);
CREATE TABLE events_early PARTITION OF events FOR VALUES FROM (0) TO (50);
CREATE TABLE events_late (device int, kind int, day int);
ALTER TABLE events ATTACH PARTITION events_late FOR VALUES FROM (50) TO (100);
INSERT INTO events SELECT n % 100, n % 3, abs(hashint4(n)) % 2000 FROM generate_series(1, 20000) n;

CREATE SCHEMA "Odd one";
CREATE TABLE "Odd one"."a.b" AS SELECT n AS "order", n % 1000 AS "x"" DESC" FROM generate_series(1, 5000) n;
CREATE VIEW big_orders AS SELECT id, user_id AS buyer FROM orders WHERE total > 10;
CREATE MATERIALIZED VIEW totals AS SELECT user_id, sum(total) AS total FROM orders GROUP BY 1;
CREATE FUNCTION fold(text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lower($1); END';
CREATE FUNCTION me() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 7; END';
CREATE TEXT SEARCH CONFIGURATION plain (COPY = simple);
VACUUM ANALYZE;
