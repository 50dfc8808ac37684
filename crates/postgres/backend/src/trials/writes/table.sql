-- What replaying writes needs to know of the table of the index $1, as table::Table.
WITH RECURSIVE trial AS (
  SELECT indexrelid, indrelid FROM pg_index WHERE indexrelid = $1::regclass
), member (oid) AS (
  SELECT indrelid FROM trial
  UNION
  SELECT relid::oid FROM trial, pg_partition_tree(indrelid)
), family (oid) AS (
  TABLE member
  UNION
  SELECT inhparent FROM pg_inherits JOIN family ON inhrelid = oid
), used (attnum) AS (
  SELECT refobjsubid FROM trial JOIN pg_depend ON (objid, refobjid) = (indexrelid, indrelid)
  WHERE classid = 'pg_class'::regclass
  UNION
  -- A generated column changes with those that it is made from.
  SELECT refobjsubid FROM trial, used, pg_attrdef d, pg_depend
  WHERE (adrelid, adnum) = (indrelid, attnum) AND (classid, objid, refobjid) = (d.tableoid, d.oid, indrelid)
), leaf AS (
  SELECT oid::regclass::text AS name, greatest(reltuples, 0)::int8 AS rows,
         EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion)) AS has_keys,
         ARRAY(SELECT quote_ident(attname) FROM pg_attribute
               WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
               ORDER BY attnum) AS columns,
         ARRAY(SELECT json_build_object('name', quote_ident(attname), 'type_name', format_type(atttypid, atttypmod))
               FROM trial, used JOIN pg_attribute a USING (attnum)
               WHERE attrelid = indrelid AND attnum > 0 AND attgenerated = '' AND attidentity <> 'a'
               -- Updates of a column that no other index has lose the most.
               ORDER BY EXISTS (SELECT FROM pg_index i
                                WHERE i.indrelid = attrelid AND i.indexrelid <> trial.indexrelid
                                  AND a.attnum = ANY (indkey)),
                        a.attnum) AS indexed
  FROM member JOIN pg_class c USING (oid)
  WHERE relkind = 'r'
  ORDER BY pg_relation_size(oid) DESC, oid LIMIT 1
)
SELECT ARRAY(SELECT oid::int8 FROM member) AS members,
       ARRAY(SELECT oid::int8 FROM family) AS family,
       (SELECT relname FROM trial JOIN pg_class ON oid = indrelid) AS name,
       (SELECT to_json(leaf) FROM leaf) AS leaf,
       (SELECT coalesce(string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname), ''), '')
        FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
        WHERE contype = 'f' AND conparentid = 0 AND confrelid IN (TABLE family)
          AND pg_has_role(relowner, 'USAGE')) AS drop_references,
       (SELECT coalesce(string_agg(format('ALTER INDEX %s SET (fastupdate = off);', c.oid::regclass), ''), '')
        FROM trial, pg_class c JOIN pg_am a ON a.oid = relam
        WHERE amname = 'gin' AND relkind = 'i'
          AND (c.oid = indexrelid OR c.oid IN (SELECT relid FROM pg_partition_tree(indexrelid)))) AS defer_nothing
