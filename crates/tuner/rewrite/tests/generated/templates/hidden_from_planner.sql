-- For hide_correlated_filters and hide_order_index.

@fixed(a) := {4~#a.{i|j|n} = @value({1|2})|@int = #a.k|#a.s = @text|3~#a.b = {true|false}};

SELECT a.id, {b.i|@number(b)} AS c FROM @table a @join @table b ON {@on(a, b)|2~b.id <> a.id} WHERE @fixed(a) AND @fixed(a) {3~|AND @fixed(b)|AND @pred({a|b})};
SELECT a.id, a.i FROM @table a {2~|@inner_or_left parent b ON b.id = a.k} WHERE @pred(a) ORDER BY @order(a) @limit;
