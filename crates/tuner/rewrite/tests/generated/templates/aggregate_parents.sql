-- Aggregates of children, grouped by the key of their parent.

@kid(a) := {3~count(#a.id)|2~count(DISTINCT #a.{id|i})|2~{sum|avg}(#a.{i|n})|{min|max}(#a.{i|ts|s})|count(*)|sum(CASE WHEN @pred(#a) THEN {1|#a.i} {|2~ELSE 0} END)
  |count(*) FILTER (WHERE @pred(#a))|string_agg(DISTINCT #a.i::text, ',')|sum(#a.n * a.i)|@aggregate(#a)};
@page := {2~|ORDER BY a.id @direction @limit};

SELECT a.id {|, a.s}, @kid(b) AS m {|, @kid(b) AS m2} FROM parent a @inner_or_left child b ON b.k = a.id @and({b|b|a}) {2~|WHERE @pred({a|a|b})} GROUP BY a.id {3~|HAVING @kid(b) IS NOT NULL} @page;
SELECT a.id, @kid(b) AS m, @kid(c) AS m2 FROM parent a @inner_or_left child b ON b.k = a.id @and(b) @inner_or_left sibling c ON {4~c.k = a.id|@on({a|b}, c)} {2~|WHERE @pred({a|a|b|c})} GROUP BY a.id {4~@page|, a.i|, b.id};
SELECT a.id, @kid({b|c}) AS m FROM parent a @inner_or_left child b ON {3~b.k = a.id|@on(a, b)} @inner_or_left grandchild c ON {3~c.k = b.id|@on({a|b}, c)} GROUP BY a.id @page;
SELECT a.id, c.i, @kid(b) AS m FROM child a @inner_or_left sibling c ON c.id = a.j @inner_or_left grandchild b ON b.k = {3~a|c}.id GROUP BY a.id, {c.id|c.i} {|ORDER BY a.id, c.i, m LIMIT 2};
