-- The table $1, or all that may be read if it is 0, as catalog::TableSchema.
SELECT c.relname AS name, c.oid::regclass::text AS sql_name, stored.rows, stored.bytes,
       ARRAY(SELECT json_build_object(
               'name', attname,
               'sql_name', quote_ident(attname),
               'type_name', format_type(atttypid, atttypmod),
               'family', CASE WHEN t.typname IN ('int2', 'int4', 'int8', 'numeric') THEN 'number'
                              WHEN t.typcategory = 'D' THEN 'time'
                              WHEN t.typcategory IN ('S', 'B', 'E') OR t.typname = 'uuid' THEN 'label'
                              ELSE 'other' END)
             FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS columns,
       ARRAY(SELECT json_build_object(
               'name', ic.relname,
               'keys', ARRAY(SELECT pg_get_indexdef(ic.oid, place, true)
                             FROM generate_series(1, i.indnkeyatts::int4) place),
               'is_unique', i.indisunique,
               'is_partial', i.indpred IS NOT NULL)
             FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class ic ON ic.oid = i.indexrelid
             WHERE i.indrelid = c.oid AND i.indisvalid ORDER BY ic.relname) AS indexes,
       ARRAY(SELECT json_build_object(
               'table', confrelid::regclass::text,
               'columns', ARRAY(SELECT json_build_array(here.attname, there.attname)
                                FROM unnest(conkey, confkey) AS pair (own, other)
                                JOIN pg_catalog.pg_attribute here
                                  ON here.attrelid = conrelid AND here.attnum = own
                                JOIN pg_catalog.pg_attribute there
                                  ON there.attrelid = confrelid AND there.attnum = other))
             FROM pg_catalog.pg_constraint
             WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0
             ORDER BY conname) AS foreign_keys
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (
  SELECT coalesce(sum(greatest(part.reltuples, 0)::float8), 0) AS rows,
         coalesce(sum(part.relpages), 0) * current_setting('block_size')::float8 AS bytes
  FROM pg_catalog.pg_class part
  WHERE part.relkind <> 'p'
    AND part.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
) AS stored
WHERE c.oid = $1::oid
   OR ($1::oid = 0 AND c.relkind IN ('r', 'p') AND NOT c.relispartition
       AND n.nspname !~ '^(pg_|information_schema$|hint_plan$)'
       AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))
ORDER BY c.relname, n.nspname
