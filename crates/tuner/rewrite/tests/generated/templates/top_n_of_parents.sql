SELECT {8~|DISTINCT} a.id, a.ts {|, @expr(a) AS c} FROM @children ORDER BY @newest @limit;
SELECT a.id, a.s FROM @children ORDER BY @newest LIMIT @count;
