-- For hide_correlated_filters and hide_order_index.

@fixed(a) := {4~#a.{i|j|n} = @int|@int = #a.k|#a.s = @text|#a.b = true};

SELECT a.id, b.i FROM @table a @join @table b ON @on(a, b) WHERE @fixed(a) AND @fixed({3~a|b}) {|AND @fixed({a|b})} @and({a|b});
SELECT a.id, a.i FROM @table a {2~|@inner_or_left parent b ON b.id = a.k} WHERE @pred(a) ORDER BY @order(a) @limit;
