-- CTEs.
WITH c AS (SELECT k, sum(v) AS total FROM many GROUP BY k) SELECT a.k, b.k FROM c a JOIN c b ON a.total = b.total + 1;
WITH c AS (SELECT k, sum(v) AS total FROM many GROUP BY k) SELECT k FROM c WHERE total = (SELECT max(total) FROM c);
WITH c AS (SELECT k, count(*) AS n FROM many GROUP BY k) FROM c WHERE k = 1 UNION ALL FROM c WHERE k = 2 UNION ALL FROM c WHERE n < 0;
WITH c AS (SELECT DISTINCT id, s FROM many) SELECT count(*) FROM (FROM c LIMIT 3) UNION ALL SELECT count(s) FROM c;
WITH c AS (SELECT id, row_number() OVER (ORDER BY id DESC) AS r FROM many) SELECT sum(a.id - b.id) FROM c a LEFT JOIN c b ON a.r + 1 = b.r;
WITH a AS (SELECT k, count(*) AS n FROM u GROUP BY k), b AS (SELECT x.k, x.n + y.n AS n FROM a x, a y) SELECT count(*), sum(b.n * c.n) FROM b, b c, a;
WITH c AS MATERIALIZED (SELECT id, id AS again, k FROM t) SELECT a.again, b.k FROM c a JOIN c b ON a.id = b.again;
WITH c AS NOT MATERIALIZED (SELECT k, count(*) AS n FROM u GROUP BY k) FROM c a JOIN c b USING (n);
WITH c AS MATERIALIZED (SELECT s::INTEGER FROM t) SELECT 1;
WITH c AS (SELECT id FROM many ORDER BY id DESC LIMIT 5) (FROM c LIMIT 2) UNION ALL (FROM c OFFSET 3);
WITH c AS (SELECT max(k) AS top FROM u) SELECT id, (SELECT top FROM c WHERE top > t.k), (SELECT top FROM c) FROM t;
WITH c AS (SELECT k FROM u) SELECT (SELECT max(k) FROM c), (SELECT max(k) FROM c), (WITH c AS (SELECT k FROM t) SELECT max(k) FROM c);

-- Volatile functions.
WITH c AS (SELECT id, random() AS r FROM t) SELECT count(*) FROM c a JOIN c b USING (id, r);
WITH c AS NOT MATERIALIZED (SELECT random() AS r) SELECT a.r = b.r FROM c a, c b;
WITH c AS (SELECT random() AS r) SELECT count(DISTINCT (SELECT r + 0 * id FROM c)) FROM t;
SELECT (SELECT sum(random()) FROM t) = (SELECT sum(random()) FROM t);

-- Subqueries that are the same, and some that only look it.
SELECT (SELECT sum(v) FROM u), (SELECT sum(x.v) FROM u x), (SELECT sum(k) FROM u), (SELECT sum(DISTINCT v) FROM u);
SELECT (SELECT sum(v * 2) FROM u), (SELECT sum(v * 2.0) FROM u), (SELECT sum(v * 2.00) FROM u), (SELECT sum(v * 2e0) FROM u);
SELECT (SELECT id FROM u ORDER BY v, id LIMIT 1), (SELECT id FROM u ORDER BY v DESC, id LIMIT 1), (SELECT id FROM u ORDER BY v NULLS FIRST, id LIMIT 1), (SELECT id FROM u ORDER BY v, id LIMIT 1 OFFSET 1);
SELECT (SELECT count(*) FROM t JOIN u USING (k)), (SELECT count(*) FROM t LEFT JOIN u USING (k)), (SELECT count(*) FROM t), (SELECT count(*) FROM u);
SELECT (SELECT sum(a.id) FROM u a JOIN u b ON a.id = b.k), (SELECT sum(b.id) FROM u a JOIN u b ON a.id = b.k);
SELECT (SELECT count(*) FROM range(3)), (SELECT count(*) FROM range(4)), (SELECT count(*) FROM range(3));
FROM (SELECT k, max(v) AS m FROM u GROUP BY k) a JOIN (SELECT k, max(v) AS m FROM u GROUP BY k) b ON a.k < b.k;
SELECT a.id, (SELECT sum(v) FROM u WHERE k = a.k), (SELECT sum(v) FROM u WHERE k = b.k) FROM t a JOIN t b ON a.id = b.id + 2;
SELECT (WITH c AS (SELECT DISTINCT k FROM u) SELECT count(*) FROM c, c d), (WITH c AS (SELECT DISTINCT k FROM u) SELECT count(*) FROM c, c d);

-- Recursion.
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT a.n, b.n FROM r a JOIN r b ON a.n = b.n * 2;
WITH RECURSIVE e AS (SELECT DISTINCT id, k FROM u), r(n) AS (SELECT 5 UNION SELECT k FROM e JOIN r ON id = n) FROM r;
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT a.m + b.m FROM (SELECT max(n) AS m FROM r) a, (SELECT max(n) AS m FROM r) b WHERE a.m < 20) FROM r;
