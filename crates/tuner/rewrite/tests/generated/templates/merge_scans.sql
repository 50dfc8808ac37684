@value_of(a) := {4~count(*)|2~sum(#a.{i|n})|{min|max}(#a.{i|s|d})|count(DISTINCT #a.k)|avg(#a.n)|count(*) + 1|3~@aggregate(#a)};
@scan(from) := SELECT {14~@value_of(x)|sum(@failing(x))|6 / count(*)} AS v FROM #from {5~@pred(x)|2~x.i <> 0|2~x.k > 1|@pred(x) AND @pred(x)|x.k = #outer} {20~|HAVING count(*) > 1|LIMIT @count|ORDER BY count(*)};
@scanned := {5~{parent|child|sibling} x WHERE|2~parent y @join child x ON x.k = y.id WHERE|parent y, child x WHERE x.k = y.id AND|@source(child) x WHERE};
@looked_up := {3~child x WHERE|2~child x JOIN parent y ON y.{4~id|k} = x.k @and(y) WHERE|parent y, child x WHERE y.id = x.{k|j} AND @pred2(x, y) AND|child x LEFT JOIN parent y ON y.id = x.k WHERE};

#t={@scanned} SELECT (@scan(#t)) AS c1, {3~(@scan(#t))|CASE WHEN (@scan(#t)) IS NULL THEN (@scan(#t)) END} AS c2 {|FROM parent a @where(a)};
#t={@scanned} SELECT a.v, b.v AS c FROM (@scan(#t)) a {3~,|CROSS JOIN} (@scan(#t)) b {3~|, (@scan(#t)) c|@join parent p ON p.id = 1};
#t={@scanned} SELECT p.id, a.v, b.v AS c FROM parent p CROSS JOIN (@scan(#t)) a @join sibling s ON @on(p, s) {3~CROSS JOIN (@scan(#t)) b|LEFT JOIN (@scan(#t)) b ON p.b};
SELECT a.v, b.v AS c, (@scan(@looked_up)) AS c1, (@scan(@looked_up)) AS c2 FROM (@scan(@looked_up)) a, (@scan(@looked_up)) b;
