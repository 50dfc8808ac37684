-- A lending library. A member's branch decides the city, postcode and region, and a fine's desk
-- decides its kind, clerk and till. The planner takes such columns for independent.
CREATE UNLOGGED TABLE members AS
SELECT n AS id, 'card-' || n AS card, 'Member ' || n AS name, 'branch ' || n % 20 AS branch,
       'city ' || n % 20 AS city, 'P' || n % 20 AS postcode, 'region ' || n % 20 AS region
FROM generate_series(1, 10000) n;

CREATE UNLOGGED TABLE fines AS
SELECT n AS id, 'card-' || 1 + n * 43 % 9973 AS card, (n % 40 / 4.0)::numeric(6, 2) AS amount,
       n % 9 AS desk, 'kind ' || n % 9 AS kind, 'clerk ' || n % 9 AS clerk, 'till ' || n % 9 AS till
FROM generate_series(1, 4500) n;

-- The mobile library, branch 99, lent its last book long ago.
CREATE UNLOGGED TABLE loans AS
SELECT n AS id, 1 + n * 31 % 9973 AS member_id, CASE WHEN n <= 2500 THEN 99 ELSE n % 8 END AS branch_id,
       'Title ' || n % 5000 AS title, timestamp '2020-01-01' + n * interval '10 minutes' AS lent_at
FROM generate_series(1, 200000) n;

ALTER TABLE members ADD PRIMARY KEY (id);
ALTER TABLE fines ADD PRIMARY KEY (id);
ALTER TABLE loans ADD PRIMARY KEY (id);
CREATE INDEX loans_by_time ON loans (lent_at);
CREATE INDEX loans_by_branch ON loans (branch_id);
ANALYZE members, fines, loans;
