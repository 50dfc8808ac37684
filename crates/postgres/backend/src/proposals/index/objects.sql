-- What an expression names, as expression::Object: the functions $1, the operators, types and collations among $2,
-- and each text search configuration.
SELECT 'function' AS kind, oid::int8, proname AS name, pronamespace::regnamespace::text AS schema,
       provolatile = 'i' AS is_immutable, oidvectortypes(proargtypes) AS arguments
FROM pg_proc WHERE oid = ANY ($1::oid[])
UNION ALL
SELECT 'operator', oid::int8, oprname, oprnamespace::regnamespace::text, true, '' FROM pg_operator WHERE oid = ANY ($2::oid[])
UNION ALL
SELECT 'type', y.oid::int8, y.typname, y.typnamespace::regnamespace::text, true, ''
FROM pg_type y WHERE y.oid = ANY ($2::oid[]) OR y.typarray = ANY ($2::oid[])
UNION ALL
SELECT 'collation', oid::int8, collname, collnamespace::regnamespace::text, true, '' FROM pg_collation WHERE oid = ANY ($2::oid[])
UNION ALL
SELECT 'configuration', oid::int8, cfgname, cfgnamespace::regnamespace::text, true, '' FROM pg_ts_config WHERE oid >= 16384
