@shown := {4~DISTINCT a.id, a.i|2~DISTINCT @column(a) AS c|{min|max}(a.i) AS c|count(DISTINCT a.k) AS c|a.id|count(*) AS c};
@pairs := @source(@table) a {5~JOIN|@join} @source(@table) b ON {3~b.k = a.id|@on(a, b)} {3~|@inner_or_left @table c ON @on({a|b}, c)};

SELECT @shown FROM @pairs {|WHERE @pred2(a, b)};
SELECT DISTINCT a.id, a.k FROM @pairs @where(b) ORDER BY a.id @direction, a.k @limit;
SELECT a.k, {max(a.i)|bool_or(a.b)|sum(DISTINCT a.i)|sum(a.i)} AS c FROM @table b, @table a WHERE @on(a, b) @and(b) GROUP BY a.k;
SELECT @shown FROM parent a LEFT JOIN child b ON @on(a, b) {|LEFT JOIN grandchild c ON @on({a|b}, c)} WHERE @pred(a) OR @pred(b) {3~|OR @pred2(a, b)};
SELECT z.id FROM @table z WHERE z.id {3~|NOT} IN (SELECT a.{id|k} FROM @pairs @where(b) {5~|ORDER BY 1 LIMIT 2});
WITH w AS (SELECT a.id, a.k, b.i FROM @pairs)
SELECT z.id {5~|, (SELECT count(*) FROM w) AS c} FROM @table z WHERE z.id IN (SELECT w.{3~id|i} FROM w) {|AND EXISTS (SELECT 1 FROM w WHERE w.k = z.k)};
SELECT a.k FROM @pairs {3~UNION|UNION ALL|EXCEPT|EXCEPT ALL} SELECT z.k FROM @table z;
