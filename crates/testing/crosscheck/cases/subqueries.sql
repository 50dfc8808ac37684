-- Scalar subqueries.
SELECT id, (SELECT max(v) FROM u) FROM t;
SELECT id, (SELECT v FROM u WHERE id = 99) FROM t;
-- error
SELECT id, (SELECT v FROM u) FROM t;
SELECT id, (SELECT v FROM u WHERE u.id = t.id) FROM t;
-- error
SELECT id, (SELECT v FROM u WHERE u.k = t.k) FROM t;
SELECT id, (SELECT v FROM u WHERE u.k = t.k + 1) FROM t WHERE k > 2;
SELECT id, (SELECT v FROM u WHERE u.k = t.k * 1 AND v < 20) FROM t;
SELECT id, (SELECT coalesce(v, -1) FROM u WHERE u.id = t.id) FROM t;
SELECT id, (SELECT 7 FROM u WHERE u.id = t.id) FROM t;
SELECT id, (SELECT t.k), (SELECT t.k + 1 WHERE t.id > 3), (SELECT (SELECT t.s)) FROM t;
SELECT id, (SELECT t.k FROM u WHERE u.id = t.id + 2) FROM t;
SELECT id, (SELECT DISTINCT v FROM u WHERE u.k = t.k AND v IS NOT NULL) FROM t;
SELECT id, (SELECT v FROM u WHERE u.id = t.id::BIGINT) FROM t;
SELECT id, (SELECT k FROM nothing n WHERE n.id = t.id) FROM t;
SELECT id, (SELECT count(*) FROM t WHERE t.k = n.k) FROM nothing n;
SELECT n, (SELECT sum(x::INTEGER) FROM (VALUES (1, '5'), (3, 'x')) v(k, x) WHERE k <= n) FROM (VALUES (1), (2)) o(n);
SELECT count(DISTINCT r) FROM (SELECT (SELECT random() + k) AS r FROM t WHERE k = 1);
SELECT count(DISTINCT r) FROM (SELECT (SELECT sum(random()) FROM u WHERE u.k = t.k) AS r FROM t WHERE k = 1);
SELECT count(DISTINCT r) FROM (SELECT (SELECT random()) AS r FROM t);

-- Aggregates, and keys without rows.
SELECT id, (SELECT count(*) FROM u WHERE u.k = t.k), (SELECT sum(v) FROM u WHERE u.k = t.k) FROM t;
SELECT id FROM t WHERE (SELECT count(v) FROM u WHERE u.k = t.k) = 0;
SELECT id, (SELECT coalesce(sum(v), 0) + count(*) + t.id FROM u WHERE u.k = t.k) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE u.k = t.k GROUP BY u.k) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE u.k = t.k HAVING count(*) < 2) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE u.k IS NOT DISTINCT FROM t.k) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE u.k < t.k OR t.k IS NULL) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE u.k = t.k AND u.id <> t.id) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE u.k = t.k AND u.id = t.k) FROM t;
SELECT id, (SELECT count(DISTINCT v) FILTER (u.id > t.id) FROM u) FROM t;
SELECT id, (SELECT sum(v * t.id) FROM u) FROM t;
SELECT id, (SELECT max(c) FROM (SELECT count(*) AS c FROM u WHERE u.id >= t.id GROUP BY k)) FROM t;
SELECT id, (SELECT count(*) FROM (SELECT count(*) FROM u WHERE u.k = t.k)) FROM t;
SELECT id, (SELECT string_agg(v::VARCHAR, ',' ORDER BY u.id DESC) FROM u WHERE u.k >= t.k) FROM t;
SELECT id, (SELECT list(id) FROM (SELECT id FROM u WHERE u.k >= t.k ORDER BY id DESC)) FROM t;
SELECT id, (SELECT list(id) FROM (FROM u ORDER BY id DESC LIMIT 5) u WHERE u.k = t.k) FROM t;
SELECT k, count(*), (SELECT sum(v) FROM u WHERE u.k = t.k) FROM t GROUP BY k;
SELECT k FROM t GROUP BY k HAVING count(*) > (SELECT count(v) FROM u WHERE u.k = t.k);
SELECT sum((SELECT count(*) FROM u WHERE u.k = t.k)) FROM t;
SELECT id FROM t ORDER BY (SELECT max(v) FROM u WHERE u.k = t.k), id;
SELECT id, (SELECT count(*) FROM edges b WHERE b.f64 = a.f64) FROM edges a;
SELECT id, (SELECT count(*) FROM edges b WHERE b.f32 <= a.f32) FROM edges a;
SELECT count(*) FROM many a WHERE price > (SELECT avg(price) FROM many b WHERE b.k = a.k);
SELECT id, (SELECT sum(v) FROM many b WHERE b.k = a.k AND b.id <= a.id) FROM many a WHERE id % 1000 = 0;

-- ORDER BY, LIMIT and windows.
SELECT id, (SELECT v FROM u WHERE u.k = t.k ORDER BY u.id DESC LIMIT 1) FROM t;
SELECT id, (SELECT v FROM u WHERE u.id <= t.id ORDER BY v DESC NULLS FIRST LIMIT 1 OFFSET 1) FROM t;
SELECT id, (SELECT u.id FROM u ORDER BY abs(u.k - t.k), u.id LIMIT 1) FROM t;
SELECT id, (SELECT v FROM u WHERE u.k = t.k LIMIT 0) FROM t;
SELECT id, (SELECT sum(id) FROM (SELECT id FROM u WHERE u.k >= t.k ORDER BY id OFFSET 2)) FROM t;
SELECT id, (SELECT id FROM (SELECT id FROM u WHERE u.k >= t.k ORDER BY id DESC LIMIT 3) ORDER BY id LIMIT 1) FROM t;
SELECT id, (SELECT max(r) FROM (SELECT rank() OVER (ORDER BY v) AS r FROM u WHERE u.k <= t.k)) FROM t;
SELECT id, (SELECT u.id FROM u WHERE u.k = t.k QUALIFY row_number() OVER (ORDER BY u.id DESC) = 1) FROM t;
SELECT id, (SELECT max(c) FROM (SELECT k, count(*) OVER () AS c FROM u) w WHERE w.k = t.k) FROM t;
SELECT k, (SELECT s FROM many b WHERE b.k = t.k ORDER BY id DESC LIMIT 1) FROM t;

-- EXISTS.
SELECT id FROM t WHERE EXISTS (FROM u WHERE u.k = t.k);
SELECT id FROM t WHERE NOT EXISTS (FROM u WHERE u.k = t.k AND u.id <> t.id);
SELECT id FROM t WHERE NOT EXISTS (FROM u WHERE t.k > 2);
SELECT id, EXISTS (FROM nothing), EXISTS (FROM u), EXISTS (FROM u LIMIT 0) FROM t;
SELECT id FROM t WHERE EXISTS (FROM u WHERE u.k = t.k) OR s = 'c';
SELECT id FROM t WHERE EXISTS (SELECT count(*) FROM u WHERE u.k = t.k);
SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.k = t.k GROUP BY v HAVING count(*) > 1);
SELECT id FROM t WHERE EXISTS (FROM u WHERE u.k = t.k LIMIT 1 OFFSET 1);
SELECT id FROM t WHERE EXISTS (SELECT s::INTEGER FROM t b WHERE b.id = t.k);
SELECT id FROM (SELECT id, EXISTS (FROM u WHERE u.k = t.k) AS hit FROM t) WHERE hit;
SELECT id, hit FROM (SELECT id, k IN (SELECT k FROM u) AS hit FROM t) WHERE hit;

-- IN, ANY and ALL.
SELECT id, k IN (SELECT k FROM u), k NOT IN (SELECT id FROM u), k IN (SELECT k FROM nothing) FROM t;
SELECT id FROM t WHERE k NOT IN (SELECT k FROM u);
SELECT id FROM t WHERE k NOT IN (SELECT k FROM u WHERE k IS NOT NULL);
SELECT id FROM t WHERE k NOT IN (SELECT k FROM nothing);
SELECT id FROM t WHERE id NOT IN (SELECT id FROM u);
SELECT id FROM t WHERE id NOT IN (SELECT u.id FROM t LEFT JOIN u USING (k));
SELECT id FROM t WHERE 30 NOT IN (SELECT v FROM u WHERE u.k = t.k);
SELECT id, k * 15 IN (SELECT v FROM u WHERE u.id >= t.id) FROM t;
SELECT id, k IN (SELECT count(v) FROM u WHERE u.k = t.k) FROM t;
SELECT id, k NOT IN (SELECT max(k) FROM u WHERE u.id > t.id GROUP BY v) FROM t;
SELECT id FROM t WHERE (k IN (SELECT k FROM u)) IS NULL;
SELECT id FROM t WHERE NOT (k IN (SELECT k FROM u WHERE v < 40) OR s = 'c');
SELECT id FROM t WHERE k IN (SELECT k FROM u) OR s = 'c';
SELECT id, NULL IN (SELECT k FROM u WHERE u.id > t.id) FROM t;
SELECT id, (id, k) IN (SELECT id, k FROM u), (k, id * 10) NOT IN (SELECT k, v FROM u) FROM t;
SELECT id FROM t WHERE (id, k) NOT IN (SELECT id, k FROM u);
SELECT id, k > ANY (SELECT k FROM u), k >= ALL (SELECT k FROM u), k < ALL (SELECT k FROM nothing) FROM t;
SELECT id, k = ALL (SELECT k FROM u WHERE u.id = t.id), k <> ANY (SELECT k FROM u WHERE u.id <= t.id) FROM t;
SELECT id FROM t WHERE id * 10 > ALL (SELECT v FROM u WHERE u.k = t.k);
SELECT id FROM t WHERE s <= ANY (SELECT s FROM t b WHERE b.id < t.id);
SELECT id, f64 IN (SELECT -f64 FROM edges), f64 >= ALL (SELECT f64 FROM edges WHERE id <> 6) FROM edges;
SELECT count(*) FROM many WHERE id NOT IN (SELECT id * 2 FROM many WHERE v > 3);
SELECT count(*) FROM many a WHERE id % 20 NOT IN (SELECT v FROM many b WHERE b.id // 5 = a.id // 5);
SELECT count(*) FROM many WHERE (k, v) NOT IN (SELECT k, v // 10 FROM u);

-- Several levels.
SELECT id FROM t WHERE EXISTS (FROM u WHERE u.k = t.k AND EXISTS (FROM u w WHERE w.v = u.v AND w.id > t.id));
SELECT id FROM t WHERE NOT EXISTS (FROM u WHERE NOT EXISTS (FROM u w WHERE w.id = u.id AND w.id <= t.id));
SELECT id, (SELECT sum((SELECT count(*) FROM u w WHERE w.k = t.k AND w.id < u.id)) FROM u) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE u.id > t.k AND v > (SELECT min(v) FROM u w WHERE w.id < u.id)) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE k NOT IN (SELECT k FROM u w WHERE w.id > t.id)) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE t.k IN (SELECT k FROM u w WHERE w.id > u.id)) FROM t;

-- Joins, set operations and CTEs inside.
SELECT id, (SELECT count(*) FROM u a JOIN u b ON a.v = b.v AND b.k = t.k WHERE a.id >= t.id) FROM t;
SELECT id, (SELECT count(b.id) || '/' || count(*) FROM u a LEFT JOIN u b ON a.v = b.v AND b.k = t.k) FROM t;
SELECT id, (SELECT count(*) FROM u a LEFT JOIN (FROM u WHERE k = t.k) b USING (id) WHERE b.id IS NULL) FROM t;
SELECT id, (SELECT count(*) FROM (FROM u WHERE k = t.k) a FULL JOIN (FROM u WHERE id > t.id) b USING (id)) FROM t;
SELECT id, (SELECT sum(x) FROM (SELECT v AS x FROM u WHERE u.k = t.k UNION ALL SELECT 1 UNION ALL SELECT t.id)) FROM t;
SELECT id, (SELECT count(*) FROM (SELECT k FROM u WHERE u.id > t.id UNION SELECT t.k)) FROM t;
SELECT id, (SELECT count(*) FROM (SELECT k FROM u EXCEPT ALL SELECT k FROM u WHERE u.id > t.id)) FROM t;
SELECT id, (SELECT count(*) FROM (SELECT k FROM u INTERSECT SELECT t.k)) FROM t;
SELECT id, (SELECT max(x) FROM (VALUES (t.id), (t.k), (4)) v(x)) FROM t;
SELECT id, (WITH c AS (FROM u WHERE u.k = t.k) SELECT count(*) FROM c a, c b) FROM t;
SELECT id, (WITH c AS (SELECT random() + t.id AS r) SELECT a.r = b.r FROM c a, c b) FROM t;
SELECT id, (WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < t.k) SELECT sum(n) FROM r) FROM t;
SELECT id, (WITH RECURSIVE r(n) AS (SELECT t.id UNION SELECT u.k FROM r JOIN u ON u.id = n) SELECT count(*) FROM r) FROM t;
WITH RECURSIVE r(n, c) AS (SELECT 1, 0::BIGINT UNION ALL SELECT n + 1, (SELECT count(*) FROM u WHERE u.k < n) FROM r WHERE n < 5) FROM r;
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n NOT IN (SELECT max(k) FROM u GROUP BY v HAVING v > 40)) FROM r;

-- LATERAL.
SELECT t.id, l.* FROM t, LATERAL (SELECT v FROM u WHERE u.k = t.k) l;
SELECT t.id, l.* FROM t, LATERAL (SELECT t.k + 1 AS a) l, LATERAL (SELECT a * 2 AS b) m WHERE b > 4;
SELECT t.id, l.* FROM t LEFT JOIN LATERAL (SELECT 1 AS one, t.id AS own, v FROM u WHERE u.k = t.k) l ON v > 10;
SELECT t.id, l.* FROM t LEFT JOIN LATERAL (SELECT u.id FROM u WHERE u.k >= t.k ORDER BY u.id DESC LIMIT 2) l ON true;
SELECT t.id, l.* FROM t LEFT JOIN LATERAL (SELECT count(*) AS c, max(v) FROM u WHERE u.k = t.k) l ON true;
SELECT t.id, l.* FROM t LEFT JOIN LATERAL (SELECT count(*) AS c FROM u WHERE u.k = t.k) l ON c = 0;
SELECT t.id, l.* FROM t, LATERAL (SELECT v, count(*) FROM u WHERE u.k = t.k GROUP BY v) l;
SELECT t.id, l.* FROM t, LATERAL (VALUES ('id', t.id), ('k', t.k)) l(name, x);
SELECT id, x FROM t, unnest([id, k]) l(x);
SELECT id, x FROM t LEFT JOIN LATERAL unnest(CASE WHEN k > 1 THEN [id, k] END) l(x) ON true;
SELECT id, (SELECT list(x * 2) FROM unnest([id, k, 0]) l(x)) FROM t;
SELECT t.id, u.id FROM t JOIN u ON u.id = (SELECT max(id) FROM u w WHERE w.k = t.k);
