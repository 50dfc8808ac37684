-- Statements of no particular shape. A select's relations are a, b and c; a subquery's are x and y.

@any := {2~a|2~b};
@from := {3~@source(@table) a @join @source(@table) b ON @on(a, b)
  |3~@source(parent) a @join @source(child) b ON @on(a, b)
  |3~parent a @join child b ON @on(a, b) @join {grandchild c ON @on(b, c)|sibling c ON @on(a, c)|sibling c ON c.id = b.j}
  |child a @join parent b ON b.id = a.k
  |@table a @inner_or_left @table b USING (k)
  |@table a CROSS JOIN @table b
  |(@table a @join @table c ON @on(a, c)) @join @table b ON @on(a, b)
  |@table a LEFT JOIN LATERAL (SELECT * FROM @table x WHERE @on(a, x) {|ORDER BY @total(x) LIMIT @count}) b ON true};
@inner(a) := {4~@source(@table) x|@table x @join @table y ON @on(x, y)} WHERE {3~@on(#a, x) @and(x)|@pred(x)|@on(#a, x) AND @nesting(x)};
@nesting(x) := {|NOT} EXISTS (SELECT 1 FROM @table v WHERE @on(#x, v));
@scalar(a) := {4~(SELECT @aggregate(x) FROM @inner(#a))|(SELECT x.i FROM @inner(#a) ORDER BY x.i @direction LIMIT 1)|(SELECT x.i FROM @table x WHERE x.id = #a.k)};
@condition := {4~@pred2(a, b)
  |2~{|NOT} EXISTS (SELECT {3~1|*|count(*)} FROM @inner(@any))
  |2~@key(@any) {|NOT} IN (SELECT {4~|DISTINCT} @key(x) FROM @inner(@any))
  |@key(@any) @cmp {ANY|ALL} (SELECT @key(x) FROM @inner(@any))
  |2~@key(@any) @cmp (SELECT {count(*)|sum(x.i)|avg(x.n)|max(x.k)} FROM @inner(@any))
  |2~(@condition OR @condition)|2~@condition AND @condition|NOT (@condition)};
@filter := {|3~WHERE @condition};
@output := {6~@expr(@any)|@scalar(@any)|@window};
@window := {count(*)|sum(@key(@any))|rank()|dense_rank()|max(@key(@any))} OVER ({|PARTITION BY @key(@any)} {|ORDER BY @key(@any)});
@sorted := {2~|ORDER BY 1 @direction|ORDER BY 2 @direction, 1 @direction {|@limit}};
@plain := SELECT {3~|DISTINCT} @key(@any) AS c1, @output AS c2 FROM @from @filter;
@numbers := SELECT {3~|DISTINCT} @key(@any) AS c1, @number(@any) AS c2 FROM @from @filter;
@grouped := #g={@key(@any)} SELECT #g AS c1, @aggregate(@any) AS c2 FROM @from @filter
  GROUP BY {8~#g|2~#g, @column(@any)|ROLLUP (#g)|GROUPING SETS ((#g), (@key(@any)), ())} {3~|HAVING count(*) @cmp @int};
@pair := {@numbers|@grouped|@numbers {UNION|UNION ALL|EXCEPT|INTERSECT ALL} @numbers|@numbers ORDER BY 1, 2 @limit};

@plain @sorted;
@plain @sorted;
@grouped @sorted;
@grouped @sorted;
@pair;
SELECT @aggregate(@any) AS c1, @aggregate(@any) AS c2 FROM @from @filter;
SELECT {|DISTINCT} a.* FROM @from @filter ORDER BY @order(a) {|@limit};
SELECT DISTINCT ON (a.k) a.k, b.i FROM @from @filter ORDER BY a.k, b.i @direction;
SELECT q.c1, {q.c2|t.i} FROM (@pair) q @join @table t ON t.{id|k} = q.c1 {|WHERE q.c1 @cmp @int} {|ORDER BY 1, 2 @limit};
WITH q AS {2~|MATERIALIZED|NOT MATERIALIZED} (@pair) SELECT q.c1, {r.c2|q.c2} FROM q @join q r ON r.c1 = q.c1 {|+ 1} {|WHERE q.c1 @cmp @int {|AND r.c1 @cmp @int}};
WITH RECURSIVE q AS (SELECT a.id, 1 AS depth FROM parent a @where(a) UNION ALL SELECT a.id, q.depth + 1 FROM q JOIN parent a ON a.k = q.id WHERE q.depth < 3 {|AND @nesting(a)})
  SELECT q.id, q.depth FROM q {|WHERE q.depth @cmp @int};
