SELECT a.id, @column(a) AS c FROM @source(@table) a
WHERE @key(a) NOT IN (SELECT @key(b) FROM @source(@table) b @where(b)) @and(a) {|ORDER BY 1 DESC};

SELECT a.id, c.i FROM parent a @join child c ON @on(a, c)
WHERE {a|c}.id NOT IN (SELECT {b|g}.id FROM sibling b @join grandchild g ON g.j = b.id {|WHERE @pred2(a, b)});

#c={s|n|f|d} SELECT a.id FROM @table a
WHERE (a.id, a.#c) NOT IN (SELECT b.k, b.#c FROM @table b WHERE b.k > 0 AND b.#c IS NOT NULL {3~|ORDER BY 1, 2 LIMIT 2}) AND a.#c IS NOT NULL;
