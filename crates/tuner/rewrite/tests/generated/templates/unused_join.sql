@unread := LEFT JOIN {3~@source(@table) b ON @on(a, b)|(SELECT x.k, max(x.i) AS i FROM @table x GROUP BY x.k {3~|, x.j}) b ON b.k = a.id};

SELECT {3~DISTINCT|} a.k, @expr(a) AS c FROM @source(@table) a @unread @where(a);
SELECT {2~count(DISTINCT a.id)|max(a.i)|@aggregate(a)} AS c FROM @table a @unread {|GROUP BY a.k};
SELECT a.id, {a.i|b.id|b.id::text|b.id / 2} AS c FROM {3~child a|sibling s LEFT JOIN child a ON a.j = s.id} @inner_or_left parent b ON b.id = a.k {4~|AND @pred({a|b})} {2~|WHERE b.id @cmp @int|WHERE @pred(a)|WHERE 6 / b.id > 1};
SELECT g.id, {g.i|a.id|b.id} AS c FROM parent b JOIN child a ON a.k = b.id @inner_or_left grandchild g ON g.k = {a|b}.id;
