@range(c) := {4~#c {<|>|>=|<>} @int|2~#c IN (@int, 2)|#c BETWEEN @int AND 3|(#c < 2 OR #c IS NULL)|#c::text <> '1.0'|6 / #c > 2|coalesce(#c, 1) < 2};

#c={6~id|3~k|n|f} SELECT a.id, b.i FROM @source(@table) a @join @source(@table) b ON b.{4~k|#c} = a.#c {3~|AND @range({a.#c|b.k})} WHERE @range({4~a.#c|b.k}) @and({a|b});
SELECT a.id, b.i, c.i AS c FROM parent a @inner_or_left child b ON b.k = a.id {2~|AND @range(a.id)} @join sibling c ON c.k = {a.id|b.k} WHERE @range({3~a.id|b.k|c.k});
SELECT a.id, b.i FROM @table a, @table b WHERE a.s = b.s AND {a.s {<|<>} @text|a.s LIKE 'a%'|(a.s = 'a' AND @pred(a) OR a.s = 'b' AND @pred(b))};
