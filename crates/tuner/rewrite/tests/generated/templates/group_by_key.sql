@from := {4~@table a|3~child a @inner_or_left @source(parent) b ON b.id = a.k|2~@source(@table) a @join @table b ON @on(a, b)} @where(a);
@derived := {@number(a)|lower(a.s)|a.n::text|(SELECT @aggregate(x) FROM @table x WHERE @on(a, x))|EXISTS (SELECT 1 FROM @table x WHERE @on(a, x))};

#c={@column(a)} SELECT a.id, #c AS c FROM @from GROUP BY a.id, #c {3~|HAVING a.id > @int|HAVING 6 / a.id > 1} {2~|ORDER BY a.id @limit};
SELECT a.{6~id|k}, @derived AS c, @aggregate({a|b}) AS total FROM @table a @inner_or_left @table b ON @on(a, b) @where(b) GROUP BY 1, 2;
