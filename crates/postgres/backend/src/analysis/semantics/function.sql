-- What holds for all of the functions $1, as semantics::Function.
SELECT bool_or(prokind = 'a') AS is_aggregate,
       CASE max(provolatile::text) WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END AS volatility,
       bool_or(proretset) AS returns_set,
       -- An extension's min(citext) leaves min(text) alone.
       bool_or(oid < 16384) AND bool_and(oid < 16384 OR EXISTS (
         SELECT FROM pg_type y WHERE y.oid = ANY (proargtypes) AND y.oid >= 16384 AND typtype = 'b')) AS is_builtin,
       bool_and(proisstrict AND provariadic = 0) AS is_strict
FROM pg_proc WHERE oid = ANY ($1::oid[])
-- Only the arguments would tell an aggregate from a function of the same name.
HAVING NOT (bool_or(prokind = 'a') AND bool_or(prokind = 'f'))
