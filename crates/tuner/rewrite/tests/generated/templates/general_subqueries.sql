-- Subqueries and OR, in every place where they may stand.

@outer_from := {4~@source(@table) a|2~parent p @join child a ON @on(p, a)|parent a @join child p ON @on(a, p)};
@link := {6~@on(a, x)|2~x.k = a.id AND @failing(x) > 1|x.k = a.k + 1|x.k % 2 = a.k|x.k = a.id AND x.j = a.id|x.k = a.id AND a.k = a.j|x.k = @failing(a)|(x.k = a.id OR x.j = a.id)|x.{tz|ts} = a.{d|ts}};
@rows := {5~@source(@table) x|@table x @join @table y ON @on(x, y)|@table y LEFT JOIN @table x ON x.k = y.id AND x.i = a.i} WHERE @link @and(x);
@result := {6~@aggregate(x)|0.5 * avg(x.i)|count(*) + 1|coalesce(sum(x.i), 0)|6 / count(*)|6 / sum(x.i)|max(x.i) + a.i|sum(x.i * a.i)|CASE WHEN min(x.i) IS NULL THEN 1 END};
@scalar := {8~(SELECT @result FROM @rows {8~|HAVING count(*) @cmp 1|GROUP BY x.k|LIMIT @count})|(SELECT x.i FROM @rows ORDER BY x.i @direction LIMIT 1)};
@test := {3~{2~|NOT} EXISTS (SELECT {6~1|max(x.i)|@failing(x)} FROM @rows {8~|LIMIT @count|OFFSET 1|GROUP BY x.j HAVING count(*) > 1})
  |3~{4~@key(a)|a.n|a.f|@failing(a)|a.id + 1} {|NOT} IN (SELECT {4~@key(x)|x.n|x.f|@failing(x)|#outer} FROM {@rows|2~@source(@table) x @where(x)})
  |a.s {|NOT} IN (SELECT x.s FROM @table x @where(x))
  |(a.id, a.k) {|NOT} IN (SELECT x.k, x.j FROM @table x @where(x))
  |3~@number(a) @cmp @scalar
  |@scalar {IS NULL|= 0|> 0|>= 1}};
@arm := {3~@pred(a)|3~@test|@pred(a) AND @test|NOT (@test)};
@shown := {3~a.id, @column(a) AS c|DISTINCT @column(a) AS c|count(*) AS c|@aggregate(a) AS c|a.id, count(*) OVER () AS c|'x' AS c, NULL AS c2, a.k};

SELECT @shown FROM @outer_from WHERE {|@pred(a) AND} @test;
SELECT @shown FROM @outer_from WHERE (@arm OR @arm {3~|OR @arm}) @and(a);
SELECT a.id, a.i FROM @outer_from WHERE @arm OR @arm ORDER BY a.i @direction, a.id @limit;
SELECT a.id, {3~@scalar|@test|CASE WHEN @pred(a) THEN @scalar END} AS c {2~|, @scalar AS c2} FROM @outer_from @where(a) {2~|ORDER BY a.id @direction {|@limit}};
SELECT a.id, a.k, count(*) AS c, @scalar AS c2 FROM @outer_from GROUP BY {4~a.id, a.k|ROLLUP (a.id, a.k)} {2~|HAVING @test};
SELECT a.id, z.id AS c FROM @table a @join @table z ON z.k = a.id AND @test;
SELECT @shown FROM @source(parent) a @inner_or_left child b ON @on(a, b) {|@inner_or_left sibling c ON @on(a, c)} WHERE (@pred(a) @and(b) OR @pred(b) {2~|OR b.id IS NULL}) @and({a|b});
SELECT @shown FROM @table a @join @table b ON @on(a, b) OR @on(a, b) @where({a|b});
#t={@table} #c={k|j|s|n} SELECT @shown FROM #t a {2~|JOIN parent p ON @on(p, a)} WHERE a.{i|n} @cmp (SELECT {avg(x.i)|max(x.i)|1.2 * avg(x.n)|count(*)|sum(x.i)} FROM #t x WHERE x.#c = a.#c @and(x)) @and(a);
#t={@table} #c={k|j|s|n} SELECT a.id, (SELECT @aggregate(x) FROM #t x WHERE x.#c = a.#c) AS c FROM #t a @where(a);
-- An aggregate gives its row even if its condition holds for none.
SELECT a.id FROM @table a, LATERAL (SELECT a.k, count(*) FROM child x WHERE x.k = a.k) q WHERE q.k NOT IN (SELECT y.id FROM parent y);
-- A time of day is NULL for infinity.
SELECT a.id FROM @table a WHERE a.ts::time NOT IN (SELECT x.ts::time FROM @table x WHERE x.ts IS NOT NULL) AND a.ts IS NOT NULL;
