-- ORDER BY after a set operation looks among the select lists.
SELECT t.id AS k, t.k AS id FROM t WHERE id < 4 UNION ALL SELECT 0, 0 ORDER BY t.id DESC;
SELECT -id AS k, id AS x FROM t UNION ALL SELECT 0, 0 ORDER BY main.t.id;
SELECT -id AS a, id AS b FROM t UNION ALL SELECT 0, 0 ORDER BY id;
SELECT t.id AS a, -id AS b FROM t EXCEPT SELECT k, id FROM u ORDER BY id DESC;
SELECT * FROM t UNION ALL SELECT 0, 0, '' ORDER BY t.id DESC;
SELECT id AS a FROM t UNION ALL BY NAME SELECT -id AS b, id AS c FROM u ORDER BY u.id DESC, t.id;
(SELECT 1 a, 2 c UNION ALL SELECT 3 b, 0 d) UNION ALL SELECT 5 d, 1 b ORDER BY b;
(SELECT id a, -id b FROM t UNION SELECT 8, -8) UNION ALL SELECT -id - 10, id + 10 FROM u UNION SELECT 0, 0 ORDER BY t.id;
(SELECT id AS a FROM t ORDER BY k, id LIMIT 3) UNION ALL SELECT 0 ORDER BY t.id DESC;
SELECT id AS a, -id AS a FROM t UNION ALL SELECT 0, 0 ORDER BY a;
SELECT -id AS id FROM t UNION ALL SELECT 0 ORDER BY -ID;
SELECT id, 0 AS "(-(id))" FROM t UNION ALL SELECT 0, 0 ORDER BY -id;
SELECT id * 2 AS a FROM t UNION SELECT 0 ORDER BY (id * 2) DESC;
SELECT id AS a FROM t UNION ALL SELECT 0 ORDER BY -a;
SELECT k, count(*) AS n FROM t GROUP BY k UNION ALL SELECT 0, 0 ORDER BY count(*), k;
VALUES (1, 9), (2, 3) UNION ALL VALUES (0, 5) ORDER BY valueslist.col1;
VALUES (1, 9), (2, 3) ORDER BY -col0;
-- error
SELECT id AS a FROM t UNION ALL SELECT 0 ORDER BY t.a;
-- error
SELECT id FROM t UNION ALL SELECT 0 ORDER BY u.id;
-- error
SELECT id, k FROM t UNION ALL SELECT k, id FROM t ORDER BY t.k;
-- error
SELECT 1, 2 FROM t UNION ALL SELECT 7, id AS z FROM u ORDER BY id;
-- error
SELECT id AS a, k AS a FROM t UNION ALL SELECT 0, 0 ORDER BY a_1;
-- error
SELECT id + 1 FROM t ORDER BY "(id + 1)";
-- refused
SELECT (SELECT -id) FROM t UNION ALL SELECT 0 ORDER BY (SELECT 1), 1;

-- After a parenthesis, it still sees the SELECT's FROM.
(SELECT id AS a, -id AS a FROM t LIMIT 5) ORDER BY a;
(SELECT -id AS id, id AS x FROM t LIMIT 5) ORDER BY t.id;
(SELECT id, id AS x FROM t LIMIT 5) ORDER BY -id, x + 1;
-- refused
(SELECT -id AS id FROM t LIMIT 5) ORDER BY id + 0;
-- refused
SELECT -id AS k FROM t alias ORDER BY alias.k;
-- refused
WITH c AS (SELECT 1 a) (WITH c AS (SELECT 2 a) FROM c);

-- In ARRAY(...), DuckDB adds the key to the select list.
SELECT ARRAY(SELECT DISTINCT k AS x FROM t ORDER BY x DESC), ARRAY(SELECT DISTINCT -k FROM t ORDER BY -k);
-- refused
SELECT ARRAY(SELECT -id AS id FROM t ORDER BY id) AS x;
-- refused
SELECT ARRAY(SELECT DISTINCT k FROM t ORDER BY id) AS x;
