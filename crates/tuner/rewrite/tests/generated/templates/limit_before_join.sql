@late := {3~@inner_or_left parent b ON b.id = a.k {5~|AND @pred({a|b})}|3~LEFT JOIN @source(@table) b ON @on(a, b)
  |@inner_or_left sibling c ON c.id = a.j @inner_or_left parent b ON b.id = c.k
  |LEFT JOIN LATERAL (SELECT * FROM @table x WHERE x.k = a.id ORDER BY @total(x) LIMIT 1) b ON true};
@page := {3~LIMIT @count|2~LIMIT @count OFFSET {1|2|@param({0|1|NULL})}};

SELECT {6~|DISTINCT} a.id, {3~a.s|@expr(a)} AS c, @expr(b) AS e FROM {4~child|@source(@table)} a @late @where({5~a|b}) ORDER BY @order(a) {5~|, b.id} @page;
SELECT a.*, {3~(SELECT @aggregate(x) FROM @table x WHERE @on(a, x))|count(*) OVER ()|@failing(a)} AS c FROM @table a @where(a) ORDER BY @order(a) LIMIT @count OFFSET 1;
