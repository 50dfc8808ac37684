@from := {5~@table a|3~child a @inner_or_left @source(parent) b ON b.id = a.k|2~@source(@table) a @join @table b ON @on(a, b)} @where(a);

SELECT DISTINCT {3~a.id, @expr(a) AS c|a.*|a.k, a.j} FROM @from {2~|ORDER BY a.id @direction @limit};
SELECT {3~count|sum|avg}(DISTINCT a.{5~id|k}) {4~|FILTER (WHERE @pred(a))} AS c FROM @from {2~|GROUP BY @column(a)|GROUP BY ROLLUP (a.k)};
SELECT DISTINCT ON (a.{4~id|k}) a.id, @expr(a) AS c FROM @from;
