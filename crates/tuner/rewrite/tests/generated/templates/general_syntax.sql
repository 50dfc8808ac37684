-- Syntax that no rule looks at, but that each rewrite must carry along.

@odd := {upper(a.s::text) LIKE upper(@param('a%'))|a.s ILIKE 'A%' ESCAPE '!'|a.s NOT SIMILAR TO 'a%'|a.s ~* '^a'|a.s !~ 'b'|a.s {|NOT} LIKE ANY ({ARRAY['a%', 'b']|'\{\}'::text[]})|a.s = E'\\n'|'it''s' || a.s
  |a.js -> 'a'|a.js #>> '\{a\}'|a.js @> '\{"a": 1\}'|a.js ? 'a'|a.js ?\| ARRAY['a']|a.js['a']|jsonb_build_object('k', a.k)|(a.js ->> 'a') IS NULL|a.js #> ARRAY['a']
  |ARRAY[a.i, a.i] && ARRAY[a.i]|(ARRAY[a.i])[1]|a.i <> ALL (ARRAY[1, 2])|a.i = ANY (@param('\{1,2\}')::int8[])|ARRAY(SELECT x.i FROM child x ORDER BY 1)|ROW(a.i, a.k)|(a.i, a.k) < (1, 2)|(a.i, a.k) IN ((1, 1), (2, 2))
  |extract(dow FROM a.tz AT TIME ZONE 'UTC')|a.ts + interval '1' day|a.d - 30|a.d + '2 days'::interval|a.ts < now() - interval '1 week'|a.d < current_date|a.ts::timestamp(3) without time zone|(a.d, a.d) OVERLAPS (a.ts, a.ts)
  |position('a' IN a.s)|trim(BOTH ' ' FROM a.s)|trim(a.s)|substring(a.s, 1, 1)|overlay(a.s PLACING 'x' FROM 1)|concat_ws(',', a.s, a.i)|a.s COLLATE "C" < 'b'|a.s::character varying(2)|md5(a.s)
  |a.i & 1|a.i << 1|a.n ^ 2|- a.n|a.n - -1|-1::int8|1e2 * a.n|.5 + a.n|a.n / (2 * 3)|a.n - (a.i - 1)|ceil(a.n)|greatest(a.i, a.k)|a.i::double precision|a.n::decimal(15, 4)|a.i BETWEEN SYMMETRIC 2 AND 0
  |CASE a.i WHEN 1 THEN 'one' END|a.b IS UNKNOWN|a.i NOTNULL|a.i ISNULL|(NOT a.b) = a.b|a.b = (a.i > 1)|NOT a.i IS NULL|make_interval(days => 1)|pg_catalog.lower(a.s)|to_jsonb(a)|a IS NULL|a.ctid IS NULL
  |lag(a.id) OVER (ORDER BY a.id)|count(*) OVER (ORDER BY a.i RANGE BETWEEN 1 PRECEDING AND CURRENT ROW)|(SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY x.i) FROM child x)|to_tsvector('simple', a.s) @@ 'a'::tsquery};
@from := {6~parent a|public.parent AS a|"parent" "a"|ONLY parent a|parent a, generate_series(1, 2) g|parent a, unnest(ARRAY[1, 2]) WITH ORDINALITY u (v, place)|parent a JOIN (VALUES (1), (2)) v (x) ON v.x = a.id
  |parent a LEFT OUTER JOIN (child b INNER JOIN sibling c ON c.id = b.j) ON b.k = a.id|parent a /* a comment */ INNER JOIN child b USING (j)};

SELECT {|DISTINCT} a.id, @odd {AS c|"C d"|} FROM @from WHERE a.id NOT IN (SELECT x.k FROM child x WHERE x.k > 0) {3~|ORDER BY 1 OFFSET 0 ROWS};
SELECT a.id FROM @from WHERE (@odd) IS NOT NULL AND a.id NOT IN (SELECT x.k FROM child x WHERE x.k > 0);
