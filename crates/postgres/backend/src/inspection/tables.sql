-- The tables among the qualified names in the JSON array $1, as inspection::Table.
SELECT format('%I.%I', n.nspname, c.relname) AS name, stored.*,
       has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AS is_readable,
       ARRAY(SELECT attcollation::int8 FROM pg_attribute
             WHERE attrelid = c.oid AND attnum > 0 AND attcollation <> 0) AS collations
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (
  SELECT coalesce(sum(pg_relation_size(part.oid)) / current_setting('block_size')::int, 0)::int8 AS pages,
         coalesce(sum(pg_stat_get_tuples_inserted(part.oid) + pg_stat_get_tuples_updated(part.oid)
                      + pg_stat_get_tuples_deleted(part.oid)), 0)::int8 AS writes,
         bool_and(part.relkind <> 'f') AS is_local,
         -- pg_upgrade may keep the row count and drop the rest.
         bool_or(pg_relation_size(part.oid) > 0 AND (part.reltuples < 0 OR (
           (part.reltuples > 0 OR pg_relation_size(part.oid) > part.relpages * current_setting('block_size')::int8)
           AND has_table_privilege(part.oid, 'SELECT') AND NOT row_security_active(part.oid)
           AND NOT EXISTS (SELECT FROM pg_stats s JOIN pg_namespace pn ON pn.nspname = s.schemaname
                           WHERE pn.oid = part.relnamespace AND s.tablename = part.relname)))) AS lacks_statistics
  FROM pg_class part
  WHERE part.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
) AS stored
WHERE c.relkind IN ('r', 'p', 'm') AND NOT c.relisshared AND n.nspname <> 'pg_catalog'
  AND format('%I.%I', n.nspname, c.relname) IN (SELECT json_array_elements_text($1::json))
