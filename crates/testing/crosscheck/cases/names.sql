-- Aliases.
SELECT id AS k, k + 1 FROM t;
-- error
SELECT x + 1, id AS x FROM t;
SELECT id + 1 AS x, x + 1 AS y FROM t WHERE y > 4;
SELECT id AS x, k AS x, x FROM t;
-- error
SELECT random() AS x, x FROM t;
-- error
SELECT (SELECT 1) AS x, x + 1 FROM t;
SELECT (SELECT max(v) FROM u WHERE u.k = t.k) AS x FROM t WHERE x > 10;
SELECT id AS x, (SELECT x + 1) FROM t;
-- error
SELECT 100 AS x, x + 100::TINYINT;
SELECT x + 100::TINYINT FROM (SELECT 100 AS x);
-- error
SELECT x > 1 FROM (SELECT '2' AS x);
SELECT "ID", T.K, main.t.s, id, id FROM main.T;
SELECT * FROM (SELECT id, id, id AS id_1, id AS "ID" FROM t);
SELECT id_1, id_1_1, id_2 FROM (SELECT id, k AS id, 5 AS id_1, 6 AS "ID" FROM t);
SELECT unnamed_subquery.x, unnamed_subquery2.y FROM (SELECT 1 x), (SELECT 2 y);
SELECT a, s FROM t x(a, b);
-- error
SELECT * FROM t x(a, b, c, d);
-- error
SELECT t.id FROM t x;
-- error
SELECT * FROM t, t;
-- error
SELECT k FROM t, u;

-- Stars.
SELECT * EXCLUDE (k) REPLACE (id + 1 AS id) RENAME (s AS z) FROM t ORDER BY z, id;
SELECT * EXCLUDE (t.k, id) FROM t, u;
SELECT u.* EXCLUDE v, t.* FROM t JOIN u ON t.id = u.id;
SELECT * EXCEPT (k) FROM t;
-- error
SELECT * EXCLUDE (nope) FROM t;
-- error
SELECT * EXCLUDE (id, k, s) FROM t;
SELECT * REPLACE (-id AS id) FROM t ORDER BY id;
SELECT min(COLUMNS(*)), count(COLUMNS('^[ik]')), max(COLUMNS(* EXCLUDE (s))) + 1 FROM t;
SELECT id FROM t WHERE COLUMNS(*) IS NOT NULL;

-- ORDER BY and DISTINCT.
SELECT -id AS id FROM t ORDER BY id;
SELECT -id AS id FROM t ORDER BY id + 0;
SELECT -id AS x FROM t ORDER BY x + 0;
SELECT k AS x, id AS x FROM t ORDER BY x DESC;
SELECT t.id FROM t JOIN u ON t.id = u.id ORDER BY id DESC;
-- error
SELECT t.id, u.id FROM t, u ORDER BY id;
SELECT k, id FROM t ORDER BY (1) DESC, #2;
SELECT k, id FROM t ORDER BY ALL DESC NULLS FIRST;
-- error
SELECT id FROM t ORDER BY 'x';
-- error
SELECT id FROM t ORDER BY -1;
SELECT id FROM t ORDER BY (SELECT max(v) FROM u WHERE u.k = t.k), id;
SELECT DISTINCT k + 1 FROM t ORDER BY k + 1 DESC;
SELECT DISTINCT k FROM t ORDER BY -k;
SELECT DISTINCT k, k FROM t;
SELECT DISTINCT ON (k) k, id FROM t ORDER BY id DESC;
SELECT DISTINCT ON (1, id > 5) k AS x, id FROM t ORDER BY x, id DESC LIMIT 4;

-- GROUP BY and HAVING.
SELECT k % 1 AS k, count(*) FROM t GROUP BY k;
SELECT k % 2 AS x, count(*) FROM t GROUP BY x HAVING x > 0;
-- error
SELECT k % 2 AS x FROM t GROUP BY x + 1;
SELECT (k + 1) * 2, (SELECT k + 1), lower(s) || 'x' || 'y' FROM t GROUP BY t.k + 1, lower(s) || 'x';
SELECT k > 1 AND id > 2, CASE WHEN k BETWEEN 1 AND 2 THEN 'low' END, count(*) FROM t GROUP BY 1, k BETWEEN 1 AND 2;
SELECT sum(id) AS id FROM t GROUP BY k HAVING id > 3;
SELECT sum(id) AS id FROM t GROUP BY k HAVING sum(id) > 3;
SELECT sum(id) AS k FROM t GROUP BY t.k HAVING k > 2;
SELECT k + 1 AS k FROM t GROUP BY t.k + 1 HAVING t.k + 1 > 2;
SELECT k * 2 AS k FROM t GROUP BY k * 2 HAVING k * 2 > 4;
SELECT k AS x, sum(x) FROM t GROUP BY k ORDER BY sum(x), 1;
-- error
SELECT k, id FROM t GROUP BY k;
-- error
SELECT k, (SELECT id) FROM t GROUP BY k;
-- error
SELECT k FROM t WHERE sum(id) > 1 GROUP BY k;
-- error
SELECT sum(id) FROM t GROUP BY 1;
SELECT 1 FROM t HAVING true;
SELECT 1 FROM t ORDER BY count(*);
SELECT 1, count(*) FROM nothing GROUP BY ALL;
SELECT 1, count(*) FROM nothing GROUP BY 1;
SELECT k + 1 AS x, x + 1 AS y, 'c', count(*), rank() OVER (ORDER BY count(*)) FROM t GROUP BY ALL;
-- error
SELECT k, k + sum(id) FROM t GROUP BY ALL;
SELECT (SELECT max(v) FROM u WHERE u.k = t.k) AS m, count(*) FROM t GROUP BY 1;
SELECT (SELECT max(v) FROM u WHERE u.k = t.k) AS m, count(*) FROM t GROUP BY (SELECT max(v) FROM u WHERE u.k = t.k);
SELECT k, (SELECT max(v) FROM u WHERE u.k = t.k), sum((SELECT count(*) FROM u WHERE u.id = t.id)) FROM t GROUP BY k;
SELECT (SELECT sum(t.k)) FROM t;
SELECT k FROM t GROUP BY k HAVING EXISTS (SELECT 1 FROM u WHERE u.id > sum(t.id));
SELECT k, count(*) IN (SELECT k FROM u) FROM t GROUP BY k;
SELECT k, s, sum(id), grouping(k), grouping_id(k, s) FROM t GROUP BY ROLLUP (k, s);
SELECT k, s, count(DISTINCT id) FROM t GROUP BY CUBE (k, s) HAVING grouping(s) = 1 OR k = 1;
SELECT k, s, count(*) FROM t GROUP BY GROUPING SETS (k, (k, s), ROLLUP (s), ());
SELECT 'all' AS label, k, sum(k) FROM t GROUP BY ROLLUP (label), ROLLUP ((k, s));
SELECT k, count(*) FROM nothing GROUP BY ROLLUP (k);
SELECT k, grouping(k) FROM t GROUP BY (k, s);
SELECT 1 FROM t GROUP BY ();
-- error
SELECT grouping(id) FROM t GROUP BY k;

-- Windows.
SELECT id, sum(id) OVER (w ROWS 1 PRECEDING), sum(id) OVER w2, sum(id) OVER (w PARTITION BY k) FROM t WINDOW w AS (ORDER BY id), w2 AS (w);
SELECT id, sum(id) OVER w, sum(id) OVER (b ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) FROM t
WINDOW w AS (ORDER BY k RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE TIES), b AS (ORDER BY id);
SELECT id, count(*) OVER (ORDER BY k GROUPS 1 PRECEDING EXCLUDE GROUP), count(*) OVER (ORDER BY k GROUPS 1 PRECEDING) FROM t;
-- error
SELECT sum(id) OVER (w ORDER BY k) FROM t WINDOW w AS (ORDER BY id);
-- error
SELECT sum(id) OVER (w) FROM t WINDOW w AS (ORDER BY id ROWS 1 PRECEDING);
SELECT id, last(s IGNORE NULLS) OVER (ORDER BY id), first(s) OVER (ORDER BY id DESC), lag(k, 1, 0) OVER (ORDER BY id) FROM t;
SELECT id, row_number() OVER (PARTITION BY k ORDER BY id DESC) AS n FROM t QUALIFY n = 1;
SELECT row_number() OVER (ORDER BY id DESC) AS k FROM t QUALIFY k = 2;
SELECT k, sum(id) AS z, sum(z) OVER (ORDER BY k) FROM t GROUP BY k QUALIFY rank() OVER (ORDER BY z DESC) < 3;
-- error
SELECT id FROM t QUALIFY id = 1;
-- error
SELECT id FROM t WHERE row_number() OVER () = 1;

-- Joins.
SELECT * FROM t JOIN u USING (k);
SELECT * FROM t RIGHT JOIN u USING (k, id);
SELECT k, t.*, u.* FROM t FULL JOIN u USING (k);
SELECT * FROM t NATURAL LEFT JOIN u;
-- error
SELECT * FROM t NATURAL JOIN (SELECT 1 AS z);
SELECT * FROM t FULL JOIN u USING (k) FULL JOIN (SELECT 4::BIGINT AS k UNION ALL SELECT 77) USING (k);
SELECT * FROM t FULL JOIN u USING (k) RIGHT JOIN (SELECT 4 AS k UNION ALL SELECT 77) USING (k);
SELECT * FROM t RIGHT JOIN u USING (k) LEFT JOIN (SELECT 4 AS k, 1 AS z) USING (k);
SELECT k, count(*) FROM t FULL JOIN u USING (k) GROUP BY k;
SELECT k FROM t JOIN u USING (k), (SELECT 7 AS k);
-- error
SELECT * FROM t CROSS JOIN u JOIN (SELECT 2 AS k) USING (k);
SELECT x.k, x.v FROM (t JOIN u USING (k)) x;
SELECT * FROM t LEFT JOIN (u JOIN t AS t2 ON u.id = t2.id) ON t.k = u.k;
SELECT * FROM t, u JOIN t AS t2 ON t.id = t2.id AND u.k = t2.k;
SELECT * FROM t SEMI JOIN u USING (k);
SELECT * FROM t ANTI JOIN u ON t.k = u.k;
-- error
SELECT u.k FROM t SEMI JOIN u USING (k);
-- error
SELECT * FROM t JOIN u;
SELECT t.id, z FROM t LEFT JOIN (SELECT t.k AS z) ON z > 1;
-- error
SELECT * FROM t RIGHT JOIN LATERAL (SELECT t.k) x ON true;
SELECT * FROM t JOIN u ON t.k = u.k AND u.id = (SELECT max(id) FROM u AS w WHERE w.k = t.k);
SELECT * FROM t LEFT JOIN u ON u.id = (SELECT max(id) FROM u AS w WHERE w.k = t.k);
SELECT * FROM t FULL JOIN u ON t.k = u.k AND u.id IN (SELECT k FROM t);
SELECT t.id, u.id FROM t ASOF JOIN u ON t.k >= u.id;
SELECT t.id, u.* FROM t ASOF LEFT JOIN u ON t.k = u.k AND t.id > u.id;
SELECT t.id, u.v FROM t ASOF LEFT JOIN u ON u.id >= t.k + 1;
SELECT t.id, u.id FROM t ASOF JOIN u ON t.id < u.id AND t.k IS NOT DISTINCT FROM u.k;
SELECT * FROM t ASOF JOIN u USING (k, id);
SELECT * FROM t ASOF ANTI JOIN u ON t.k > u.id;
-- error
SELECT * FROM t ASOF JOIN u ON t.k = u.k;
SELECT * FROM t ASOF LEFT JOIN u ON t.id >= u.id AND u.v = 30;
SELECT * FROM t ASOF LEFT JOIN u ON t.id >= u.id AND t.k <> u.k AND t.id > 2;
SELECT * FROM t ASOF JOIN u ON t.id < u.id AND u.id - t.id > 1;
SELECT count(*), sum(p.id) FROM many m ASOF JOIN (SELECT * FROM many WHERE v = 3) p ON m.k = p.k AND m.id >= p.id;

-- Set operations.
SELECT k FROM t UNION SELECT v FROM u ORDER BY v DESC;
SELECT k + 1 FROM t UNION SELECT v FROM u ORDER BY k + 1;
SELECT k FROM t UNION SELECT v FROM u ORDER BY -k;
SELECT 1 UNION ALL SELECT 1.5 UNION ALL SELECT 'a';
SELECT 1 UNION SELECT 1.5 UNION ALL SELECT 'a';
SELECT 1 UNION ALL SELECT 1.5 UNION SELECT 'a';
SELECT 1 UNION SELECT 1.5 UNION SELECT 'a';
SELECT 'a' UNION ALL (SELECT 1 UNION ALL SELECT 1.5);
(SELECT 1 UNION ALL SELECT 1.5) UNION ALL SELECT 'a';
SELECT NULL UNION SELECT NULL;
-- error
SELECT 1 UNION SELECT 1, 2;
SELECT k FROM t INTERSECT SELECT k FROM u;
SELECT k FROM t INTERSECT ALL SELECT k::DOUBLE FROM u;
SELECT k, s FROM t EXCEPT ALL SELECT 3, 'c';
SELECT k FROM t EXCEPT SELECT k FROM u UNION ALL SELECT 1 INTERSECT SELECT 2;
SELECT * FROM t UNION ALL BY NAME SELECT * FROM u ORDER BY v, id, s;
SELECT 1 a UNION BY NAME SELECT 2 b, 1 "A" UNION BY NAME SELECT 1 a;
(SELECT id FROM t ORDER BY id LIMIT 1) UNION ALL (SELECT id FROM t ORDER BY id DESC LIMIT 1);

-- CTEs.
WITH c AS (SELECT nope) SELECT 1;
WITH c(x, y) AS (SELECT 1) SELECT x FROM c;
WITH t AS (SELECT k + 1 AS k FROM t), d AS NOT MATERIALIZED (SELECT * FROM t) SELECT * FROM d, main.t WHERE id = 1;
-- error
WITH c AS (SELECT * FROM d), d AS (SELECT 1) SELECT * FROM c;
-- error
WITH c AS (SELECT 1), c AS (SELECT 2) SELECT * FROM c;
WITH c AS (SELECT 1 AS x) SELECT (WITH c AS (SELECT x + 1 AS x FROM c) SELECT x FROM c), x FROM c;
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1.5 FROM c WHERE n < 3) SELECT * FROM c;
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT 2.5) SELECT * FROM c;
WITH RECURSIVE c(n) AS (VALUES (1) UNION SELECT 5 UNION SELECT (n + 1) % 4 FROM c) SELECT * FROM c;
-- error
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 3 ORDER BY 1) SELECT * FROM c;

-- Subqueries.
-- error
SELECT 1 IN (SELECT '1');
SELECT '1' IN (SELECT 1), 2 > ALL (SELECT k FROM u), 2 = SOME (SELECT k FROM u), 0 < ALL (SELECT k FROM nothing), 1 IN (VALUES (1));
-- error
SELECT (SELECT 1, 2);
SELECT ARRAY(SELECT id FROM t ORDER BY id DESC), ARRAY(SELECT k FROM nothing);
SELECT id, ARRAY(SELECT u.id FROM u WHERE u.k = t.k ORDER BY u.id DESC) FROM t;
SELECT ((SELECT 1) UNION (SELECT 1)), EXISTS ((SELECT 1) EXCEPT (SELECT 1)), ((SELECT 1) + 1), (VALUES (1));

-- Volatile values.
SELECT count(*) > 12000 FROM many WHERE random() BETWEEN 0.25 AND 0.75 HAVING count(*) < 16000;
SELECT sum(random()) = sum(random()), bool_and(x = y) FROM (SELECT random() AS x, random() AS y FROM t);
SELECT random() < 2, count(*) FROM t GROUP BY random() < 2;
SELECT bool_and(b >= before) FROM (SELECT b, lag(b) OVER () AS before FROM (SELECT random() AS a, random() AS b FROM range(100) ORDER BY 2));

-- Clauses together.
SELECT count(*) / (SELECT count(*) FROM u) AS share, k FROM t GROUP BY ALL;
SELECT k, count(*) FROM t GROUP BY k HAVING count(*) = (SELECT max(c) FROM (SELECT count(*) c FROM t GROUP BY k));
SELECT CASE WHEN k IN (SELECT k FROM u) THEN 'in' ELSE 'out' END AS c, count(*) FROM t GROUP BY c;
SELECT CASE WHEN k IN (SELECT k FROM u) THEN 'in' ELSE 'out' END AS c, count(*) FROM t GROUP BY ALL;
SELECT count(*) FILTER (WHERE k IN (SELECT k FROM u)), sum(CASE WHEN EXISTS (SELECT 1 FROM u WHERE u.k = t.k) THEN 1 END) FROM t;
SELECT id + 1 AS k2, (SELECT count(*) FROM u WHERE u.k = k2) FROM t;
SELECT id + 1 AS k2 FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.k = k2);
SELECT id, (SELECT max(v + t.id) FROM u) FROM t;
SELECT k, (SELECT max(t.id) + count(*) FROM u) FROM t GROUP BY k;
SELECT * FROM t, LATERAL (SELECT t.id * 2 AS d) a, LATERAL (SELECT d + 1 AS e) b LEFT JOIN u ON u.id = e;
SELECT * FROM t, u LEFT JOIN nothing n ON n.id = t.id;
SELECT * FROM t ANTI JOIN u ON t.k = u.k AND u.v = (SELECT max(v) FROM u w WHERE w.id = t.id AND w.k = u.k);
-- error
SELECT * FROM t SEMI JOIN LATERAL (SELECT * FROM u WHERE u.k = t.k) x ON x.v > 10;
SELECT * FROM t RIGHT JOIN u ON t.id = (SELECT min(id) FROM t w WHERE w.k = u.k);
SELECT * FROM t NATURAL FULL JOIN u;
SELECT * FROM (SELECT 5 AS z, 1 AS "K") a FULL JOIN u USING (k);
-- error
SELECT * FROM t JOIN u USING (id) JOIN (SELECT 1 AS k) USING (k);
SELECT * FROM t a JOIN t b USING (id) ASOF LEFT JOIN u USING (id);
SELECT * FROM t ASOF JOIN u ON t.id >= u.id ASOF LEFT JOIN (SELECT 3.5 AS x) z ON u.id < z.x;
SELECT id, (SELECT max(a.id) FROM u a ASOF JOIN u b ON a.id > b.id AND a.k = b.k WHERE a.k = t.k) FROM t;
SELECT [k] FROM t EXCEPT SELECT [k] FROM u;
SELECT k FROM t EXCEPT SELECT s FROM t;
SELECT k FROM many EXCEPT ALL SELECT v FROM many;
SELECT sum(k) AS k FROM t ORDER BY k;
SELECT sum(k) AS k, sum(k) + 1 FROM t HAVING k > 1 ORDER BY sum(k);
SELECT max(id) AS m, m - min(id) AS spread FROM t GROUP BY k HAVING spread > 0 ORDER BY spread * m;
SELECT lag(id) OVER (ORDER BY id) AS p, id - p AS d FROM t QUALIFY d = 1;
-- error
SELECT lag(id) OVER (ORDER BY id) AS p, lag(p) OVER (ORDER BY id) FROM t;
SELECT id % 2 AS par, rank() OVER (PARTITION BY par ORDER BY id) FROM t;
-- error
SELECT k, sum(id) AS id FROM t GROUP BY k QUALIFY id > 3 AND row_number() OVER () > 0;
-- error
SELECT t.id AS id, count(*) FROM t JOIN u USING (k) GROUP BY t.id HAVING id > 1;
SELECT DISTINCT unnest([k, id]) FROM t;
-- error
SELECT sum(unnest([1, 2]));
SELECT CASE WHEN id > 3 THEN unnest([1, 2]) END FROM t;
-- error
SELECT * FROM u NATURAL FULL JOIN u;
