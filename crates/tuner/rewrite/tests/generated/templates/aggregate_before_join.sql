-- Joins of up to five tables under aggregates that can be computed in parts.

@any := {a|b|c};
@link(a, b) := {6~#b.k = #a.id|4~#b.k = #a.k|2~#b.id = #a.k|#b.j = #a.j|#b.i = #a.n|#b.s = #a.s|#b.f = #a.k};
@part := {5~count(*)|2~count(@column(@any))|3~sum(@any.{i|n|k})|2~avg(@any.{i|n})|2~{min|max}(@any.{i|s|d|n})|count(DISTINCT @key(@any))|sum(@any.n * @any.i)
  |2~{sum|count|avg|max}(CASE WHEN @pred(@any) THEN @any.{i|n} {2~|ELSE 0|ELSE NULL|ELSE 1} END)|2~{count(*)|{sum|avg|count|min}(@any.i)} FILTER (WHERE @pred(@any))|sum(@int)|@aggregate(@any)};
@from := {3~@source(parent) a, child b, sibling c WHERE @link(a, b) AND @link({a|b}, c) @and(@any)
  |2~@table a JOIN @table b ON @link(a, b) @and(b) JOIN @table c ON @link({a|b}, c) {2~|AND @link(a, c)} {2~|WHERE @pred2(@any, @any)}
  |2~parent a, child b, sibling c, grandchild d WHERE @link(a, b) AND @link({a|b}, c) AND @link(@any, d) @and({d|@any})
  |parent a, child b, sibling c, grandchild d, child e WHERE b.k = a.k AND c.k = {a|b}.k AND d.k = {c.k|c.id} AND @link({d|@any}, e)
  |parent a JOIN child b ON @link(a, b) LEFT JOIN sibling c ON @on({a|b}, c) {|JOIN grandchild d ON @link(@any, d)}};

SELECT @part AS m {|, @part AS m2} FROM @from;
#g={3~@key(@any)|@column(@any)|@expr(@any)} SELECT #g AS g, @part AS m {|, @part AS m2} FROM @from GROUP BY {5~#g|ROLLUP (#g)|#g, @key(@any)} {4~|HAVING count(*) > 1};
