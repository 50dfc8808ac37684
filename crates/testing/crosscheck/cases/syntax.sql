-- Precedence.
SELECT -2^2, 2^3^2, -2**2, 2*3^2, 1+2||3, 1||2+3, 1|2&4, 1<<2+1, ~1+1, 7//2*2, 2^ -1, 1|2||3, 1||2|3, @ -1;
SELECT -(1), - -1, +1, -(-2147483648), -(2147483648), -9223372036854775808, -1.5, -k::INT, 2*-1, 2<-1, 4//-1 FROM t;
SELECT 1=1 IS NULL, 1 IS NULL IS NULL, NOT 1=2, NOT NULL IS NULL, 1 IS DISTINCT FROM 2 = true, 1 IS NULL = false;
SELECT 1 BETWEEN 0 AND 2 = true, true = 1 IN (1), 'a' LIKE 'a' = true, true = NOT false AND false, 1 IN (1) IN (true);
SELECT id FROM t WHERE k IS NOT DISTINCT FROM 1 AND id > 1 OR k IS DISTINCT FROM k;
SELECT id FROM t WHERE NOT k BETWEEN 1 AND 2 AND NOT s LIKE 'a' || '%';
-- error
SELECT 1 = 1 = true;
-- error
SELECT 2%-1;
SELECT s ~ 'a', s !~ 'b', s ~* 'A', s !~* 'A', s SIMILAR TO 'a|b', s NOT SIMILAR TO 'a', s NOT LIKE 'b', s ILIKE 'A' ESCAPE '\' FROM t;
SELECT s GLOB 'a*', s ~~~ 'a', s ^@ 'a', s ~~ 'a', s !~~ 'a', s ~~* 'A', s !~~* 'A', s NOT ILIKE 'A', s LIKE 'a$%' ESCAPE '$' FROM t;
SELECT k ISNULL, k NOTNULL, k NOT NULL, k > 1 IS TRUE, k > 1 IS NOT FALSE, k IS UNKNOWN, k IS NOT TRUE, k == 1 FROM t;
SELECT 1 IN [1, NULL], 2 IN [1, NULL], 'a' IN 'abc', 2 NOT IN [1], 1 = ANY([1, 2]), 3 = ANY([1, NULL]), 3 > ALL([1, 2]), 1 = ANY([]);
SELECT id FROM t WHERE k = ANY([id, id - 1]);

-- Literals, comments and types.
SELECT 1_000, 1_0.5_0, 1.e2, .5, 1e-3, x'41', E'a\nb', $$a'b$$, $q$a$q$, N'a', 'it''s', 'a\b';
SELECT 'a'
  'b';
-- error
SELECT 'a' 'b';
SELECT /*+ Leading(a b) */ 1 /* a /* nested */ comment */ + 1;
SELECT DATE '2020-01-01', TIMESTAMP '2020-01-01 10:00:00', TIMESTAMP WITH TIME ZONE '2020-01-01', TIME '10:00:00', DOUBLE PRECISION '1', HUGEINT '5';
SELECT 1::INT8, 1::INT128, 1::UINT8, 1::FLOAT(10), 1::FLOAT(30), 1::VARCHAR(3), 1::NUMERIC(5), 1::DEC, '1'::"varchar", 1::CHARACTER VARYING, [1]::TEXT[];
SELECT CAST('2020-01-01' AS TIMESTAMP WITHOUT TIME ZONE), CAST(1 AS DOUBLE PRECISION), TRY_CAST('x' AS INT), TRY(1 // 0), TRY('x'::INT);
-- error
SELECT 1::DECIMAL(39, 0);
-- error
SELECT TRY(random());
SELECT INTERVAL 1.5 DAY, INTERVAL '1.5' DAY, INTERVAL (1+1) HOUR, INTERVAL 1.5 SECOND, INTERVAL '2' YEARS, INTERVAL 1 QUARTER, INTERVAL '1 day 2 hours', INTERVAL 1 WEEK;
SELECT DATE '2020-01-01' + INTERVAL (k) DAY + INTERVAL '1' MONTH * 2 AS later FROM t;
SELECT TIMESTAMP '2020-01-01 10:00:00' AT TIME ZONE 'Asia/Tokyo' + INTERVAL 1 HOUR;
SELECT current_date = current_timestamp::DATE, localtimestamp IS NULL, localtime IS NULL;

-- Special calls.
SELECT trim(BOTH 'x' FROM 'xax'), trim(LEADING FROM ' a'), trim(TRAILING 'x' FROM 'ax'), trim('x' FROM 'xa'), trim('xa', 'x'), trim(FROM ' a ');
SELECT substring('abc' FOR 2), substring('abc' FROM 2), substring('abc' FROM 2 FOR 1), substring('abc', 2), position('b' IN 'abc'), position('b' IN ('abc'));
SELECT substring(name FROM 2), extract(year FROM day), extract('month' FROM day) FROM (SELECT 'abc' AS name, DATE '2020-02-01' AS day);
SELECT 'abc'[:2], 'abc'[2:], 'abc'[2], [1,2,3][:], [1,2,3][1:3:2], [1,2,3][-1], ARRAY[1], [[1, 2]][1][2], [];
SELECT t.s[1], t.s.upper(), s.upper().lower(), t.s.trim().length(), 'a'.upper(), main.upper('a'), (s || 'x').replace('x', 'y')[1:2], t.s.upper()[1] FROM t;
SELECT k.sum(), left('abc', 2), right('abc', 1), if(true, 1, '2'), coalesce(NULL, 1), ifnull(NULL, 1), nullif(1, 1) FROM t;
SELECT CASE k WHEN 1 THEN 'one' WHEN NULL THEN 'null' END, CASE WHEN k THEN 1 ELSE 2.5 END FROM t;
SELECT count(), count(*) FILTER (k > 1), count(ALL k), sum(k) FILTER (WHERE s = 'a'), count_if(k = 1), string_agg(s, ',' ORDER BY id DESC) FROM t;
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY id DESC), mode() WITHIN GROUP (ORDER BY id) FROM t WHERE id < 2;
-- error
SELECT upper(DISTINCT s) FROM t;
-- error
SELECT string_agg(DISTINCT s ORDER BY id) FROM t;
-- error
SELECT sum(sum(k)) FROM t;
-- error
SELECT row_number() FROM t;

-- Words that other dialects reserve.
SELECT top, sort, view, value, format, start, minus, global, cluster, output, sample, xor, div, member, "date" "Day", timestamp, interval, range, rows, first, filter, replace
FROM (SELECT 1 AS top, 2 AS sort, 3 AS view, 4 AS value, 5 AS format, 6 AS start, 7 AS minus, 8 AS global, 9 AS cluster, 10 AS output, 11 AS sample, 12 AS xor,
             13 AS div, 14 AS member, 15 AS date, 16 AS timestamp, 17 AS interval, 18 AS range, 19 AS rows, 20 AS first, 21 AS filter, 22 AS replace) open;
SELECT x.from, x.to, "from", 1 AS select FROM (SELECT 1 AS from, 2 AS to) x;
-- error
SELECT to FROM (SELECT 1 AS "to");

-- Shapes of a statement.
FROM t;
FROM t WHERE k = 1 ORDER BY id DESC LIMIT 1;
FROM t SELECT k, count(*) GROUP BY k;
FROM (FROM t WHERE id < 3) UNION ALL FROM t WHERE id IN (FROM u SELECT k);
WITH c AS (FROM t WHERE k = 3) FROM c WHERE id = 5;
TABLE u;
SELECT k, s, FROM t, WHERE id IN (1, 2,) GROUP BY k, s, ORDER BY k, s,;
SELECT x: id, y: k + 1, #3 FROM t;
VALUES (1, 'a'), (2.5, NULL) ORDER BY 1 DESC;
SELECT * FROM VALUES (1), ('2') v(x);
-- error
SELECT * FROM (VALUES (1), ('a'::VARCHAR));
-- error
SELECT * FROM (VALUES (1), (1, 2));
SELECT * FROM (VALUES ((SELECT max(k) FROM u)), (7));
((SELECT id FROM t)) ORDER BY -k, id LIMIT 2;
(SELECT id FROM t ORDER BY id LIMIT 3) ORDER BY id DESC;
SELECT id FROM t ORDER BY id LIMIT 1.5 OFFSET '1';
SELECT id FROM t ORDER BY id LIMIT NULL OFFSET 5;
SELECT id FROM t ORDER BY id OFFSET 1 ROWS FETCH NEXT ROW ONLY;
SELECT id FROM t ORDER BY id FETCH FIRST 2 ROWS ONLY;
SELECT id FROM t ORDER BY id OFFSET 2 LIMIT ALL;
-- error
SELECT id FROM t LIMIT -1;
SELECT id FROM (SELECT * FROM t ORDER BY id DESC) LIMIT 2;
DESCRIBE t;
DESCRIBE SELECT k + 1.5 AS a, s FROM t;

-- Series and UNNEST.
SELECT * FROM range(3), generate_series(5, 1, -2), unnest([1, NULL]);
SELECT r, range, r.r FROM range(2) r;
SELECT * FROM range(5, 1);
SELECT * FROM range(NULL);
SELECT * FROM range('2');
-- error
SELECT * FROM range(1.5);
-- error
SELECT * FROM range(1, 5, 0);
SELECT * FROM generate_series(9223372036854775806, 9223372036854775807);
SELECT * FROM generate_series(DATE '2020-01-31', DATE '2020-04-30', INTERVAL 1 MONTH);
SELECT d::DATE FROM range(TIMESTAMP '2020-01-01', TIMESTAMP '2020-01-03', INTERVAL 1 DAY) x(d);
SELECT * FROM generate_series((SELECT min(k) FROM u), (SELECT max(k) FROM u));
SELECT id, n FROM t, range(k) r(n) WHERE k < 4;
SELECT id, x FROM t LEFT JOIN LATERAL unnest(range(k - 1)) r(x) ON true WHERE id < 6;
SELECT * FROM unnest(['a', 'b']) WITH ORDINALITY AS x(item, n);
SELECT id, unnest([1, 2]) AS x, x + 1, unnest([k]), unnest(NULL) FROM t;
SELECT unnest(list(id)), k FROM t GROUP BY k;
SELECT unnest([k, 1]) AS x, count(*) FROM t GROUP BY x;
SELECT unnest([1, 2]), row_number() OVER ();
-- error
SELECT id FROM t WHERE unnest([true]);

-- Rows.
SELECT (1,NULL) = (1,NULL), (1,NULL) = (2,NULL), (1,2) < (1,NULL), (NULL,1) > (5,1), (1,NULL) <> (2,NULL), (1,2) IS DISTINCT FROM (1,NULL), row(1,2) <= row(1,2);
SELECT id, (k, s) >= (1, 'b'), (k, s) < (2, NULL), (k, s) IN ((2, NULL), (1, 'a')), (k, s) NOT IN ((1, NULL)), (k, id) BETWEEN (1, 2) AND (3, 5) FROM t;
SELECT id, (id, k) IN (SELECT id, k FROM u), (id, k) NOT IN (SELECT id, k FROM u), (id, k) <> ANY (SELECT id, k FROM u WHERE id = 4) FROM t;
SELECT count(DISTINCT (k, s)), count((k, s)), arg_max(s, (k, id)), arg_min(id, (s, k, id)) FROM t;
SELECT id, row_number() OVER (PARTITION BY (k, s) ORDER BY id) FROM t ORDER BY (k, id) DESC;
-- error
SELECT (1, 2) = (1, 2, 3);
-- refused
SELECT (1, 2);
-- refused
SELECT {'a': 1};
-- refused
SELECT * FROM t USING SAMPLE 100%;

-- Macros, PIVOT and UNPIVOT.
SELECT round(geomean(id), 9), wavg(k, id) FROM t;
SELECT generate_subscripts([5, 6], 1), regexp_split_to_table('a b c', ' ');
SELECT * FROM t PIVOT (sum(id) FOR k IN (1, '2', 3.0, NULL));
SELECT one_total, "2_n", s FROM t PIVOT (sum(id) AS total, count(*) FILTER (id > 1) AS n FOR k IN (1 AS one, 2)) p;
SELECT * FROM (SELECT s FROM t) PIVOT (count(*) FOR s IN (a, 'c'));
-- error
SELECT * FROM t PIVOT (sum(id) FOR k IN (1, 1));
SELECT * FROM u UNPIVOT (amount FOR name IN (K, v AS other));
SELECT * FROM edges UNPIVOT INCLUDE NULLS (n FOR name IN (i8, i64, d9)) WHERE id > 5;
-- error
SELECT * FROM t UNPIVOT (x FOR name IN (k, s));
-- refused
SELECT count(*) FROM (UNPIVOT u ON k, v);

-- Corners of the grammar.
SELECT `id` AS €, id%k, 1--1
  + 2, E'\x41\101\t\\\'' FROM t;
-- error
SELECT id year FROM t;
SELECT id name, k key, 1 date, 2 time, 3 count, 4 rank, 5 position FROM t first;
-- error
SELECT id FROM t QUALIFY sum(id) OVER w > 3 WINDOW w AS (ORDER BY id);
SELECT * FROM (VALUES (2), (1::TINYINT), (3));
SELECT id FROM t ORDER BY id DESC LIMIT (SELECT count(*) / 2 FROM u) OFFSET (SELECT 1);
SELECT id FROM t ORDER BY id LIMIT (SELECT NULL) OFFSET 5;
-- error
SELECT id FROM t ORDER BY id LIMIT (SELECT -1);
-- error
SELECT (SELECT v FROM u LIMIT t.k) FROM t;
SELECT id AS x FROM t UNION ALL SELECT v AS y FROM u ORDER BY id;
SELECT * FROM t CROSS JOIN LATERAL (VALUES (t.id, 1), (t.k, -1)) v(x, sign);
SELECT * FROM range(100000) WITH ORDINALITY r(x, n) WHERE x + 1 <> n;
-- refused
SELECT id FROM t ORDER BY id LIMIT 50%;
-- refused
SELECT E'\u00e9';
SELECT id, lag(1 + abs(k) IGNORE NULLS) OVER (ORDER BY id), lead(k RESPECT NULLS) OVER (ORDER BY id) FROM t;
-- error
SELECT lag(k) IGNORE NULLS OVER (ORDER BY id) FROM t;
SELECT 1 = ANY ((SELECT 1) UNION (SELECT 2)), 3 > ALL (VALUES (1), (2)), 2 = ANY (FROM u SELECT k), 1 = SOME ([1] || [2]);
SELECT avg(d9) FROM edges;
