-- For materialize_cte and share_subquery.

@total_of(a) := {3~count(*)|3~sum(#a.{i|n})|max(#a.i)|@aggregate(#a)};
@base := {4~parent|4~child|3~sibling|@source(@table)};
@body := {3~SELECT x.k, x.j, count(*) AS v FROM @base x WHERE @failing(x) > 1 GROUP BY 1, 2
  |8~SELECT x.{8~k|n|f} AS k, x.j, @total_of(x) AS v FROM @base x {2~|@where(x)} GROUP BY {9~1, 2|ROLLUP (1, 2)} {4~|HAVING count(*) > 1}
  |4~SELECT {|DISTINCT} x.k, x.j, {5~x.i|@number(x)|CASE WHEN x.i {>|=|<>|>=} 0 THEN x.n / x.{3~i|k} {|ELSE x.n / x.i} END|x.n / nullif(x.i, 0)} AS v FROM @base x {2~|@join @table y ON @on(x, y)} {|@where(x)}
  |2~SELECT x.k, x.j, {sum(x.i)|rank()} OVER (PARTITION BY x.{2~k|j} ORDER BY x.i) AS v FROM @base x
  |SELECT x.k, x.j, x.i AS v FROM @base x ORDER BY 1, 2, 3 @limit
  |SELECT DISTINCT ON (x.k) x.k, x.j, x.i AS v FROM @base x ORDER BY 1, 2, 3
  |SELECT max(x.k) AS k, 1 AS j, count(*) AS v FROM @base x
  |SELECT u.k, u.j, count(*) AS v FROM (SELECT x.k, x.j FROM @base x {UNION|UNION ALL|INTERSECT ALL|EXCEPT} SELECT x.{3~id|n}, x.j FROM @base x) u GROUP BY 1, 2
  |2~SELECT x.k, 1 AS j, sum(x.i) AS v FROM @base x GROUP BY x.k {3~UNION ALL|UNION|EXCEPT|INTERSECT} SELECT x.{5~k|n|f}, {2|2.0|NULL}, sum(x.i) FROM @base x GROUP BY 1};
@test(q) := {12~#q.{3~k|j} @cmp @int|2~#q.{k|j} IN (1, 2)|#q.v > 1|#q.{k|j|v} IS NULL|#q.k::text = '1'|6 / #q.{k|v} > 2|2~(@test(#q) OR @test(#q))|coalesce(#q.k, 1) = 1};

WITH q AS (@body) SELECT a.id, b.v FROM @base a @join q b ON b.k = a.{3~id|k} {|WHERE @pred(a)};
WITH q AS (@body) SELECT a.id, (SELECT max(b.v) FROM q b WHERE b.k = a.id {|AND @test(b)}) AS c FROM @base a @where(a);
#q={@body} SELECT a.k, b.v FROM (#q) a @join (#q) b ON b.k = a.{k|j} {|WHERE @test(a)};
#q={@body} SELECT a.k, a.v FROM (#q) a WHERE a.v @cmp (SELECT max(b.v) FROM (#q) b {|WHERE b.j = a.j|WHERE @test(b)});
#q={@body} {|WITH r AS (SELECT * FROM (#q) z)} SELECT a.k FROM (#q) a WHERE @test(a) UNION ALL SELECT b.j FROM (#q) b;
