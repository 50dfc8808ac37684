@outer_from := {6~@source(@table) a|parent p @inner_or_left child a ON @on(p, a)|parent a @join child p ON @on(a, p)};
@rows := {6~{parent|child|sibling} x|@source(@table) x|@table x @inner_or_left @table y ON y.id = x.k};
@link := {3~x.j = a.id|3~x.i = a.i|2~@on(a, x)|x.i = a.id AND x.i = a.j} {3~|AND @pred(x)};
@lookup(v) := {2~(SELECT #v FROM @rows WHERE x.id = a.k @and(x) {3~|LIMIT @count})
  |4~(SELECT #v FROM @rows WHERE @link ORDER BY @order(x) LIMIT 1 {8~|OFFSET 1})
  |(SELECT x.i FROM @rows WHERE @link ORDER BY x.{4~i|k} @direction LIMIT 1)};

SELECT a.id, @lookup({4~@expr(x)|x.i + a.i}) AS c FROM @outer_from @where(a) {3~|ORDER BY a.id @direction @limit};
SELECT a.id FROM @outer_from WHERE {4~@lookup(@number(x)) @cmp @number(a)|@lookup(@expr(x)) IS NULL|6 / @lookup(x.i) > 1} @and(a);
SELECT a.id, count(*) AS c, @lookup(@column(x)) AS c2 FROM @outer_from GROUP BY a.id, a.i, a.j, a.k;
#v={i|d|id} SELECT a.id, (SELECT x.#v FROM {child|sibling} x WHERE x.{j|i|n} = a.{id|k} @and(x) ORDER BY x.#v @direction LIMIT 1) AS c FROM @outer_from;
SELECT a.id FROM @outer_from WHERE (SELECT @key(x) FROM {parent|sibling} x WHERE x.id = @key(a)) @cmp @int;
