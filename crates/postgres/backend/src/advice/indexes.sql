-- For each [schema, partition] of $1 in turn: its indexes, by the name of their topmost parent.
SELECT (
    SELECT coalesce(pg_catalog.json_object_agg(root.relname, own.relname), '{}')
    FROM pg_catalog.pg_namespace n
    JOIN pg_catalog.pg_class t ON t.relnamespace = n.oid
    JOIN pg_catalog.pg_index i ON i.indrelid = t.oid
    JOIN pg_catalog.pg_class own ON own.oid = i.indexrelid
    JOIN pg_catalog.pg_class root ON root.oid = pg_catalog.pg_partition_root(own.oid)
    WHERE n.nspname = wanted.name ->> 0 AND t.relname = wanted.name ->> 1
) AS indexes
FROM pg_catalog.json_array_elements($1::pg_catalog.json) WITH ORDINALITY wanted (name, place)
ORDER BY wanted.place
