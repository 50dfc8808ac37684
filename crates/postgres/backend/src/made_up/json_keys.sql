SELECT given AS value
FROM unnest($1::text[]) given
JOIN pg_namespace n ON n.nspname = (parse_ident(given))[1]
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = (parse_ident(given))[2]
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = $2
WHERE a.atttypid IN ('json'::regtype, 'jsonb'::regtype)
  AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY c.relkind = 'v', given
