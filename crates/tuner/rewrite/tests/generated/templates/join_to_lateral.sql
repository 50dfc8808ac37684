@groups := {4~SELECT x.#k AS k, @aggregate(x) AS v FROM @table x @where(x) GROUP BY {5~x.#k|x.#k, x.b|ROLLUP (x.#k)} {4~|HAVING count(*) > 1|ORDER BY 1 LIMIT 2}
  |SELECT DISTINCT x.#k AS k, x.i AS v FROM @table x
  |SELECT DISTINCT ON (x.#c) x.#k AS k, x.i AS v FROM @table x ORDER BY x.#c, x.id @direction
  |2~SELECT x.#k AS k, {rank()|row_number()|sum(x.i)} OVER ({5~PARTITION BY x.#c|} ORDER BY x.{id|i}) AS v FROM @table x};

#k={2~id|k} #c={5~#k|j} SELECT a.id, g.v FROM @source(@table) a {4~@inner_or_left|@join} (@groups) g ON g.k = a.{4~id|2~k|n|f} {3~|AND g.v IS NOT NULL|AND @pred(a)}
{3~|@inner_or_left @table b ON b.k = {g.k|a.id}} @where(a);
#k={4~id|k} #c={5~#k|j} SELECT a.id, g.v FROM (@groups) g, @table a WHERE a.{id|k} = g.k @and(a);
#k={id|k} SELECT a.id, g.v FROM {parent|sibling} a @inner_or_left (SELECT x.#k AS k, {count(*)|sum(x.i)|max(x.n)} AS v FROM {child|grandchild} x @where(x) GROUP BY x.#k) g ON g.k = a.id @where(a);
SELECT a.id, g.i FROM parent a @inner_or_left (SELECT x.k, x.i, rank() OVER (PARTITION BY x.k ORDER BY x.i @direction) AS v FROM child x) g ON g.k = a.id AND g.v <= {1|2};
