-- What ORMs write: DISTINCT, counts of subqueries, unused joins, pages and cursors.

@joins := {3~@inner_or_left @source(parent) b ON b.id = a.k {3~|AND @pred({a|b})}|3~@inner_or_left @source(@table) b ON @on(a, b)|@join @table b ON @on(a, b)
  |@inner_or_left parent b ON b.id = a.k @inner_or_left sibling c ON c.{id|k} = {a.j|b.id|b.k}|LEFT JOIN sibling c ON c.id = a.j JOIN parent b ON b.id = c.k
  |@inner_or_left (SELECT x.k, x.k AS id, max(x.i) AS i FROM @table x GROUP BY x.k) b ON b.k = a.id};
@from := {3~@source(child)|@source(@table)} a @joins {|WHERE @pred({2~a|b})};
@wide := {3~a.*|2~a.id, @expr(a) AS c|a.k, a.j|2~a.id, @expr(b) AS c|a.id, b.id AS c|@expr(a) AS c|a.id, count(*) OVER () AS c|a.id, (SELECT @aggregate(x) FROM @table x WHERE @on(a, x)) AS c};
@inner := {3~SELECT {|DISTINCT} @wide FROM @from|SELECT a.id, @aggregate(b) AS c FROM @from GROUP BY a.id {|, b.id}|SELECT @aggregate(a) AS c FROM @from|SELECT a.id, a.s AS c FROM @from GROUP BY a.id, a.s {|HAVING count(*) > 1}
  |SELECT a.id, a.k AS c FROM @from {UNION|UNION ALL|EXCEPT} SELECT a.id, a.k FROM @table a|SELECT DISTINCT ON (a.k) a.k AS id, b.i AS c FROM @from ORDER BY a.k, b.i};

SELECT {|2~DISTINCT} @wide FROM @from;
SELECT {|DISTINCT} @wide FROM @from ORDER BY {3~@order(a)|a.id, b.id|1} @limit;
SELECT {3~count(*)|count(q.c)|max(q.id)|q.id|1} FROM (@inner {2~|ORDER BY 1 {|@limit}}) q;
SELECT a.id FROM @table a WHERE {a.k IN (SELECT q.id FROM (@inner) q)|{|NOT} EXISTS (@inner)|a.k {|NOT} IN (SELECT {|DISTINCT} a.k FROM @from {|ORDER BY 1})};
SELECT @aggregate(a) AS c FROM @from;
#g={@column(a)} SELECT #g AS g, {max(a.i)|count(DISTINCT a.id)|count(*)} AS c FROM @from GROUP BY #g;
SELECT a.id, @aggregate(a) AS c FROM {@source(@table) a|@from} GROUP BY a.id {|, a.s};

-- The top rows of each parent.
@ranked := SELECT a.id, a.k, a.i, {4~row_number()|rank()|dense_rank()} OVER (PARTITION BY a.{4~k|j|s|n} {4~|, a.j} ORDER BY @order(a)) AS r {5~|, count(*) OVER () AS c} FROM {3~@source(child) a @where(a)|@from};
@top := q.r {<=|=|<} @count;
SELECT q.id, q.k, q.r FROM (@ranked) q WHERE @top {2~|AND q.i > 0|AND q.k IN (1, 2)};
SELECT p.id, q.id AS c FROM parent p @inner_or_left (@ranked) q ON q.k = p.id {AND|WHERE} @top {|AND @pred(p)};
SELECT DISTINCT ON (a.k) a.k, a.id FROM {3~@source(child) a {|WHERE @pred(a)|WHERE a.k IN (1, 2, 1, NULL)}|@from} ORDER BY a.k @direction, @order(a) {3~|@limit};

-- Cursors.
#c={i|k|n|f} #v={@int} #o={<|>} SELECT a.id, a.#c FROM {3~@table a|parent p LEFT JOIN child a ON a.k = p.id}
WHERE {6~|NOT} (a.#c #o{5~|=} #v OR (a.#c = {6~#v|@int} AND a.id {4~#o|#o=|<} @int)) {6~|IS NULL} @and(a) {|ORDER BY a.#c @direction, a.id @direction @limit};
#c={ts|tz|d} #v={@time} #o={<|>} SELECT a.id, {a.#c|a.#c #o #v OR a.#c = #v AND a.id #o 2} AS c FROM @table a WHERE a.#c #o= #v AND (a.#c #o #v OR a.id #o @int);
