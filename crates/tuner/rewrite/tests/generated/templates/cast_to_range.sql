@zone := {2~'UTC'|'America/St_Johns'|'America/Havana'|'America/Sao_Paulo'|'Pacific/Apia'|@param('America/St_Johns')};
@moment := {2~a.ts|2~a.tz|3~(a.tz AT TIME ZONE @zone)};
@bound := {4~@date|2~@time|TIMESTAMP '2010-11-07 00:30'|TIMESTAMPTZ '2010-11-07'|DATE '294276-12-31'};
@compared(x, v) := {6~#x {3~=|<|<=|>|>=} #v|#v @cmp #x|#x BETWEEN #v AND #v|#x IN (#v, #v)};
@hidden := {5~@compared({@moment::date|date(@moment)}, @bound)
  |3~@compared(date_trunc('{minute|hour|day|week|month|quarter|year}', {4~@moment|a.d}){3~|::date}, @bound)
  |2~@compared(extract(year FROM {4~@moment|a.d}), @value({2010|2011|2010.5|0|10000000}))
  |2~@compared({a.ts|a.tz|a.d} {+|-} interval '{1 day|-2 days|1 hour|1 day 2:30:00|-1 days 86399.5 seconds|1 month}', @bound)
  |2~#t={4~@moment|a.d} {extract(year FROM #t) = {2010|2011}|a.{2~tz|ts|d} BETWEEN '2010-01-01' AND '{3~2010|2011}-12-31 23:59'} AND extract(month FROM #t) = {1|10|3~11|12}
  |@compared(a.{id|k}::text, @value({'1'|'01'|'x'|'99999999999'}))
  |@compared({a.id|a.id::numeric|a.id + 1|a.k - 2}, {@int|@decimal})
  |@compared(coalesce(a.{id|k|i|n}, @int), @int)};

SELECT a.id, a.ts, a.tz FROM @table a WHERE @hidden @and(a);
SELECT p.id, a.tz FROM parent p @join @table a ON a.k = p.id {AND|WHERE} @hidden;
SELECT p.id, a.id AS c FROM parent p @inner_or_left child a ON @moment::date @cmp p.{d|ts|tz};
