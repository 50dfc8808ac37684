-- The functions $1, as catalog::Function.
SELECT p.oid::int8, p.proname AS name, p.provolatile = 'v' AS volatile,
       coalesce(aggkind = 'n' AND CASE
         WHEN p.oid < 16384 THEN p.proname ~ '^(string_agg|array_agg|xmlagg|any_value|json.*_agg.*)$'
         -- A user's aggregate does, unless it is a minimum, a maximum, or built on one of the
         -- server's own sums, products or counts.
         ELSE aggsortop = 0 AND NOT (step.oid < 16384 AND step.proname ~
           '(pl|mul|larger|smaller|_accum|_sum|inc|inc_any|and|or|_statefunc|^numeric_add)$')
       END, false) AS order_matters
FROM pg_catalog.pg_proc p
LEFT JOIN pg_catalog.pg_aggregate ON aggfnoid = p.oid
LEFT JOIN pg_catalog.pg_proc step ON step.oid = aggtransfn
WHERE p.oid = ANY ($1::oid[])
