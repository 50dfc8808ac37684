-- The tables and views $1, as catalog::Table.
WITH RECURSIVE family (root, member) AS (
  SELECT oid, oid FROM pg_catalog.pg_class WHERE oid = ANY ($1::oid[])
  UNION
  SELECT indexrelid, indexrelid FROM pg_catalog.pg_index WHERE indrelid = ANY ($1::oid[])
  UNION
  SELECT root, inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = member
), totals AS (
  SELECT root,
         coalesce(array_agg(relname) FILTER (WHERE member <> root), '{}') AS descendants,
         -- As the planner does, this follows a table's size between two ANALYZEs.
         coalesce(sum(CASE WHEN relkind NOT IN ('r', 'm') THEN greatest(reltuples, 0)
                           WHEN reltuples <= 0 OR relpages = 0 THEN pg_stat_get_live_tuples(oid)
                           ELSE reltuples::float8 / relpages * pg_relation_size(oid)
                                  / current_setting('block_size')::int
                      END::int8) FILTER (WHERE relkind <> 'p'), 0) AS rows
  FROM family JOIN pg_catalog.pg_class ON oid = member
  GROUP BY root
)
SELECT c.oid::int8, c.relname AS name, format('%I.%I', n.nspname, c.relname) AS qualified_name,
       t.rows, t.descendants, c.relkind <> 'p' AND t.descendants <> '{}' AS has_children,
       ARRAY(SELECT format('%I %s %s', attname, format_type(atttypid, atttypmod), attnotnull)
             FROM pg_catalog.pg_attribute
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
         || CASE WHEN c.relkind IN ('v', 'm') THEN ARRAY[pg_get_viewdef(c.oid)] END AS definition,
       ARRAY(SELECT attnum FROM pg_catalog.pg_attribute
             -- Nothing enforces it on a foreign table. From PostgreSQL 18 it may be NOT VALID.
             WHERE attrelid = c.oid AND attnotnull AND c.relkind <> 'f' AND NOT EXISTS (
               SELECT FROM pg_catalog.pg_constraint
               WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated AND attnum = ANY (conkey))
            ) AS not_null,
       ARRAY(SELECT json_build_object(
               'name', ic.relname,
               'definition', pg_get_indexdef(ic.oid),
               'descendants', it.descendants,
               -- The application's own transaction can hold duplicates of a deferrable key.
               'unique', CASE WHEN i.indisunique AND i.indimmediate THEN json_build_object(
                 'columns', (i.indkey::int2[])[0:i.indnkeyatts - 1],
                 'expressions', i.indexprs::text,
                 'predicate', i.indpred::text,
                 'covers_nulls', to_jsonb(i) @> '{"indnullsnotdistinct": true}',
                 'compares_as_columns', NOT EXISTS (
                   SELECT FROM unnest(i.indkey::int2[], i.indcollation::oid[], i.indclass::oid[])
                                 AS key (attnum, collation_id, class)
                   JOIN pg_catalog.pg_attribute a USING (attnum)
                   JOIN pg_catalog.pg_type y ON y.oid = atttypid
                   JOIN pg_catalog.pg_opclass o ON o.oid = class
                   WHERE attrelid = c.oid AND attcollation <> 0
                     AND (collation_id <> attcollation OR NOT opcdefault
                          OR (opcintype < 16384) <> (typoutput::oid < 16384)))) END)
             FROM pg_catalog.pg_index i
             JOIN pg_catalog.pg_class ic ON ic.oid = i.indexrelid
             JOIN totals it ON it.root = ic.oid
             WHERE i.indrelid = c.oid AND i.indisvalid ORDER BY ic.relname) AS indexes
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN totals t ON t.root = c.oid
WHERE c.oid = ANY ($1::oid[])
