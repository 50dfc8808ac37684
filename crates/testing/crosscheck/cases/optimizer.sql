-- Statements on which a careless optimizer would change the answer.

-- Constants and logic.
SELECT id, CASE WHEN id > 100 THEN 'x'::INT ELSE 1 END FROM t;
-- error
SELECT id, CASE WHEN id > 6 THEN 'x'::INT ELSE 1 END FROM t;
SELECT 'x'::INT FROM t WHERE id > 100;
SELECT id, s::INT > 0 AND false, s::INT > 0 OR true, s::INT + NULL FROM t;
SELECT s::INT FROM t WHERE false;
SELECT s::INT FROM t LIMIT 0;
SELECT count(*), sum(k) FROM t WHERE NULL;
SELECT count(*) FROM t HAVING 1 = 0;
SELECT id, NOT (k = 1 OR s = 'a'), NOT (k < 2 AND s > 'a'), NOT NOT k = 1, 2 > k, NOT k IS DISTINCT FROM 1 FROM t;
SELECT id, NOT f64 < 1.5, NOT f64 >= 'nan'::DOUBLE, NOT f32 = f32 FROM edges;
SELECT id, k = 1 OR k = 2 OR k IN (3, NULL), k = 1 OR s = 'c' OR 9 = k FROM t;
SELECT id FROM edges WHERE f64 = 0 OR f64 = 'nan'::DOUBLE OR f64 = 1.5;
SELECT id, (k = 1 AND s = 'a') OR (k = 1 AND id > 1), (k > 1 AND s = 'c') OR k > 1 FROM t;
SELECT id, coalesce(NULL, k, 5, s::INT), CASE WHEN false THEN 1 WHEN NULL THEN 2 WHEN k = 1 THEN 3 WHEN true THEN 4 ELSE 5 END FROM t;
SELECT length(repeat('ab', 100000) || s) FROM t;
SELECT id, day < DATE '2023-02-28' + INTERVAL 1 YEAR, day >= TIMESTAMP '2024-02-29', day < TIMESTAMP '2024-02-29 12:00:00', day = TIMESTAMP '1969-12-31 00:00:01', day < 'infinity'::TIMESTAMP FROM edges;
SELECT id, i8 < 1000::BIGINT, 7::BIGINT = i8, i32 > 6.5, i32 <= 7.0, u8 > -1::BIGINT, d9 = 0.050, d9 < 0.055, d9::DECIMAL(18, 1) = 0.1, i64 IS DISTINCT FROM 1::HUGEINT FROM edges;
-- error
SELECT id FROM edges WHERE i64::INTEGER = 7;

-- A guard stays ahead of what it guards.
SELECT id FROM edges WHERE length(digits) < 19 AND digits::BIGINT > 0;
SELECT id FROM (SELECT id, digits::BIGINT AS n FROM edges WHERE length(digits) < 19) WHERE n > 0;
SELECT id FROM (SELECT id, digits::BIGINT AS n, length(digits) AS size FROM edges) WHERE size < 19 AND n > 0;
SELECT id FROM (SELECT e.* FROM edges e JOIN t ON t.id = e.id AND t.k < 3) WHERE digits::BIGINT > 0;
SELECT id FROM (FROM edges WHERE id IN (SELECT id FROM t WHERE k < 3)) WHERE digits::BIGINT > 0;
SELECT * FROM (SELECT digits FROM edges GROUP BY digits HAVING max(id) < 4) WHERE digits::BIGINT > 0;
SELECT id FROM (FROM edges QUALIFY min(id) OVER (PARTITION BY digits) < 4) WHERE digits::BIGINT > 0;
SELECT id FROM edges WHERE (id < 3 AND digits::BIGINT > 0) OR (id = 7 AND digits::BIGINT > 0);
SELECT v.id, u.v FROM (SELECT e.id, e.digits FROM edges e JOIN t ON t.id = e.id WHERE t.k < 3) v JOIN u ON v.digits::BIGINT = u.id;
-- error
SELECT id FROM edges WHERE digits::BIGINT > 0;
-- error
SELECT TRY(n) FROM (SELECT digits::BIGINT AS n FROM edges);
SELECT count(*) FROM (SELECT digits::BIGINT AS n FROM edges);
SELECT id, CASE WHEN id < 4 THEN digits::BIGINT + digits::BIGINT END FROM edges;
SELECT sum(k * 2 + 1), max(k * 2 + 1), min(k * 2), sum(k * 2) FILTER (id > 2) FROM t;
SELECT k * 2 + 1, (k * 2 + 1) * (k * 2), upper(s), upper(s) || s FROM t;

-- Volatile values are drawn once for each row.
SELECT count(*) FROM (SELECT random() AS r FROM many) WHERE r = r;
SELECT count(*) BETWEEN 13000 AND 17000, max(r) < 0.5 FROM (SELECT random() AS r FROM many) WHERE r < 0.5;
SELECT sum(a - b) FROM (SELECT r AS a, r AS b FROM (SELECT random() AS r FROM t));
SELECT count(*) > 100 FROM (SELECT random() AS a, random() AS b FROM many) WHERE a < b;
SELECT count(DISTINCT r) FROM (SELECT random() AS r FROM t) a, u;

-- Filters and outer joins.
SELECT * FROM t LEFT JOIN u ON t.k = u.k AND t.id = 1;
SELECT * FROM t LEFT JOIN u ON t.k = u.k AND u.v > 10 WHERE t.k < 3;
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE u.v > 10;
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE u.v IS NULL;
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE u.k IS NULL AND coalesce(u.v, 1) = 1;
SELECT * FROM t LEFT JOIN u ON t.k IS NOT DISTINCT FROM u.k WHERE u.k IS NULL;
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE coalesce(u.v, 0) < 20;
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE u.v = 30 OR t.id = 7;
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE u.v = 30 OR u.id = 1;
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE u.v IS DISTINCT FROM 30;
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE 1 IN (u.id, t.id, t.k - 2);
SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE concat(u.v, 'x') = 'x';
SELECT * FROM t LEFT JOIN u ON false;
SELECT * FROM t LEFT JOIN (SELECT k, 1 AS one FROM u) u USING (k) WHERE one IS NULL;
SELECT * FROM t FULL JOIN u ON t.k = u.k WHERE t.id > 2;
SELECT * FROM t FULL JOIN u ON t.k = u.k WHERE u.id > 2;
SELECT * FROM t FULL JOIN u ON t.k = u.k WHERE u.id > 2 AND t.id > 2;
SELECT * FROM t FULL JOIN u ON t.k = u.k AND t.k = 1 AND u.v = 10;
SELECT * FROM t FULL JOIN u USING (k) WHERE k > 2;
SELECT * FROM t RIGHT JOIN u ON t.k = u.k WHERE u.k = 1 OR t.id IS NULL;
SELECT * FROM t LEFT JOIN u ON t.k = u.k JOIN t w ON w.id = u.id;
SELECT * FROM t LEFT JOIN u ON t.k = u.k JOIN t w ON w.id = coalesce(u.id, 7);
SELECT * FROM t LEFT JOIN u ON t.k = u.k LEFT JOIN t w ON w.k IS NOT DISTINCT FROM u.v;
SELECT * FROM t LEFT JOIN (u JOIN t w ON w.id = u.id AND w.s = 'a') ON t.k = u.k;
SELECT * FROM t LEFT JOIN u ON t.k = u.k JOIN many m ON m.id = t.id WHERE u.v IS NULL OR u.v > m.k;
SELECT * FROM (SELECT t.id, u.v FROM t LEFT JOIN u USING (k) WHERE u.v IS NULL) a JOIN u ON a.id = u.id;
SELECT * FROM t LEFT JOIN u ON u.v = 50 JOIN t w ON w.id = t.k;
SELECT * FROM t LEFT JOIN nothing n USING (k) JOIN u ON u.id = t.id;

-- Semi, anti and mark joins.
SELECT id, hit FROM (SELECT id, EXISTS (FROM u WHERE u.k = t.k) AS hit FROM t) WHERE hit;
SELECT id, hit FROM (SELECT id, EXISTS (FROM u WHERE u.k = t.k) AS hit FROM t) WHERE NOT hit AND (hit OR id > 4);
SELECT id FROM t WHERE id = 7 OR EXISTS (FROM u WHERE u.k = t.k);
SELECT id FROM t WHERE NOT EXISTS (FROM u WHERE u.k = t.k AND t.k = 1);
SELECT id FROM t WHERE EXISTS (FROM u WHERE u.k = t.k AND t.id > 1 AND u.k < 2);
SELECT id FROM t WHERE NOT EXISTS (FROM u WHERE u.k = t.k AND u.k = 1);
SELECT t.id, m.id FROM t, many m WHERE m.id = t.id AND t.k IN (SELECT k FROM u) AND NOT EXISTS (FROM u WHERE u.id = m.id AND u.k = t.k AND u.v > 10);

-- Equalities.
SELECT * FROM t, u, t w WHERE t.k = u.k AND u.k = w.k AND t.k = 1;
SELECT * FROM t, u WHERE t.id = u.id AND t.k = u.id AND u.k = t.id;
SELECT * FROM t, u, t w WHERE t.id = u.id AND u.id = w.k AND w.k = t.k AND w.id = u.k;
SELECT * FROM (FROM t WHERE k IN (1, 2)) a JOIN u ON a.k IS NOT DISTINCT FROM u.k;
SELECT a.id, b.id FROM edges a JOIN edges b ON a.i32 = b.i64 WHERE a.i32 >= 1;
SELECT * FROM t, u WHERE (t.k = u.k AND t.s = 'a' AND u.v = 10) OR (t.k = u.k AND t.id = 3);
SELECT * FROM t, u WHERE (t.k = 1 AND u.k = 2) OR (t.k = 2 AND u.v IS NULL) OR t.id = u.id + 6;
SELECT count(*) FROM t, u, t w, nothing n RIGHT JOIN u x ON true WHERE t.id + 1 = w.id;
SELECT count(*) FROM t, u, t w WHERE t.id + u.id = w.id;

-- Groups, windows, unions and limits.
SELECT * FROM (SELECT k + 1 AS next, count(*) AS n FROM t GROUP BY 1) WHERE next < 4 AND n > 1;
SELECT * FROM (SELECT k, s, count(*) FROM t GROUP BY ROLLUP (k, s)) WHERE s IS NULL;
SELECT * FROM (SELECT id, k, count(*) OVER (PARTITION BY k) FROM t) WHERE k = 1 AND id = 2;
SELECT id, n FROM (SELECT id, f64, count(*) OVER (PARTITION BY f64) AS n FROM edges) WHERE f64::VARCHAR = '0.0';
SELECT * FROM (FROM t ORDER BY id LIMIT 3) WHERE k = 2 OR id > 3;
SELECT * FROM (SELECT 't' AS tag, id, k FROM t UNION ALL SELECT 'u', k, id FROM u) WHERE tag = 'u' AND id = 1;
SELECT count(*) FROM (SELECT id, s FROM t UNION ALL SELECT k, 'x' FROM u);
SELECT b, a, b FROM (SELECT id AS a, id AS b FROM t UNION ALL (SELECT k, id FROM u UNION ALL SELECT v, v FROM u));
SELECT count(*) FROM (SELECT k, s FROM t UNION SELECT k, 'a' FROM u);
SELECT id FROM (SELECT id, unnest([k, 1]) AS a, unnest([1, 2, 3]) AS b FROM t) WHERE id < 3;
SELECT id * 2 FROM (FROM many ORDER BY k DESC, id) LIMIT 3 OFFSET 1;
SELECT list(id), first(s) FROM (FROM t ORDER BY id DESC) WHERE id < 7;
SELECT id, row_number() OVER () FROM (FROM t ORDER BY id DESC);
SELECT count(*) FROM (FROM many ORDER BY k LIMIT 5);
SELECT count(*) FROM (SELECT max(k) FROM nothing);

-- Shared and recursive results.
WITH c AS MATERIALIZED (FROM t) SELECT a.s, b.id FROM c a, c b WHERE a.k = 1 AND b.k = 3;
WITH c AS MATERIALIZED (FROM t) SELECT id, (SELECT count(*) FROM c) FROM c WHERE k = 1;
WITH c AS MATERIALIZED (FROM t) SELECT count(*) FROM c a, c b;
WITH c AS MATERIALIZED (FROM t ORDER BY id DESC) SELECT list(id) FROM c;
WITH c AS MATERIALIZED (FROM t), d AS MATERIALIZED (SELECT s FROM c WHERE k = 3) SELECT c.id, d.s FROM c, d WHERE c.k = 1;
WITH RECURSIVE r(a, b, c, d) AS (SELECT 0, 1, 2, 0 UNION ALL SELECT b, c, c + 1, d + 1 FROM r WHERE c < 6) SELECT a FROM r WHERE a > 1;
WITH RECURSIVE r(a, b) AS (SELECT 0, 0 UNION SELECT 0, (b + 1) % 3 FROM r) SELECT a FROM r;
WITH RECURSIVE r(id, depth) AS (SELECT 1, 0 UNION ALL SELECT t.id, depth + 1 FROM r JOIN t ON t.k = r.id AND t.id > r.id) SELECT count(*) FROM r;
