-- What is written as a constant key is that key, outside WHERE and aggregates.
SELECT 100 AS x, x + 100::TINYINT, 100 + 1::TINYINT, max(100 + 1::TINYINT), max(x + 1::TINYINT) FROM t GROUP BY x;
SELECT 1 AS x, 1 AS y, x + 1, sum(1), (SELECT x), (SELECT 1) FROM t WHERE k = 1 GROUP BY ROLLUP (1);
SELECT 'a' AS x, x || 'b', 'a' || 'b', count(*) FROM t GROUP BY ROLLUP ('a') HAVING 'a' IS NULL;
SELECT 1 + 1 AS x, (1 + 1) * 2, 2 FROM t GROUP BY CUBE (x, k);
SELECT 'month' AS unit, date_trunc('month', day), 2 AS digits, round(d18, 2), count(*) FROM edges GROUP BY 1, 2, 3, 4;
SELECT 0 AS z, 'all' AS s, coalesce(sum(k), 0) FROM t GROUP BY 1, 2 ORDER BY 1;
SELECT 0 AS z, count(*) FROM nothing GROUP BY 1;
-- error
SELECT '2' AS x, x > 1 FROM t GROUP BY x;

-- A volatile CTE that only a recursion's step reads is drawn anew in each round.
WITH RECURSIVE v AS (SELECT random() r), c(n, r) AS (SELECT 0, 2::DOUBLE UNION ALL SELECT n + 1, v.r FROM c, v WHERE n < 3) SELECT count(DISTINCT r) FROM c;
WITH RECURSIVE v AS MATERIALIZED (SELECT random() r), c(n, r) AS (SELECT 0, 2::DOUBLE UNION ALL SELECT n + 1, v.r FROM c, v WHERE n < 3) SELECT count(DISTINCT r) FROM c;
WITH RECURSIVE v AS (SELECT random() r), c(n, r) AS (SELECT 0, r FROM v UNION ALL SELECT n + 1, v.r FROM c, v WHERE n < 3) SELECT count(DISTINCT r) FROM c;

-- In a list that is picked from several, -0.0 becomes 0.0.
SELECT greatest([f64], [-1]), least([f64], [1]), greatest([f64]), greatest(f64, -1), list_sort([f64]), list_max([f64]), list_max([[f64]]) FROM edges WHERE id = 3;
SELECT min(l), first(l), any_value(l), arg_min(l, 1), mode(l), median(l), list(l), min(l, 1), arg_max(l, 1, 1) FROM (SELECT [f64] AS l FROM edges WHERE id = 3);
SELECT min(l) OVER (), first(l) OVER (), lag(l, 0) OVER (), (SELECT l) FROM (SELECT [f64] AS l FROM edges WHERE id = 3);

SELECT round(x, -3), round(x, -4), round_even(x, -4), trunc(x, -4) FROM (VALUES (999::DECIMAL(3, 0))) v(x);
SELECT * RENAME (id AS a, id AS b) FROM t;

-- Keywords are not names.
SELECT 1 AS array, 2 AS export_state, 3 AS 'a b', t.verbose, [1]::BINARY[] IS NULL AS x FROM (SELECT 1 AS verbose) AS 't' WHERE false;
-- refused
SELECT sum(id) EXPORT_STATE FROM t;
-- refused
SELECT '[a]'::VARCHAR ARRAY;
-- refused
SELECT "date" '2024-01-01' FROM (SELECT 1 AS date);
-- refused
SELECT (id,) FROM t;
SELECT id FROM t WHERE (id,) = (1,) OR id IN (2,);
-- error
SELECT 1 export_state;
-- error
SELECT 1 analyze;
-- error
SELECT id placing FROM t;
-- error
SELECT verbose FROM (SELECT 1 AS verbose);
-- error
FROM t at;
-- error
FROM t AS order;
-- error
FROM t x(select);
-- error
FROM t 'x';
-- error
WITH left AS (SELECT 1) SELECT 1;
-- error
SELECT 1 WINDOW order AS ();
-- error
SELECT abs(1) 'x';

-- Other statements that DuckDB rejects.
-- error
SELECT * EXCLUDE (s) RENAME (s AS x) FROM t;
-- error
SELECT * REPLACE (1 AS s) RENAME (s AS x) FROM t;
-- error
SELECT 1 FROM t GROUP BY CUBE (ROLLUP (k));
-- error
SELECT 1 FROM t GROUP BY (ROLLUP (k), s);
-- error
SELECT 1 FROM t GROUP BY ROLLUP ();
-- error
SELECT unnest([max(k)]) FROM t GROUP BY 1;
-- error
SELECT 1 FROM t GROUP BY unnest([row_number() OVER ()]);
-- error
FROM t, range(1, 5, id - 1);
-- error
FROM generate_series(TIMESTAMPTZ '2025-01-01', TIMESTAMPTZ '2025-02-01', INTERVAL 0 DAY);
FROM range(NULL, TIMESTAMP '2025-02-01', INTERVAL 0 DAY);
SELECT id, n FROM t, range(1, 5, id) r(n);
-- error
FROM (SELECT NULL AS x), unnest(x);

-- Operators that need parentheses between them.
SELECT (id = 1) = ANY ([true]), id IN (1) IN (true), id IN (1)::INT, id IS NULL = true, true = NOT id > 1 FROM t;
-- refused
SELECT true = id = ANY ([1]) FROM t;
-- refused
SELECT true BETWEEN false AND id < ALL ([1]) FROM t;
-- refused
SELECT id = ANY ([1]) || [2] FROM t;
-- error
SELECT s LIKE 'a' IN (true) FROM t;
-- error
SELECT id IS NULL BETWEEN false AND true FROM t;
-- error
SELECT id IN (1) || 'a' FROM t;
-- error
SELECT true IS DISTINCT FROM NOT false;
-- error
SELECT strftime(s, tz) FROM edges WHERE id = 2;
-- error
SELECT 1::DECIMAL('9');
-- error
FROM t asof;
