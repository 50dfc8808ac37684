-- A subquery's order holds through joins, where a limit or a window sees it.
WITH top AS (FROM many ORDER BY id DESC) SELECT id FROM top WHERE k > (SELECT avg(k) FROM t) LIMIT 3;
SELECT id FROM (FROM many ORDER BY id DESC) WHERE k IN (SELECT k FROM u) LIMIT 3;
SELECT m.id, t.s FROM (FROM many ORDER BY -id) m LEFT JOIN t ON t.id = m.k LIMIT 30;
SELECT m.id, t.s FROM t, (SELECT id, k FROM many ORDER BY s DESC, id) m WHERE t.id = m.k LIMIT 5;
SELECT m.id, row_number() OVER () FROM (FROM many ORDER BY id DESC LIMIT 500) m LEFT JOIN t ON t.id = m.k;
SELECT a FROM (SELECT m.id AS a FROM (FROM many ORDER BY id DESC) m LEFT JOIN t ON t.id = m.k LIMIT 40) LEFT JOIN u ON u.id = a LIMIT 4;
(SELECT m.id FROM (FROM many ORDER BY id DESC) m LEFT JOIN t ON t.id = m.k) UNION ALL SELECT 1;
SELECT [i8] AS x FROM edges ORDER BY x DESC;
