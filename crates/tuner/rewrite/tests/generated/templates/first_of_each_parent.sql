@ranked := SELECT a.id, a.k, a.i, {8~row_number()|rank()} OVER (PARTITION BY a.{8~k|j} ORDER BY @newest) AS r {8~|, count(*) OVER () AS c} FROM @children;

SELECT DISTINCT ON (a.k) a.k, a.id, @expr(a) AS c FROM @children ORDER BY a.k @direction, @newest {3~|@limit};
SELECT q.id, q.k, q.r FROM (@ranked) q WHERE q.r {3~<=|=|<} @count {2~|AND q.i > 0|AND q.r > 1};
