SELECT a.id, @column(a) AS c FROM @source(@table) a
WHERE @key(a) NOT IN (SELECT @key(b) FROM @source(@table) b @where(b)) @and(a) {|ORDER BY 1 DESC};

SELECT a.id, c.i FROM parent a @join child c ON @on(a, c)
WHERE {a|c}.id NOT IN (SELECT {b|g}.id FROM sibling b @join grandchild g ON g.j = b.id {|WHERE @pred2(a, b)});

#c={s|n|f|d} SELECT a.id FROM @table a
WHERE (a.id, a.#c) NOT IN (SELECT b.k, b.#c FROM @table b WHERE b.k > 0 AND b.#c IS NOT NULL {3~|ORDER BY 1, 2 LIMIT 2}) AND a.#c IS NOT NULL;

SELECT a.id FROM @table a WHERE a.i NOT IN (SELECT b.c FROM (SELECT z.k, @number(z) AS c FROM @table z WHERE z.i <> 0 AND z.k <> 0) b);

#c={k|i|s} SELECT a.id FROM @table a
WHERE {|@pred(a) OR} {NOT (a.#c IN (SELECT b.#c FROM @table b @where(b)) AND a.#c IS NOT NULL)|a.#c <> ALL (SELECT {|DISTINCT} b.#c FROM @table b {|WHERE b.j = a.j})};

SELECT a.id, c.id AS c FROM parent a @inner_or_left child c ON c.k = a.id
AND @key({a|c}) NOT IN (SELECT b.k FROM @table b {GROUP BY b.k {|HAVING count(*) > 1}|UNION SELECT z.id FROM @table z @where(z)});
