-- The types $1, as catalog::DataType. A domain has the name of its base type.
SELECT y.oid::int8, base.typname AS name, format_type(base.oid, -1) AS sql, y.typcategory AS category, y.typlen AS length
FROM pg_type y JOIN pg_type base ON base.oid = coalesce(nullif(y.typbasetype, 0), y.oid)
WHERE y.oid = ANY ($1::oid[])
