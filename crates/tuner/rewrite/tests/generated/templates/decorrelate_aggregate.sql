@outer_from := {6~@source(@table) a|parent p @inner_or_left child a ON @on(p, a)|parent a @join child p ON @on(a, p)|parent a, sibling p};
@link := {8~x.k = a.id|4~@on(a, x)|x.k % 2 = a.k|x.k = a.id AND x.k = a.j|x.s = a.n::text|(x.k = a.id AND x.b OR a.id = x.k AND x.i > 1)};
@rows := {6~@source(@table) x|@table x @inner_or_left @table y ON @on(x, y)} WHERE @link {3~|AND @pred(x)};
@result := {6~@aggregate(x)|2~count(*)|0.5 * avg(x.i)|count(*) + 1|coalesce(sum(x.i), 0)|6 / sum(x.i)|max(x.i) + a.id|CASE WHEN min(x.i) IS NULL THEN 1 END};
@tail := {10~|GROUP BY x.k {|HAVING count(*) > 1} {|LIMIT @count}|HAVING count(*) > 1|LIMIT @count};
@scalar := (SELECT @result FROM @rows @tail);
@numeric := (SELECT {count(*)|sum(x.i)|1.2 * avg(x.n)|min(x.i)|coalesce(max(x.k), 1)} FROM @rows @tail);

SELECT a.id, @scalar AS c {|, @scalar AS c2} FROM @outer_from @where(a) {2~|ORDER BY a.id @direction {|@limit}};
SELECT {a.id|count(*) AS c|DISTINCT a.k} FROM @outer_from WHERE {5~@number(a) @cmp @numeric|@numeric IS NULL|6 / @numeric > 1|(a.b OR @numeric > 1)} @and(a);
#r={@rows} SELECT a.id, (SELECT @result FROM #r) AS c, (SELECT @result FROM #r) AS c2 FROM @outer_from;
SELECT a.id, count(*) AS c, {@scalar|sum(@numeric)} AS c2 FROM @outer_from GROUP BY {6~a.id, a.k, a.j, a.n|ROLLUP (a.id, a.k)} {2~|HAVING @numeric > 0};
SELECT w.id FROM (SELECT a.id, @numeric AS c FROM @outer_from @where(a)) w WHERE {w.c|6 / w.c} > 1;
#q={LATERAL (SELECT @result AS v, {count(*)|sum(x.i)|1} AS m FROM @rows @tail) q} SELECT {3~a.id, q.v|q.m, count(*) OVER () AS c|max(q.m) AS c}
FROM @outer_from {CROSS JOIN #q|LEFT JOIN #q ON {4~true|q.m > 1}} {4~|@join sibling z ON z.id = {a.k|q.m}} {2~|WHERE {q.m|6 / q.m} > 1};
