SELECT a.attrelid::pg_catalog.regclass::pg_catalog.text AS name,
       ARRAY(SELECT pg_catalog.pg_get_expr(i.indexprs, i.indrelid) FROM pg_catalog.pg_index i
             WHERE i.indrelid = a.attrelid AND i.indexprs IS NOT NULL) AS indexed
FROM pg_catalog.pg_attribute a
JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE pg_catalog.format('%I.%I', n.nspname, c.relname) = ANY ($1::pg_catalog.text[])
  AND a.attname = $2
  AND a.atttypid IN ('json'::pg_catalog.regtype, 'jsonb'::pg_catalog.regtype)
  AND pg_catalog.has_column_privilege(a.attrelid, a.attnum, 'SELECT')
ORDER BY c.relkind = 'v', 1
