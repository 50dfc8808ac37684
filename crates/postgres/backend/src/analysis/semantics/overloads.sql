-- The functions that the name $1 may stand for. The search path is the user's, so all is qualified.
SELECT pg_catalog.array_agg(p.oid)::pg_catalog.text AS value
FROM pg_catalog.parse_ident($1) AS parts,
     pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid OPERATOR(pg_catalog.=) p.pronamespace
WHERE p.proname OPERATOR(pg_catalog.=) parts[pg_catalog.cardinality(parts)]::pg_catalog.name
  AND CASE WHEN parts[2] IS NULL THEN n.nspname OPERATOR(pg_catalog.=) ANY (pg_catalog.current_schemas(true))
           ELSE n.nspname OPERATOR(pg_catalog.=) parts[1]::pg_catalog.name END
