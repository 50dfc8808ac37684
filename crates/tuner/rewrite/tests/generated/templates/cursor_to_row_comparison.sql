@after(c, v) := #o={<|>} {4~#c #o #v OR (#c = #v AND a.id {4~#o|#o=|<} @int)
  |2~#c #o{4~|=} #v OR (#c = {#v|@param(2)} AND a.id #o @int)
  |2~#c #o #v OR #c IS NULL OR (#c = #v AND (a.id #o @int OR a.id IS NULL))
  |2~#c #o #v OR (#c = #v AND (a.j #o 1 OR (a.j = 1 AND a.id #o @int)))};
@cursor := {3~#x={@int} #y={a.{i|4~k|n}}|2~#x={@time} #y={a.{3~ts|tz|d}}|#x={@text} #y={a.s}} (@after(#y, #x));

SELECT a.id, a.i FROM {4~@table a|parent p @join child a ON a.k = p.id} WHERE @cursor @and(a) {|ORDER BY @order(a) @limit};
