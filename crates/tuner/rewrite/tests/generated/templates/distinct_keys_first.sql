@many := @inner_or_left @source(@table) b ON b.{3~k|j} = a.id;
@wide := {3~a.*|3~a.id, a.n, a.s, a.ts, @expr(a) AS c|a.id, a.i, a.n, a.s, @expr(b) AS c|a.k, a.i, a.n, a.s AS c|a.id, (SELECT @aggregate(x) FROM @table x WHERE @on(a, x)) AS c};

SELECT DISTINCT @wide FROM @table a @many @where({a|b}) {3~|ORDER BY a.id @direction};
SELECT DISTINCT a.id, a.k, a.j, a.i, a.d, a.ts FROM @table a @many @where({a|b}) ORDER BY @order(a), a.k, a.j, a.i, a.d, a.ts @limit;
SELECT DISTINCT a.id, a.i, a.n, a.s, p.id AS p_id, p.f, p.d, @expr(p) AS c FROM child a @many @inner_or_left parent p ON p.id = a.k {3~|AND @pred(p)} @where({a|b|p})
{|ORDER BY {a.i|p.f} @direction, a.id, p.id @limit};
