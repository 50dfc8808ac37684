-- Generated statements that once differed or were refused, shrunk.

-- In VALUES, a literal does not take the type of a later row.
FROM (VALUES (1), (255::UTINYINT)) v(a);
FROM (VALUES (2147483647), (7::UBIGINT)) v(a);
-- error
FROM (VALUES ('1'), (2::TINYINT)) v(a);

-- The last digit of a double.
SELECT id, epoch(tz), epoch(ts) FROM edges;
SELECT avg(d9) FROM edges WHERE id IN (2, 4, 8);
SELECT avg(i64::HUGEINT) FROM edges WHERE id IN (2, 3, 7);

-- Grammar.
SELECT id, lag(abs(k) IGNORE NULLS) OVER (ORDER BY id) FROM t;
SELECT ((SELECT 1) EXCEPT (SELECT 2));
SELECT 1 = ANY ((SELECT 1) UNION (SELECT 2));
SELECT id FROM t WHERE k IN ((SELECT min(k) FROM u), (SELECT max(k) FROM t));
SELECT id FROM t WHERE k NOT IN ((SELECT min(k) FROM u) + 1, 3);
SELECT id FROM t WHERE k IN ((SELECT k FROM u)) AND (id, k) IN ((1, 1), (3, 2)) AND id IN ((1) + 2, (1));
SELECT position('a' IN ('b') || s) FROM t;

-- A key that a FULL JOIN merged takes in the keys of later joins.
SELECT k FROM t FULL JOIN u USING (k) JOIN (SELECT 1::BIGINT AS k) USING (k);
SELECT k FROM t FULL JOIN u USING (k) LEFT JOIN (SELECT 1.5 AS k) USING (k);

-- Just short of a day, before 1970.
SELECT id, day::TIMESTAMP - tz, tz - day::TIMESTAMP, ts - day::TIMESTAMP, day::TIMESTAMP - ts FROM edges;
SELECT TIMESTAMPTZ '1960-01-02 00:00:00.0005' - TIMESTAMPTZ '1960-01-01 00:00:00.0012';

-- A long list is not repeated beside each of its items.
SELECT sum(x) FROM (SELECT unnest(l) AS x FROM (SELECT list(v) AS l FROM many));
SELECT n, count(*) FROM (SELECT list(v) AS l, count(v) AS n FROM many), unnest(l) t(x) WHERE x > 3 GROUP BY n;
