@sorted := SELECT {2~|DISTINCT} a.id, a.k, a.i FROM @source(@table) a @where(a) ORDER BY a.{i|k} @direction, a.id {5~|@limit};

SELECT {3~@counted|array_agg(q.i)} AS c FROM (@sorted) q {2~|WHERE q.i > 0|WHERE 6 / q.i > 1} {2~|GROUP BY q.k};
@counted := {count(*)|sum(q.i)|max(q.k)};
SELECT count(*) FROM (SELECT a.id, @expr(a) AS c FROM @table a @where(a) ORDER BY @order(a) @limit) q;
SELECT q.id, q.i FROM (@sorted) q {|JOIN @table b ON b.k = q.id} {3~ORDER BY q.id, q.i|} {|@limit};
SELECT a.id FROM @table a WHERE @key(a) {3~|NOT} IN (SELECT {|DISTINCT} @number(b) FROM @table b {2~|LEFT JOIN @table c ON @on(b, c)} @where(b) {2~ORDER BY 1 {4~|@limit}|});
