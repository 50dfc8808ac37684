@rows := {10~{child|sibling|grandchild} x|@source(@table) x|child x @inner_or_left sibling y ON @on(x, y)};
@test := {3~EXISTS (SELECT 1 FROM @rows WHERE x.{3~k|j|n|f} = a.#key {3~|AND @pred(x)} {10~|LIMIT @count|GROUP BY x.j HAVING count(*) > 1})
  |2~a.#key IN (SELECT x.{4~k|2~j|n|f} FROM @rows {2~|WHERE @pred(x)} {8~|ORDER BY 1 LIMIT 2})};
@outer_from := {6~{parent|child} a|@source(@table) a|parent p @join child a ON @on(p, a)};

#key={3~id|k|n} SELECT {a.id, a.i|count(*) AS c} FROM @outer_from WHERE (@test OR @test {3~|OR @test|OR @pred(a)}) @and(a);
#key={6~id|k} SELECT a.id, a.i FROM @outer_from WHERE {3~@pred(a)|NOT @test|@pred(a) AND @test} OR @test;
#key={id} SELECT a.id FROM @outer_from WHERE (a.id, a.k) IN (SELECT x.k, x.j FROM @rows) OR EXISTS (SELECT 1 FROM @rows WHERE x.id = a.id AND x.i = a.k);
