-- The tables $1, as statistics::TableStatistics.
SELECT c.oid::int8, stored.pages, stored.lacks_statistics,
       stored.lacks_statistics OR stored.has_changed AS is_stale,
       json_build_object('schema', quote_ident(n.nspname), 'name', quote_ident(c.relname)) AS name,
       coalesce(pg_partition_root(c.oid)::oid, c.oid)::int8 AS root,
       EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS is_parent,
       c.oid >= 16384 AND c.relpersistence <> 't' AS may_change,
       row_security_active(c.oid) AS hides_rows,
       current_setting('default_statistics_target')::int AS default_target,
       (SELECT coalesce(json_object_agg(attname, json_build_object(
                 'quoted', quote_ident(attname),
                 'base_type', format_type(base, NULL),
                 'is_sortable', typcategory IN ('B', 'D', 'E', 'I', 'N', 'S', 'T', 'V')
                                OR base = ANY ('{uuid, bytea, jsonb}'::regtype[]),
                 'target', coalesce(attstattarget, -1),
                 'options', (SELECT coalesce(json_object_agg(option_name, option_value), '{}')
                             FROM pg_options_to_table(attoptions)))), '{}')
        FROM pg_attribute
        JOIN pg_type y ON y.oid = atttypid
        CROSS JOIN coalesce(nullif(typbasetype, 0), y.oid) AS base
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS attributes,
       ARRAY(SELECT to_json(
               ARRAY(SELECT quote_ident(attname) FROM pg_attribute
                     WHERE attrelid = c.oid AND attnum = ANY (stxkeys))
               || ARRAY(SELECT format('(%s)', expression)
                        FROM unnest(pg_get_statisticsobjdef_expressions(s.oid)) AS expression))
             FROM pg_statistic_ext s
             WHERE stxrelid = c.oid AND (stxkind @> '{d, f, m}' OR stxkind = '{e}')) AS extended,
       (SELECT coalesce(json_object_agg(attname, json_build_object(
                 'null_frac', null_frac, 'n_distinct', n_distinct,
                 'common_values', coalesce(cardinality(most_common_freqs), 0),
                 'correlation', coalesce(correlation, 0)) ORDER BY inherited), '{}')
        FROM pg_stats WHERE schemaname = n.nspname AND tablename = c.relname) AS columns,
       ARRAY(SELECT json_build_object(
               'name', ic.relname,
               'finds_keys', am.amname IN ('btree', 'hash'),
               'is_ordered', am.amname = 'btree',
               'columns', ARRAY(SELECT attname
                                FROM unnest(i.indkey::int2[]) WITH ORDINALITY AS held (number, place)
                                LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum = number
                                ORDER BY place))
             FROM pg_index i
             JOIN pg_class ic ON ic.oid = i.indexrelid
             JOIN pg_am am ON am.oid = ic.relam
             WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL
             ORDER BY i.indnatts, ic.relname) AS indexes
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (
  SELECT coalesce(sum(greatest(part.relpages, 1)) FILTER (WHERE part.relkind <> 'p'), 1) AS pages,
         -- Autovacuum never analyses the parent of partitions. A count of 0 is true only until
         -- the table grows.
         coalesce(bool_or(is_unknown AND part.relkind = 'p') AND bool_or(part.reltuples > 0)
                  OR bool_or(is_unknown AND (part.reltuples > 0 OR pages_now > greatest(part.relpages, 0))
                             OR part.reltuples < 0 AND pages_now > 0),
                  false) AS lacks_statistics,
         -- A copy of a database has no counts of changes, so the sizes must tell too.
         coalesce(bool_or(pages_now > 10 + 1.5 * part.relpages
                          OR pg_stat_get_mod_since_analyze(part.oid) > 50 + part.reltuples / 10),
                  false) AS has_changed
  FROM pg_class part
  JOIN pg_namespace home ON home.oid = part.relnamespace
  CROSS JOIN LATERAL (
    SELECT pg_relation_size(part.oid) / current_setting('block_size')::int AS pages_now,
           -- pg_stats hides what the role may not read.
           has_table_privilege(part.oid, 'SELECT') AND NOT row_security_active(part.oid)
             AND NOT EXISTS (SELECT FROM pg_stats WHERE schemaname = home.nspname
                               AND tablename = part.relname OFFSET 0) AS is_unknown
  ) AS state
  WHERE part.relkind IN ('r', 'm', 'p')
    AND part.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
) AS stored
WHERE c.oid = ANY ($1::oid[]) AND c.relkind IN ('r', 'm', 'p')
