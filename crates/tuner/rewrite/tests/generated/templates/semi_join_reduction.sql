@total_of(a) := {3~count(*)|3~sum(#a.{i|n})|max(#a.i)|@aggregate(#a)};
@base := {8~parent|8~child|6~sibling|@source(@table)};
@body := {14~SELECT x.k, x.j, count(*) AS v FROM {parent|child|sibling} x GROUP BY 1, 2
  |8~SELECT x.{8~k|n|f} AS k, x.j, @total_of(x) AS v FROM @base x {2~|@where(x)} GROUP BY {9~1, 2|ROLLUP (1, 2)} {4~|HAVING count(*) > 1}
  |4~SELECT {|DISTINCT} x.k, x.j, {5~x.i|@number(x)|CASE WHEN x.i {>|=|<>|>=} 0 THEN x.n / x.{3~i|k} {|ELSE x.n / x.i} END|x.n / nullif(x.i, 0)} AS v FROM @base x {2~|@join @table y ON @on(x, y)} {|@where(x)}
  |2~SELECT x.k, x.j, {sum(x.i)|rank()} OVER (PARTITION BY x.{2~k|j} ORDER BY x.i) AS v FROM @base x
  |SELECT x.k, x.j, x.i AS v FROM @base x ORDER BY 1, 2, 3 @limit
  |SELECT DISTINCT ON (x.k) x.k, x.j, x.i AS v FROM @base x ORDER BY 1, 2, 3
  |SELECT max(x.k) AS k, 1 AS j, count(*) AS v FROM @base x
  |SELECT u.k, u.j, count(*) AS v FROM (SELECT x.k, x.j FROM @base x {UNION|UNION ALL|INTERSECT ALL|EXCEPT} SELECT x.{3~id|n}, x.j FROM @base x) u GROUP BY 1, 2
  |2~SELECT x.k, 1 AS j, sum(x.i) AS v FROM @base x GROUP BY x.k {3~UNION ALL|UNION|EXCEPT|INTERSECT} SELECT x.{5~k|n|f}, {2|2.0|NULL}, sum(x.i) FROM @base x GROUP BY 1};
@keeps(a) := {8~#a.i @cmp @int|2~#a.b|#a.j IN (1, 2)|3~@pred(#a)};

SELECT a.id, b.v FROM @base a {2~JOIN|@join} (@body) b ON b.k = a.{5~id|k|n|f} {3~|AND @keeps(a)} WHERE @keeps(a);
WITH q AS {|MATERIALIZED} (@body) SELECT a.id, b.v FROM {2~@base a @inner_or_left q b|q b @join @base a} ON b.k = a.id {3~|AND @keeps(a)} WHERE @keeps(a);
WITH q AS (@body) SELECT a.id, b.v FROM @base a, q b WHERE b.k = a.id AND @keeps(a) UNION ALL SELECT a.id, b.v FROM @base a @join q b ON b.{k|j} = a.id WHERE @keeps(a);
SELECT a.id, b.v FROM child a @join parent p ON p.id = a.k @and(p) @inner_or_left (@body) b ON b.k = a.j WHERE @keeps({3~p|a});
WITH q AS MATERIALIZED (@body) SELECT a.id FROM child a {|@join parent p ON p.id = a.k AND @keeps(p)} WHERE @keeps(a) {6~AND|OR}
{a.j {3~|NOT} IN (SELECT b.k FROM q b {2~|@join sibling s ON s.id = b.k})|{|NOT} EXISTS (SELECT 1 FROM q b WHERE b.k = a.j)};
SELECT a.id FROM @base a WHERE @keeps(a) AND a.{id|k} {6~|NOT} IN (SELECT b.k FROM (@body) b WHERE b.v > 0);
