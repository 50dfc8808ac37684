@t := {parent|child|sibling|grandchild};
@pairs := {4~@t|@source(@table)} a {8~@inner_or_left|@join} @t b ON {2~b.k = a.id|b.id = a.k|@on(a, b)} {3~|@inner_or_left @t c ON @on({a|b}, c)};
@either := ({3~@key(a) = @int|@pred(a)} OR {3~@key(b) = @int|2~@pred(b)|b.id IS NULL|@pred2(a, b)} {4~|OR @pred({a|b})});
@shown := {3~a.id, b.i|DISTINCT a.id, a.s|@expr(a) AS c, @expr(b) AS c2|count(*) AS c|@aggregate(a) AS c|a.id, count(*) OVER () AS c};

SELECT @shown FROM @pairs WHERE @either @and({a|b});
SELECT {|DISTINCT} a.id, a.i FROM @pairs WHERE @either ORDER BY {|a.i @direction,} a.id @direction @limit;
SELECT a.id, a.s, @aggregate(b) AS c FROM @pairs WHERE @either GROUP BY {a.id|a.id, a.s|ROLLUP (a.id, a.s)};
SELECT w.id FROM (SELECT {|DISTINCT} a.id, b.i FROM @pairs WHERE @either) w WHERE {w.i|6 / coalesce(w.i, 1)} > 1;
SELECT @shown FROM @t a JOIN @t b ON @on(a, b) OR @on(a, b) @where({a|b});
SELECT a.id, a.i FROM @t a WHERE @pred(a) OR {EXISTS (SELECT 1 FROM @t b WHERE @on(a, b))|a.k IN (SELECT b.id FROM @t b @where(b))} {|ORDER BY a.id @limit};
