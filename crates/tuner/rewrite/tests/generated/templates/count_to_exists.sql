@counted := (SELECT {4~count(*)|count(@column(x))|count(DISTINCT x.i)|count(*) FILTER (WHERE @pred(x))|count(a.k + x.n)}
  FROM {4~@source(@table) x|@table x @join @table y ON @on(x, y)} WHERE {4~@on(a, x)|x.k < a.id} {2~|AND @pred(x)} {12~|HAVING count(*) > 1|GROUP BY x.k|LIMIT @count});
@test := {4~@counted {> 0|= 0|>= 1|<> 0|< 1|<= 0}|2~{0 <|0 =|1 <=|1 >|0 >=} @counted|@counted @cmp {0|1}|{0|1} @cmp @counted};

SELECT a.id FROM @source(@table) a WHERE {3~@test|NOT (@test)|(@test OR @pred(a))} @and(a);
SELECT a.id, @test AS c FROM parent p @join child a ON @on(p, a);
