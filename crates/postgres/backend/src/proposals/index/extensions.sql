-- The extensions with operator classes that we use, as catalog::Extension. A trial's counts as missing.
SELECT name, e.oid IS NOT NULL AND obj_description(e.oid, 'pg_extension') IS DISTINCT FROM 'planwright trial' AS is_installed,
       coalesce(extnamespace::regnamespace, to_regnamespace('public'))::text AS schema
FROM (SELECT name FROM pg_available_extensions UNION SELECT extname FROM pg_extension) known
LEFT JOIN pg_extension e ON extname = name
WHERE name IN ('btree_gist', 'pg_trgm')
