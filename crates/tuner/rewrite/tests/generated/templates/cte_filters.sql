-- For push_filter_into_cte, hide_cte_filter and inline_cte.

@total_of(a) := {3~count(*)|3~sum(#a.{i|n})|max(#a.i)|@aggregate(#a)};
@base := {4~parent|4~child|3~sibling|@source(@table)};
@body := {8~SELECT x.{8~k|n|f} AS k, x.j, @total_of(x) AS v FROM @base x {2~|@where(x)} GROUP BY {9~1, 2|ROLLUP (1, 2)} {4~|HAVING count(*) > 1}
  |4~SELECT {|DISTINCT} x.k, x.j, {5~x.i|@number(x)|CASE WHEN x.i {>|=|<>|>=} 0 THEN x.n / x.{3~i|k} {|ELSE x.n / x.i} END|x.n / nullif(x.i, 0)} AS v FROM @base x {2~|@join @table y ON @on(x, y)} {|@where(x)}
  |2~SELECT x.k, x.j, {sum(x.i)|rank()} OVER (PARTITION BY x.{2~k|j} ORDER BY x.i) AS v FROM @base x
  |SELECT x.k, x.j, x.i AS v FROM @base x ORDER BY 1, 2, 3 @limit
  |SELECT DISTINCT ON (x.k) x.k, x.j, x.i AS v FROM @base x ORDER BY 1, 2, 3
  |SELECT max(x.k) AS k, 1 AS j, count(*) AS v FROM @base x
  |SELECT u.k, u.j, count(*) AS v FROM (SELECT x.k, x.j FROM @base x {UNION|UNION ALL|INTERSECT ALL|EXCEPT} SELECT x.{3~id|n}, x.j FROM @base x) u GROUP BY 1, 2
  |2~SELECT x.k, 1 AS j, sum(x.i) AS v FROM @base x GROUP BY x.k {3~UNION ALL|UNION|EXCEPT|INTERSECT} SELECT x.{5~k|n|f}, {2|2.0|NULL}, sum(x.i) FROM @base x GROUP BY 1};
@test(q) := {12~#q.{3~k|j} @cmp @int|2~#q.{k|j} IN (1, 2)|#q.v > 1|#q.{k|j|v} IS NULL|#q.k::text = '1'|6 / #q.{k|v} > 2|2~(@test(#q) OR @test(#q))|coalesce(#q.k, 1) = 1};

WITH q AS (@body) SELECT a.k, a.v, b.v AS c FROM q a {2~JOIN|@join} q b ON b.k = a.{k|j} {2~|AND @test({a|b})} WHERE @test(a) {|4~AND @test(b)};
WITH q AS (@body) SELECT a.k, a.v, b.v AS c FROM q a {8~JOIN|@join} q b ON b.k = a.k WHERE a.{j|v} = @int AND {b.j = @int|@test(b)|coalesce(@test(b), {2~false|true})};
WITH q AS (@body), r AS MATERIALIZED (@body) SELECT a.v, b.v AS c FROM q a, q b, r c WHERE b.j = a.j AND c.j = a.j AND a.k = @int AND @test(b) AND @test(c);
WITH q AS MATERIALIZED (@body) SELECT p.id, a.v FROM @base p @join q a ON a.k = p.id {|AND @test(a)} {|3~WHERE @test(a)|WHERE p.id @cmp @int};
WITH q AS (@body) SELECT a.k, a.v FROM q a WHERE @test(a) AND {a.v @cmp (SELECT max(b.v) FROM q b WHERE {b.j = a.j|3~@test(b)})|{|NOT} EXISTS (SELECT 1 FROM q b WHERE b.k = a.j AND @test(b))};
WITH q AS (SELECT x.k, 'a' AS s FROM @base x {3~UNION ALL|UNION} SELECT x.j, {3~'b'|x.s|NULL} FROM @base x)
SELECT a.k, b.s FROM q a, q b WHERE a.s = 'a' AND a.k @cmp @int AND b.s = @text AND b.k @cmp @int;
