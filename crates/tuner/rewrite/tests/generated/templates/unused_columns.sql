@from := @table a @inner_or_left @source(@table) b ON @on(a, b) @where({3~a|b});
@inner := {4~SELECT DISTINCT a.id, @expr({4~a|b}) AS c, a.s FROM @from
  |2~SELECT a.id, @aggregate(b) AS c FROM @from GROUP BY a.id {4~|HAVING count(*) > 1}
  |SELECT DISTINCT a.k AS id, {a.n::text|a.n|count(*) OVER ()} AS c FROM @from
  |SELECT @aggregate(a) AS id, 1 AS c FROM @from};

SELECT {5~count(*)|count(q.c)|max(q.id)|q.id} FROM (@inner {4~|ORDER BY 1|ORDER BY 1, 2 @limit}) q;
