@call := {3~tenant()|nobody()|inverse(@int)|length(current_setting('TimeZone')) % 3};
@test := {4~@key(a) @cmp @call|a.k IN (@call, 2)|a.k = ANY (ARRAY[@call, 2])|(@pred(a) OR a.k = @call)|coalesce(a.k, @call) = 1|a.d < to_date('2010-11-07', 'YYYY-MM-DD')};

SELECT a.id, a.k FROM @source(@table) a WHERE @test @and(a);
SELECT a.id, b.id AS c FROM @table a @join @table b ON @on(a, b) AND @test;
