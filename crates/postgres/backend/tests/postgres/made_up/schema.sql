CREATE EXTENSION pg_stat_statements;
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TABLE authors AS
SELECT g AS id, md5(g::text)::uuid AS key, ('Author ' || md5(g::text))::varchar(80) AS name,
       'a' || g || '@example.com' AS email, 'land' || g % 20 AS country, 'city' || g % 20 AS city,
       g % 10 > 0 AS is_active, (CASE WHEN g % 4 = 0 THEN 'cross' ELSE 'calm' END)::mood AS mood,
       ARRAY['t' || g % 7, 'u' || g % 3] AS tags, date '1970-01-01' + g AS born,
       jsonb_build_object('plan', 'p' || g % 3, 'seats', g % 9, 'home', jsonb_build_object('zip', g)) AS prefs
FROM generate_series(1, 500) g;
-- Author 7 wrote a third of the posts, and only the first hundred authors wrote any.
CREATE TABLE posts AS
SELECT g::bigint AS id, CASE WHEN g % 3 = 0 THEN 7 ELSE 1 + g % 100 END AS author_id,
       (CASE WHEN g % 50 = 0 THEN 'draft' ELSE 'live' END)::varchar(9) AS status,
       'About gardens ' || g AS title, (g % 400 / 4.0)::numeric(8, 2) AS score,
       now() - g * interval '1 hour' AS created_at, CASE WHEN g % 5 = 0 THEN now() END AS deleted_at
FROM generate_series(1, 6000) g;
CREATE TABLE "Votes" (post_id bigint, "Kind" int, day date) PARTITION BY RANGE (day);
CREATE TABLE votes_old PARTITION OF "Votes" FOR VALUES FROM (MINVALUE) TO ('2024-06-01');
CREATE TABLE votes_new PARTITION OF "Votes" DEFAULT;
INSERT INTO "Votes" SELECT 1 + g * 13 % 600, g % 4, date '2024-01-01' + g % 300 FROM generate_series(1, 3000) g;
ALTER TABLE authors ADD PRIMARY KEY (id);
ALTER TABLE posts ADD PRIMARY KEY (id);
CREATE INDEX ON posts (author_id);
CREATE VIEW live_posts AS SELECT id, author_id, title FROM posts WHERE deleted_at IS NULL;
ANALYZE;
