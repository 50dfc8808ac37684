-- Casts and functions around a column, and filters that follow from others.

@zone := {'UTC'|'America/St_Johns'|'America/Havana'|'America/Sao_Paulo'|'Pacific/Apia'|@param('America/St_Johns')};
@moment(a) := {2~#a.ts|3~#a.tz|#a.d|(#a.tz AT TIME ZONE @zone)|(#a.ts AT TIME ZONE @zone)};
@bound := {3~@date|2~@time|TIMESTAMP '2010-11-07 00:30'|TIMESTAMPTZ '2010-11-07'|DATE '5874897-12-31'|DATE '294276-12-31'|'-infinity'};
@compared(x, v) := {6~#x @cmp #v|#v @cmp #x|#x {3~|NOT} BETWEEN #v AND #v|#x IN (#v)|NOT (#x @cmp #v)|(#x @cmp #v) IS {NULL|NOT TRUE}};
@hidden(a) := {4~@compared({@moment(#a)::date|date(@moment(#a))|CAST(@moment(#a) AS date)}, @bound)
  |@moment(#a)::date BETWEEN @date AND @date
  |3~@compared(date_trunc('{day|day|month|year|hour|week|quarter|century}', @moment(#a)), @bound)
  |3~@compared({extract(year FROM @moment(#a))|date_part('year', @moment(#a))}, @value({2010|2011|2010.5|0|-1|294276|10000000}))
  |extract(year FROM #a.tz) = 2010 AND extract(month FROM #a.tz) = @value({10|11|13})
  |@compared(to_char(@moment(#a), 'YYYY-MM{|-DD}'), '2010-11{|-07|-7}')
  |2~@compared(@moment(#a) {+|-} interval '1 {day|hour|month}', @bound)
  |@compared(#a.{d|ts|tz}::{timestamp|timestamptz|timestamp(0)}, @bound)
  |@compared(#a.d {+|-} 1, @date)
  |3~@compared(#a.{id|k|i|n}::{text|varchar|varchar(1)}, @value({'1'|'01'|'1.0'|' 1'|'x'|'99999999999'}))
  |3~@compared(#a.{id|k|i|n|f}::{numeric|int8|float8|float4|int2|numeric(5,0)}, {@int|@decimal|9007199254740992})
  |3~@compared({#a.i {+|-|*|/} {1|2|-1}|{floor|ceil|round|abs}(#a.{n|f|i})|#a.{n|f} + 0.1|-#a.i}, {@int|@decimal|2147483647})
  |@compared(coalesce(#a.{i|k}, @int), @int)
  |@compared({left(#a.s, 1)|substr(#a.s, 1, 1)|substring(#a.s FROM 1 FOR 2)|lower(#a.s)|#a.s::text}, @text)
  |2~@compared(@key(#a), {tenant()|nobody()|inverse(@int)|current_setting('work_mem')::int|length(current_setting('TimeZone')) % 3})};

SELECT a.id, a.tz FROM {4~@table a|parent p @join child a ON a.k = p.id} WHERE @hidden(a) {3~|AND @pred(a)|OR @pred(a)};
SELECT a.id, a.ts FROM @table a WHERE @hidden(a);
SELECT a.id, b.id AS c FROM @table a @join @table b ON b.k = a.id AND @hidden({a|b});
SELECT a.id, {@hidden(a)|CASE WHEN @pred(a) THEN @hidden(a) END} AS c FROM @table a;

@equal := #l={3~k|id|n|f|i} #r={3~id|k|n|f|i} a.#l = b.#r {AND|WHERE} {4~@compared({a.#l|b.#r}, {3~@int|@decimal})|a.#l::text = '1'|a.#l / 2 = 0|6 / a.#l > 2|a.#l IS NULL|a.#l IN (SELECT x.k FROM child x)};
SELECT a.id, b.id AS c FROM @source(@table) a @join @source(@table) b ON @equal;
SELECT a.id, b.id AS c FROM @table a @join @table b ON a.s = b.s {AND|WHERE} {a|b}.s {@cmp @text|LIKE 'a{|_|%}'};
SELECT a.id, b.id AS c FROM @table a @join @table b ON a.{d|ts|tz} {=|<|>=} b.{d|ts|tz} {AND|WHERE} {a|b}.{d|ts|tz} @cmp @bound;
SELECT a.id, b.id AS c FROM @table a @join @table b ON @on(a, b) WHERE (@pred(a) AND @pred(b)) OR (@pred(a) AND @pred(b));
