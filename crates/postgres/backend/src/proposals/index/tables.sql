-- The tables $1, as catalog::Table. Of the trial indexes, only those named in $2 are in force.
SELECT c.oid::int8, json_build_object('schema', quote_ident(nspname), 'name', quote_ident(relname)) AS name,
       relkind = 'p' AS is_partitioned,
       ARRAY(SELECT json_build_object(
                 'sql', quote_ident(a.attname), 'name', a.attname, 'type_oid', atttypid::int8,
                 'modifier', CASE typtype WHEN 'd' THEN typtypmod ELSE atttypmod END,
                 'collation', quote_ident(collname),
                 'sorts_by_bytes', coalesce(CASE collname WHEN 'default' THEN database.sorts_by_bytes
                                                          ELSE collcollate IN ('C', 'POSIX') END, false),
                 'statistics', (
                     SELECT json_build_object(
                         'n_distinct', n_distinct, 'null_share', null_frac, 'correlation', coalesce(correlation, 0),
                         'width', avg_width,
                         -- ANALYZE keeps no value of over 1 kB, and counts only the pointer to one that is stored apart.
                         'longest', coalesce(
                             (SELECT max(octet_length(value))
                              FROM unnest(most_common_vals::text::text[] || histogram_bounds::text::text[]) value),
                             CASE WHEN null_frac < 0.99 THEN 1024 ELSE 0 END))
                     -- Autovacuum analyzes only the partitions.
                     FROM (VALUES (nspname, relname, 1), (largest.schema, largest.name, 2)) analyzed (schema, name, rank),
                          LATERAL (SELECT * FROM pg_stats s
                                   WHERE schemaname = analyzed.schema AND tablename = analyzed.name AND s.attname = a.attname
                                   OFFSET 0) s
                     ORDER BY rank, inherited
                     LIMIT 1))
             FROM pg_attribute a
             JOIN pg_type y ON y.oid = atttypid
             LEFT JOIN pg_collation l ON l.oid = attcollation
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
             ORDER BY attnum) AS columns,
       ARRAY(SELECT json_build_object(
                 'method', amname, 'predicate', pg_get_expr(indpred, indrelid),
                 'keys', ARRAY(
                     SELECT json_build_object(
                         'sql', pg_get_indexdef(indexrelid, k + 1, false),
                         'class', (SELECT opcname FROM pg_opclass WHERE oid = indclass[k] AND NOT opcdefault
                                                                    AND opcname <> 'varchar_ops'),
                         'has_own_collation', indkey[k] <> 0 AND indcollation[k] <> (
                             SELECT attcollation FROM pg_attribute WHERE attrelid = indrelid AND attnum = indkey[k]),
                         'is_descending', indoption[k] & 1 <> 0, 'nulls_first', indoption[k] & 2 <> 0)
                     FROM generate_series(0, indnkeyatts - 1) k ORDER BY k),
                 'include', ARRAY(SELECT pg_get_indexdef(indexrelid, k + 1, false)
                                  FROM generate_series(indnkeyatts, indnatts - 1) k))
             FROM pg_index
             JOIN pg_class i ON i.oid = indexrelid
             JOIN pg_am ON pg_am.oid = i.relam
             WHERE indrelid = c.oid AND indisvalid
               AND (obj_description(indexrelid, 'pg_class') IS DISTINCT FROM 'planwright trial'
                    OR i.relname = ANY ($2::name[]))) AS indexes
FROM pg_class c
JOIN pg_namespace n ON n.oid = relnamespace
CROSS JOIN (SELECT datcollate IN ('C', 'POSIX') AND to_json(d) ->> 'datlocprovider' IS DISTINCT FROM 'i' AS sorts_by_bytes
            FROM pg_database d WHERE datname = current_database()) database
LEFT JOIN LATERAL (SELECT pn.nspname AS schema, p.relname AS name
                   FROM pg_partition_tree(c.oid) tree
                   JOIN pg_class p ON p.oid = tree.relid
                   JOIN pg_namespace pn ON pn.oid = p.relnamespace
                   WHERE isleaf ORDER BY p.reltuples DESC, p.oid LIMIT 1) largest ON true
WHERE c.oid = ANY ($1::oid[])
