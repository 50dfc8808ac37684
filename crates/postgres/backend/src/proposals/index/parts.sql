-- Each scanned table of $1 that may get an index, with the table that it is a partition of, or else itself.
SELECT given AS name, coalesce(pg_partition_root(c.oid)::oid, c.oid)::int8 AS root, pages,
       -- A table that was never analyzed has no count of rows.
       pages * CASE WHEN relpages > 0 AND reltuples > 0 THEN reltuples / relpages ELSE 60 END AS rows
FROM json_array_elements($1::json) given
JOIN pg_namespace n ON nspname = given ->> 0
JOIN pg_class c ON relnamespace = n.oid AND relname = given ->> 1
CROSS JOIN LATERAL (SELECT pg_relation_size(c.oid) / current_setting('block_size')::float8 AS pages) size
WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND pages IS NOT NULL
  AND c.oid >= 16384 AND nspname !~ '^pg_' AND nspname <> 'information_schema'
