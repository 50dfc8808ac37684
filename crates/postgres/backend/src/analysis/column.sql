-- The column $2 of the table $1, which has $3 rows, as catalog::ColumnStatistics.
-- pg_stats hides what the role may not read.
SELECT null_frac AS null_share, correlation,
       CASE WHEN n_distinct < 0 THEN -n_distinct * $3::float8 ELSE n_distinct END AS distinct,
       CASE WHEN bounds IS NOT NULL
            THEN json_build_array(bounds[1], bounds[cardinality(bounds)]) END AS range,
       ARRAY(SELECT json_build_array(value, share)
             FROM unnest(most_common_vals::text::text[], most_common_freqs) AS common (value, share)
             WHERE value IS NOT NULL AND share IS NOT NULL) AS common
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_stats ON schemaname = n.nspname AND tablename = c.relname
CROSS JOIN LATERAL (SELECT histogram_bounds::text::text[] AS bounds) AS histogram
WHERE c.oid = $1::oid AND attname = $2::name
ORDER BY inherited DESC
LIMIT 1
