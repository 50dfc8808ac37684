-- CTEs and derived tables with their readers, and repeated scans.

@body := {4~SELECT x.{3~k|n|f} AS k, x.j, @aggregate(x) AS v FROM @source(@table) x @where(x) GROUP BY {6~1, 2|ROLLUP (1, 2)} {4~|HAVING count(*) > 1}
  |3~SELECT {3~|DISTINCT} x.k, x.j, {3~x.i|@number(x)} AS v FROM @table x {2~|@join @table y ON @on(x, y)} @where(x)
  |SELECT x.k, x.j, {sum(x.i)|rank()} OVER (PARTITION BY x.{k|j} ORDER BY x.i) AS v FROM @table x
  |SELECT x.k, x.j, x.i AS v FROM @table x ORDER BY 1, 2, 3 @limit
  |SELECT DISTINCT ON (x.k) x.k, x.j, x.i AS v FROM @table x ORDER BY 1, 2, 3
  |SELECT max(x.k) AS k, 1 AS j, count(*) AS v FROM @table x @where(x)
  |SELECT x.k, x.j, x.i AS v FROM @table x WHERE x.i <> 0 AND x.k IN (SELECT y.id FROM parent y WHERE y.id <> 0)
  |2~SELECT x.k, 1 AS j, sum(x.i) AS v FROM @table x GROUP BY x.k {3~UNION ALL|UNION|EXCEPT} SELECT x.{3~k|n|f}, {2|2.0|NULL}, sum(x.i) FROM @table x GROUP BY 1};
@test(q) := {5~#q.{k|j|v} @cmp @int|#q.{k|j} IN (1, 2)|#q.{k|j|v} IS NULL|#q.k::text = '1'|6 / #q.{k|v} > 2|#q.k / 2 = 0|(@test(#q) OR @test(#q))|coalesce(#q.k, 1) = 1};
@with := WITH q AS {3~|MATERIALIZED|NOT MATERIALIZED} (@body);

@with SELECT a.k, a.v, b.v AS c FROM q a @join q b ON b.k = a.k {2~|AND @test({a|b})} {|3~WHERE @test(a) {|2~AND @test(b)}};
@with SELECT a.k, a.v FROM q a WHERE @test(a) AND {a.v @cmp (SELECT {avg|max}(b.v) FROM q b WHERE {b.j = a.j|@test(b)})|{|NOT} EXISTS (SELECT 1 FROM q b WHERE b.k = a.j AND @test(b))|a.k NOT IN (SELECT b.j FROM q b WHERE @test(b))};
@with SELECT a.id, b.v FROM @table a @join q b ON b.k = a.{3~id|k|n|f} {2~|AND @pred(a)} {|2~WHERE @pred(a)|WHERE @test(b)};
@with, r AS (SELECT * FROM q a WHERE @test(a)) SELECT a.k, a.v FROM r a UNION ALL SELECT b.k, b.v FROM {q|r} b {|WHERE @test(b)};
SELECT a.id, b.v FROM @table a @join (@body) b ON b.k = a.{3~id|k|n|f} {2~|AND @pred(a)} {|3~WHERE @pred(a)};
#q={@body} SELECT a.k, b.v FROM (#q) a @join (#q) b ON b.k = a.k {|WHERE @test(a)};

@scan(t) := SELECT {6~@aggregate(x)|sum(@failing(x))|6 / count(*)} AS v FROM #t WHERE {4~@pred(x)|x.i <> 0|@pred(x) AND @pred(x)|x.k = #outer} {10~|HAVING count(*) > 1|LIMIT @count};
@scanned := {4~@table x|parent y @join child x ON x.k = y.id};
#t={@scanned} SELECT (@scan(#t)) AS c1, {3~(@scan(#t))|CASE WHEN (@scan(#t)) IS NULL THEN (@scan(#t)) END} AS c2 {|FROM parent a @where(a)};
#t={@scanned} SELECT a.v, b.v AS c FROM (@scan(#t)) a {3~,|CROSS JOIN} (@scan(#t)) b;
#t={@scanned} SELECT a.v, b.v AS c FROM (@scan(#t)) a @join (@scan(#t)) b ON a.v IS NOT NULL;
#t={@scanned} (@scan(#t)) UNION {3~ALL|} (@scan(#t));
#t={@table} SELECT a.id, (SELECT @aggregate(x) FROM #t x WHERE x.k = a.id @and(x)) AS c1, (SELECT @aggregate(x) FROM #t x WHERE x.k = a.id @and(x)) AS c2 FROM parent a;
#t={@table} SELECT a.k, a.v, b.v AS c FROM (SELECT x.k, @aggregate(x) AS v FROM #t x @where(x) GROUP BY x.k) a @join (SELECT x.k, @aggregate(x) AS v FROM #t x @where(x) GROUP BY x.k) b ON b.k = a.k;
