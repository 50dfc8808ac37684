-- The tables $1, as statistics::TableStatistics.
SELECT c.oid::int8, stored.pages, stored.is_stale,
       (SELECT coalesce(json_object_agg(attname, json_build_object(
                 'null_frac', null_frac, 'n_distinct', n_distinct,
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
  SELECT coalesce(sum(greatest(part.relpages, 1)), 1) AS pages,
         coalesce(bool_or(CASE WHEN part.reltuples < 0 THEN pg_stat_get_live_tuples(part.oid) > 0
                               ELSE pg_stat_get_mod_since_analyze(part.oid) > 50 + part.reltuples / 10
                          END), false) AS is_stale
  FROM pg_class part
  WHERE part.relkind IN ('r', 'm')
    AND part.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
) AS stored
WHERE c.oid = ANY ($1::oid[]) AND c.relkind IN ('r', 'm', 'p')
