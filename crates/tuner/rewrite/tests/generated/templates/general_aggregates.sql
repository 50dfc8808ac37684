-- Aggregates over joins, with all that may surround them.

@any := {a|b|c};
@from := {3~@source(parent) a @inner_or_left @source(child) b ON @on(a, b) @inner_or_left @source(sibling) c ON @on(a, c)
  |3~parent a @inner_or_left child b ON b.k = a.id @and(b) @inner_or_left sibling c ON c.k = a.id @and(c)
  |2~parent a @inner_or_left child b ON b.k = a.id @inner_or_left grandchild c ON @on(b, c)
  |child b @inner_or_left parent a ON a.id = b.k @inner_or_left sibling c ON c.id = b.j
  |@table a @join @table b ON @on(a, b) @join @table c ON @on({a|b}, c)
  |@table a JOIN @table b ON b.k = a.k JOIN @table c ON c.k = b.k AND c.j = a.j
  |@table a CROSS JOIN @table c LEFT JOIN @table b ON b.k = a.id AND b.j = c.id
  |parent a LEFT JOIN child b ON b.k = a.id LEFT JOIN sibling c ON c.k {= coalesce(b.j, 1)|IS NOT DISTINCT FROM b.j}};
@filter := {3~|3~WHERE @pred(@any)|WHERE @pred2(@any, @any)|WHERE {b|c}.id IS NULL|WHERE EXISTS (SELECT 1 FROM @table x WHERE @on(@any, x))};
@measure := {6~@aggregate(@any)|3~count(DISTINCT {b|c}.id)|count({1|NULL|#outer})|sum({1|2.50|@int})|sum(coalesce(@any.i, 1))|count(coalesce(@any.k, 0))|sum(@any.i * @any.n)
  |sum(CASE WHEN @any.id IS NULL THEN 1 ELSE 0 END)|count(*) FILTER (WHERE @any.id IS NULL)|max(coalesce(@any.s, 'z'))|sum(@any.i) / 2|count(*) / 2|coalesce(sum(@any.n), 0)
  |avg(@any.{i|k|n})|sum(@failing(@any))|sum(@any.ts - '2010-11-07')|max('x')|bool_and(@any.id IS NOT NULL)|array_agg(DISTINCT @any.i)|string_agg(@any.i::text, ',' ORDER BY @any.i)};
@having := {5~|HAVING count(*) @cmp @int|HAVING @measure IS NOT NULL|HAVING sum(@any.i) > (SELECT min(x.i) FROM parent x)};

SELECT @measure AS m FROM @from @filter @having;
SELECT @measure AS m, @measure AS m2 FROM @from @filter;
SELECT count(*) FROM parent a, child b, sibling c WHERE @on(a, b) AND @on({a|b}, c) @and(@any) @and(@any);
#g={3~@column(@any)|@expr(@any)} SELECT #g AS g, @measure AS m, @measure AS m2 FROM @from @filter GROUP BY {8~#g|ROLLUP (#g)} @having;
#g={@key(@any)} SELECT {4~|DISTINCT} @measure AS m {|, sum(count(*)) OVER () AS w|, (SELECT count(*) FROM child x WHERE x.k = #g) AS w} FROM @from @filter GROUP BY #g, @column(@any) @having;
SELECT a.id {|, a.s|, a.n}, @measure AS m, @measure AS m2 FROM @from @filter GROUP BY a.id {2~|, a.s, a.n} @having {|3~ORDER BY {a.id @direction|a.i @direction, a.id|m @direction, a.id} @limit};
SELECT a.id, @aggregate(b) AS m FROM @source(parent) a @inner_or_left child b ON @on(a, b) {|WHERE @pred({a|b})} GROUP BY a.id {|, a.i} ORDER BY a.id @direction @limit;
SELECT a.id, q.m FROM @source(parent) a @join (SELECT b.k, @aggregate(b) AS m FROM child b @where(b) GROUP BY b.k {3~|, b.j}) q ON q.k = a.{3~id|k|f|n} {|AND @pred(a)} @where(a) {|ORDER BY a.id, q.k @limit};
