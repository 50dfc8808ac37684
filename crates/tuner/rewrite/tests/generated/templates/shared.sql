-- Definitions for all templates. An argument named a or b is the alias of a relation with all columns.

-- What is run. Inside a statement, #outer is a number, which may be a column of a query around it.
@nested := #outer={1} {24~@statement
  |SELECT * FROM (@statement) w
  |SELECT count(*) FROM (@statement) w
  |SELECT {|DISTINCT} w.c1 FROM (@statement) w (c1) {|WHERE w.c1 IS NOT NULL}
  |SELECT w.c1, count(*) FROM (@statement) w (c1) GROUP BY w.c1
  |WITH w AS {|MATERIALIZED} (@statement) SELECT * FROM w
  |WITH w (c1) AS (@statement) SELECT w1.c1, w2.c1 AS c2 FROM w w1 @join w w2 ON w1.c1 = w2.c1
  |#q={@statement} (#q) {UNION ALL|UNION|INTERSECT ALL} (#q)
  |#outer={o.{k|i|id}} SELECT o.id FROM @table o WHERE {|NOT} EXISTS (@statement)
  |#outer={o.{k|i|id}} SELECT o.id, (SELECT count(*) FROM (@statement) w) AS c FROM @table o
  |#outer={o.{k|i|id}} SELECT o.id AS o_id, w.* FROM {2~@table o|parent o0 LEFT JOIN child o ON o.k = o0.id} {CROSS JOIN LATERAL (@statement) w|LEFT JOIN LATERAL (@statement) w ON true}};

@view := {SELECT * FROM parent WHERE i > 0
  |SELECT * FROM parent UNION ALL SELECT * FROM parent WHERE b
  |SELECT p.* FROM parent p JOIN child c ON c.k = p.id
  |SELECT p.* FROM child c LEFT JOIN parent p ON c.k = p.id
  |SELECT id, k, j, 6 / i AS i, n, f, s, b, d, ts, tz, js FROM child};

-- Relations. @source(t) is the table t, or now and then something else with its columns.
@table := {4~parent|4~child|3~sibling|3~grandchild|viewed};
@source(t) := {30~#t|viewed
  |(SELECT * FROM #t z WHERE @pred(z))
  |(SELECT * FROM #t UNION ALL SELECT * FROM #t z WHERE @pred(z))
  |(SELECT z.* FROM @table y @join #t z ON @on(y, z))
  |(SELECT * FROM #t z ORDER BY @total(z) LIMIT 3)};
@join := {6~JOIN|4~LEFT JOIN|RIGHT JOIN|FULL JOIN};
@inner_or_left := {3~JOIN|2~LEFT JOIN};
-- A join condition, in which b usually refers to a.
@on(a, b) := {12~#b.k = #a.id|3~#a.id = #b.k|2~#b.id = #a.k|2~#b.k = #a.k|#b.j = #a.id|#b.s = #a.s|#b.n = #a.n|#b.f = #a.id|#b.i = #a.n|#b.d = #a.ts
  |#b.k = #a.k AND #b.j = #a.j|2~#b.k = #a.id AND @pred(#b)|#b.k = #a.id AND @pred(#a)|#b.k = #a.id AND #b.i @cmp #a.i};

-- Constants, some of them parameters.
@value(v) := {12~#v|4~@param(#v)|@param({#v|NULL})};
@int := {8~@value({0|1|1|2|2|3})|#outer};
@decimal := @value({1|1.0|1.00|2.5|0.5});
@text := @value({'a'|'a'|'A'|'a '|'b'|'1'|''});
@day := {4~'2010-11-07'|2~'2010-11-06'|2~'2010-11-08'|'2010-10-31'|'2010-11-01'|'2010-10-17'|'2010-12-31'|'2011-01-01'|'2011-12-30'|'infinity'};
@date := {2~@value(@day)|DATE @day};
@time := @value({2~@day|'2010-11-07 00:30'|'2010-11-07 01:30'|'2010-11-07 02:30'|'2010-11-06 23:59:59.999999'});
@count := {8~{1|2|3|5}|2~@param({1|2|3})|0|@param({0|NULL})};

-- Expressions.
@cmp := {3~=|<|<=|>|>=|<>};
@key(a) := #a.{2~id|2~k|j|i};
@column(a) := #a.{3~id|3~k|j|3~i|2~n|f|2~s|b|d|ts|tz|js};
@number(a) := {6~@key(#a)|3~#a.n|#a.f|#a.i + 1|#a.n * 2|#a.n * #a.i|coalesce(#a.i, 0)|CASE WHEN @pred(#a) THEN #a.i ELSE 0 END|#a.i / 2|@failing(#a)};
@expr(a) := {10~@column(#a)|3~@number(#a)|lower(#a.s)|#a.n::text|#a.s || 'x'|#a.ts::date|(#a.k IS NULL)|coalesce(#a.s, 'none')|#a.js ->> 'a'|1|'x'|NULL};
-- It fails on some rows. @guarded keeps it from them.
@failing(a) := {3~6 / #a.i|6 / #a.k|#a.s::int|#a.i * 1000000000|inverse(#a.i)};
@guarded(a) := {CASE WHEN #a.i <> 0 THEN 6 / #a.i > 2 END|6 / nullif(#a.i, 0) > 2|(#a.i = 0 OR 6 / #a.i > 2)|(#a.i <> 0 AND 6 / #a.i > 2)};

-- Conditions on one relation, and on two.
@pred(a) := {8~@key(#a) @cmp @int|3~@key(#a) {>=|<>} @int|2~#a.n @cmp @decimal|#a.f @cmp 1|2~#a.s @cmp @text|2~{|NOT} #a.b|#a.b IS NOT {TRUE|FALSE}
  |3~@column(#a) IS {|2~NOT} NULL|2~@key(#a) {2~|NOT} IN (@int, {3~2|NULL})|@key(#a) BETWEEN @int AND 3|#a.i = ANY (@param('\{1,2\}'))
  |#a.d @cmp @date|#a.{ts|tz} @cmp @time|#a.s LIKE {3~'a%'|lower('%A')|@text || '%'|'a%!' ESCAPE '!'}|extract({year|month} FROM #a.{d|ts}) > 10|#a.n::text = '1.0'|coalesce(@key(#a), 1) = @int|#a.k @cmp #a.j|@key(#a) IS DISTINCT FROM @int
  |2~(@pred(#a) OR @pred(#a))|NOT (@pred(#a))|@guarded(#a)|@failing(#a) > 1};
@pred2(a, b) := {3~@pred(#a)|3~@pred(#b)|2~@key(#a) @cmp @key(#b)|(@pred(#a) OR @pred(#b))|@pred(#a) AND @pred(#b)};
@where(a) := {|WHERE @pred(#a)};
@and(a) := {2~|AND @pred(#a)};

@aggregate(a) := {4~count(*)|2~count(@column(#a))|3~sum(#a.{i|n|k})|sum(@number(#a))|2~{min|max}(#a.{i|n|s|d|id|f})|2~avg(#a.{i|n})|count(DISTINCT @column(#a))
  |sum(DISTINCT #a.i)|bool_{and|or}(#a.b)|{count(*)|sum(#a.i)} FILTER (WHERE @pred(#a))|array_agg(#a.i ORDER BY #a.i)|stddev_samp(#a.i)|{sum|avg}(#a.f)};

-- Orders. @total(a) leaves only rows that look alike tied.
@direction := {5~|3~DESC|NULLS FIRST|DESC NULLS LAST};
@total(a) := #a.id @direction, #a.k, #a.j, #a.i, #a.n::text, CAST(#a.s AS text) COLLATE "C";
@order(a) := {|2~#a.{i|k|ts|s|n} @direction,} #a.id @direction;
@limit := {8~LIMIT @count|2~LIMIT @count OFFSET {1|@param({1|2|NULL})}|OFFSET 1|FETCH FIRST 2 ROWS {ONLY|WITH TIES}};

-- The children of several parents, in the order of an index.
@listed_parents := a.k {3~IN (SELECT {3~p.id|p.k|p.n} FROM @source(parent) p @where(p))|2~IN (@int, 2, {1|3|NULL})|= ANY ({@param('\{1,2,2,NULL\}')|'\{1,3\}'|ARRAY[1, 2]})};
@children := {4~@child_table a WHERE @listed_parents @and(a)
  |3~@source(parent) p JOIN @child_table a ON a.k = p.{4~id|k} {|WHERE @pred2(a, p)}
  |@child_table a @inner_or_left sibling s ON s.{id|k} = a.j WHERE @listed_parents @and(s)
  |@child_table a JOIN parent p ON p.id = a.k @inner_or_left sibling s ON s.k = {a|p}.id @where({a|p|s})
  |@child_table a @where(a)};
@child_table := {3~child|sibling|grandchild};
@newest := a.ts @direction, a.id @direction;
