@outer_from := {6~@source(@table) a|parent p @inner_or_left child a ON @on(p, a)|parent a @join child p ON @on(a, p)};
@link := {12~x.k = a.id|3~@on(a, x)|x.k = a.id AND x.j = a.k|x.k = a.id AND x.i @cmp a.i};
@rows := {8~{child|sibling|grandchild} x|@source(@table) x|@table x @inner_or_left @table y ON @on(x, y)};
@exists := EXISTS (SELECT {6~1|*|@param(1)|max(x.i)} FROM @rows WHERE @link {2~|AND @pred(x)} {10~|LIMIT @count|OFFSET 1|GROUP BY x.j HAVING count(*) > 1});
@in := {6~a.id|a.k|a.n|a.f} IN (SELECT {6~x.k|x.j|x.n|x.f} FROM @rows {2~|WHERE @pred(x)|WHERE x.j = a.j});
@test := {3~@exists|2~@in};
@shown := {3~a.id, @column(a) AS c|DISTINCT a.k|count(*) AS c};

SELECT @shown FROM @outer_from WHERE (@test OR @test {3~|OR @test}) @and(a);
SELECT @shown FROM @outer_from WHERE (@test OR @test {2~|OR @pred(a)});
SELECT @shown FROM @outer_from WHERE (@pred(a) OR {3~@test|NOT @test|@test AND @pred(a)}) @and(a);
SELECT @shown FROM @outer_from WHERE @key(a) IN (SELECT @key(x) FROM @rows WHERE @link) @and(a);
SELECT a.id, {@exists|NOT @exists|CASE WHEN @exists THEN @number(a) END|@in} AS c FROM @outer_from @where(a) {3~|GROUP BY a.id};
SELECT @shown FROM @outer_from WHERE {|NOT} EXISTS (SELECT 1 FROM @rows WHERE @link {|GROUP BY x.{k|j} HAVING @aggregate(x) IS NOT NULL});
