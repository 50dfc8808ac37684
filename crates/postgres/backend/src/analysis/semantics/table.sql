-- The table or view $1, as semantics::Table.
WITH this AS (
  -- Keys do not reach inheritance children, which may also drop a NOT NULL. They do reach partitions.
  SELECT *, relkind = 'p' OR (relkind = 'r' AND NOT EXISTS (
           SELECT FROM pg_inherits WHERE inhparent = pg_class.oid)) AS is_enforced
  FROM pg_class WHERE oid = $1::oid AND relkind IN ('r', 'p', 'v', 'm', 'f')
), tree AS (
  SELECT oid, relkind, reltuples FROM pg_class
  WHERE oid = $1::oid OR oid IN (SELECT relid FROM pg_partition_tree($1::oid))
), trees AS (
  SELECT i.*, ARRAY(
           SELECT json_build_object(
                    'name', attname, 'place', place,
                    'is_plain', opcdefault AND collation_id = attcollation AND opcintype < 16384
                      -- The column's own equality may be wider than that of text, as citext's is.
                      AND NOT EXISTS (SELECT FROM pg_type y WHERE y.oid = atttypid AND y.oid >= 16384 AND y.typcategory = 'S'
                                        AND (y.typtype = 'b' OR y.typbasetype >= 16384)))
           FROM ROWS FROM (unnest(i.indkey::int2[]), unnest(i.indcollation::oid[]), unnest(i.indclass::oid[]))
                WITH ORDINALITY AS key (number, collation_id, class, place)
           JOIN pg_attribute ON attrelid = indrelid AND attnum = number
           JOIN pg_opclass o ON o.oid = class
           WHERE place < coalesce(array_position((i.indkey::int2[])[0:], 0::int2), 99)
           ORDER BY place) AS keys
  FROM pg_index i JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = c.relam
  WHERE indrelid = $1::oid AND indisvalid AND indpred IS NULL AND amname = 'btree'
), indexes AS (
  SELECT indexrelid, array_agg(key ->> 'name' ORDER BY (key ->> 'place')::int) AS columns,
         -- The application's own transaction can hold duplicates of a deferrable key.
         bool_and(indisunique AND indimmediate AND indexprs IS NULL AND (key ->> 'is_plain')::bool) AS is_key
  FROM trees, unnest(keys) AS key GROUP BY indexrelid
), secured AS (
  -- The tables whose row security applies, each with the role that reads it. A view reads as its owner.
  SELECT c.oid, reader.oid AS reader FROM this, pg_class c, pg_roles reader
  WHERE c.oid = ANY (this.oid || ARRAY(
          SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
          WHERE ev_class = this.oid AND this.relkind = 'v' AND refclassid = 'pg_class'::regclass))
    AND rolname = CASE WHEN this.relkind <> 'v' OR (SELECT option_value::bool FROM pg_options_to_table(this.reloptions)
                                                    WHERE option_name = 'security_invoker')
                       THEN current_user ELSE pg_get_userbyid(this.relowner) END
    AND c.relrowsecurity AND NOT rolsuper AND NOT rolbypassrls
    AND (c.relforcerowsecurity OR NOT pg_has_role(reader.oid, c.relowner, 'USAGE'))
)
SELECT t.oid::regclass::text AS name,
       ARRAY(SELECT json_build_object(
                      'name', attname,
                      'type', (:type),
                      -- A column with few values has a high correlation by chance.
                      'is_clustered', EXISTS (
                        SELECT FROM pg_stats AS s
                        WHERE s.schemaname = (SELECT nspname FROM pg_namespace WHERE oid = t.relnamespace)
                          AND s.tablename = t.relname AND s.attname = typed.attname
                          AND abs(s.correlation) > 0.95 AND s.n_distinct NOT BETWEEN 0 AND 10),
                      'is_partition_key', EXISTS (
                        SELECT FROM pg_partitioned_table WHERE partrelid = t.oid AND partattrs[0] = attnum),
                      -- Nothing enforces it on a foreign partition. From PostgreSQL 18 it may be NOT VALID.
                      'not_null', attnotnull AND is_enforced
                        AND NOT EXISTS (SELECT FROM tree WHERE relkind = 'f')
                        AND NOT EXISTS (
                          SELECT FROM pg_constraint
                          WHERE conrelid = t.oid AND contype = 'n' AND NOT convalidated AND attnum = ANY (conkey)))
             FROM (SELECT *, atttypid AS type, atttypmod AS modifier, attcollation AS collation_id
                   FROM pg_attribute) AS typed
             WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS columns,
       ARRAY(SELECT to_json(columns) FROM indexes WHERE is_key AND (is_enforced OR relkind = 'm')
             ORDER BY cardinality(columns), indexrelid) AS keys,
       ARRAY(SELECT to_json(columns) FROM indexes ORDER BY indexrelid) AS indexes,
       ARRAY(SELECT json_build_object(
                      'columns', ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY AS key (attnum, place)
                                       JOIN pg_attribute USING (attnum) WHERE attrelid = conrelid ORDER BY place),
                      'parent', confrelid::regclass::text,
                      'parent_columns', ARRAY(SELECT attname FROM unnest(confkey) WITH ORDINALITY AS key (attnum, place)
                                              JOIN pg_attribute USING (attnum) WHERE attrelid = confrelid ORDER BY place))
             FROM pg_constraint k
             WHERE conrelid = t.oid AND contype = 'f' AND is_enforced AND convalidated AND NOT condeferrable
               -- A row for one partition of the parent does not hold by itself.
               AND conparentid = 0 AND NOT to_jsonb(k) @> '{"conperiod": true}'
               AND NOT (SELECT relrowsecurity FROM pg_class WHERE oid = confrelid)
               AND NOT EXISTS (
                 SELECT FROM pg_trigger
                 WHERE tgconstraint <> 0 AND tgenabled NOT IN ('O', 'A')
                   AND (tgrelid IN (SELECT oid FROM tree) OR tgconstrrelid IN (SELECT oid FROM tree)))
             ORDER BY k.oid) AS foreign_keys,
       (SELECT coalesce(sum(greatest(reltuples, 0)), 0) FROM tree WHERE relkind <> 'p') AS rows,
       CASE WHEN relkind = 'v' THEN pg_get_viewdef(t.oid, true) END AS view,
       ARRAY(SELECT json_build_object('name', polname, 'table', polrelid::regclass::text,
                                      'using', pg_get_expr(polqual, polrelid, true))
             FROM pg_policy JOIN secured ON secured.oid = polrelid
             WHERE polcmd IN ('r', '*') AND polqual IS NOT NULL
               AND EXISTS (SELECT FROM unnest(polroles) AS role
                           WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(reader, role, 'USAGE') END)
             ORDER BY polname) AS policies
FROM this t
