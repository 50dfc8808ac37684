@result := {3~@aggregate(x)|count(*)|1.2 * avg(x.n)|coalesce(sum(x.i), 0)|max(x.i) + a.id};
@numeric := {avg(x.i)|max(x.i)|1.2 * avg(x.n)|count(*)|sum(x.i)|6 / sum(x.i)};
@shown := {3~a.id, @column(a) AS c|count(*) AS c|@aggregate(a) AS c|DISTINCT a.k};
@plain_table := {parent|child|sibling};

#t={@table} #c={k|j|s|n|f} SELECT @shown FROM #t a {2~|@join parent p ON @on(p, a)}
WHERE a.{i|n} @cmp (SELECT @numeric FROM #t x WHERE x.#c = a.{8~#c|k} {5~|AND @pred(x)}) @and(a);
#t={@table} #c={k|j|s|n} SELECT a.id, (SELECT @result FROM #t x WHERE x.#c = a.#c {3~|AND x.i = a.i}) AS c FROM #t a @where(a) {2~|ORDER BY a.id @limit};
#t={@plain_table} #p={id|id|k} #v={0|1} SELECT @shown FROM {#t a, parent p|parent p, #t a}
WHERE p.#p = a.k AND a.i > #v AND @pred(p) AND a.i @cmp (SELECT @numeric FROM #t x WHERE x.k = {p.#p|a.k} {|AND x.i > #v});
SELECT a.id, s.id AS c FROM child a JOIN sibling s ON s.id = a.j {|LEFT JOIN parent p ON @on(p, a)}
WHERE a.i @cmp (SELECT @numeric FROM child x, sibling y WHERE y.id = x.j AND x.k = a.k) @and({a|s});
WITH t AS (SELECT z.k, z.j, sum(z.i) AS i, max(z.n) AS n FROM @table z @where(z) GROUP BY z.k, z.j)
SELECT a.k, a.j FROM t a WHERE a.i @cmp (SELECT @numeric FROM t x WHERE x.k = a.k);
#t={@plain_table} SELECT a.k, count(*) AS c, (SELECT @numeric FROM #t x WHERE x.k = a.k) AS c2 FROM #t a @where(a) GROUP BY a.k;
