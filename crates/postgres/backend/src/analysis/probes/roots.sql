WITH parts AS MATERIALIZED (
    SELECT given AS part, coalesce(pg_catalog.pg_partition_root(c.oid)::pg_catalog.oid, c.oid) AS root
    FROM pg_catalog.json_array_elements($1::pg_catalog.json) given
    JOIN pg_catalog.pg_namespace n ON n.nspname = given ->> 0
    JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = given ->> 1
), roots AS MATERIALIZED (
    SELECT c.oid, ARRAY[n.nspname, c.relname] AS name,
           coalesce((SELECT pg_catalog.sum(pg_catalog.pg_relation_size(relid))
                     FROM pg_catalog.pg_partition_tree(c.oid)),
                    pg_catalog.pg_relation_size(c.oid), 0)
           / pg_catalog.current_setting('block_size')::pg_catalog.float8 AS pages
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid IN (SELECT root FROM parts)
)
SELECT part, name, pages FROM parts JOIN roots ON roots.oid = parts.root
