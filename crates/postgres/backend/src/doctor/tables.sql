-- The database's own tables and views, as tables::Table.
WITH analysed AS MATERIALIZED (SELECT DISTINCT schemaname, tablename FROM pg_stats),
-- Asking for the size of one of these would wait.
locked AS MATERIALIZED (SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock')
SELECT n.nspname AS schema, c.relname AS name, c.relispartition AS is_partition,
       has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') AS is_readable,
       c.relrowsecurity AND NOT row_security_active(c.oid) AS skips_policies,
       -- Autovacuum never analyses the parent of partitions.
       CASE WHEN c.relkind = 'p' AND a.tablename IS NULL
              THEN has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)
                   AND EXISTS (SELECT FROM pg_inherits JOIN pg_class part ON part.oid = inhrelid
                               WHERE inhparent = c.oid AND part.reltuples > 0)
            WHEN c.relkind NOT IN ('r', 'm') OR a.tablename IS NOT NULL THEN false
            WHEN EXISTS (SELECT FROM locked WHERE relation = c.oid) THEN false
            -- A count of 0 is true only until the table grows.
            WHEN c.reltuples = 0 AND coalesce(pg_relation_size(c.oid), 0)
                                     <= c.relpages * current_setting('block_size')::int8 THEN false
            -- pg_stats hides what the role may not read.
            WHEN c.reltuples >= 0 THEN has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)
            ELSE coalesce(pg_relation_size(c.oid) > 0, false) END AS lacks_statistics
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN analysed a ON (a.schemaname, a.tablename) = (n.nspname, c.relname)
WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend
                  WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY n.nspname, c.relname
