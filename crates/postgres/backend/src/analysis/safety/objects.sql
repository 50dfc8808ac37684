-- The objects $1, each with what using it can run, as references::Object. There is one row for each.
WITH RECURSIVE given AS (
  SELECT * FROM json_to_recordset($1::json) AS given (kind text, oid oid)
), descent (root, member) AS (
  SELECT oid, oid FROM given WHERE kind IN ('table', 'written')
  UNION
  SELECT root, inhrelid FROM descent JOIN pg_catalog.pg_inherits ON inhparent = member
), added (family, sorts, function) AS MATERIALIZED (
  -- What users and extensions have put into operator families. 403 and 405 are btree and hash.
  SELECT family, opfmethod IN (403, 405), function
  FROM (SELECT amprocfamily, amproc::oid FROM pg_catalog.pg_amproc WHERE oid >= 16384
        UNION
        SELECT amopfamily, oprcode::oid FROM pg_catalog.pg_amop a
        JOIN pg_catalog.pg_operator o ON o.oid = amopopr WHERE a.oid >= 16384) AS member (family, function)
  JOIN pg_catalog.pg_opfamily f ON f.oid = family
), renamed AS MATERIALIZED (
  -- The built-in functions that a given one is a second name for. No index finds them.
  SELECT oid, prosrc FROM pg_catalog.pg_proc
  WHERE oid < 16384
    AND prosrc = ANY (ARRAY(SELECT DISTINCT prosrc FROM given JOIN pg_catalog.pg_proc USING (oid)
                            WHERE kind = 'function' AND oid >= 16384 AND probin IS NULL))
), object (kind, id, noun, namespace, name, function, trees, functions, other_kind, others) AS (
  SELECT kind, p.oid, 'function', pronamespace, proname,
         json_build_object(
           'oid', p.oid::int8, 'language', lanname, 'volatility', provolatile, 'source', prosrc,
           'library', library, 'is_in_extension', is_in_extension, 'is_aggregate', prokind = 'a',
           'is_callback', (proargtypes::oid[] || prorettype) && '{internal,cstring}'::regtype[]::oid[],
           'is_polymorphic', EXISTS (SELECT FROM pg_catalog.pg_type
                                     WHERE oid = ANY (proargtypes) AND typtype = 'p'),
           'runs_as', CASE WHEN prosecdef THEN pg_get_userbyid(proowner) END,
           'settings', coalesce(proconfig, '{}'),
           'types', (proargtypes::oid[] || proallargtypes || prorettype)::int8[]),
         ARRAY[proargdefaults::text, prosqlbody::text],
         CASE WHEN p.oid < 16384 THEN '{}'
              WHEN prokind = 'a' THEN
                ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn, aggmtransfn,
                      aggminvtransfn, aggmfinalfn]::oid[]
              -- A second name for a built-in function, or for one of an extension.
              WHEN lanname = 'internal' THEN
                ARRAY(SELECT oid FROM renamed b WHERE b.prosrc = p.prosrc)
              WHEN lanname = 'c' AND NOT is_in_extension THEN
                ARRAY(SELECT b.oid FROM pg_catalog.pg_proc b
                      JOIN pg_catalog.pg_depend ON (classid, objid, deptype) = (b.tableoid, b.oid, 'e')
                      WHERE b.prosrc = p.prosrc AND regexp_replace(b.probin, '^.*/|\.[a-z]+$', '', 'g') = library)
              ELSE ARRAY[prosupport::oid] END,
         ARRAY['made_type', 'made_type', 'operator'],
         CASE WHEN p.oid >= 16384 THEN ARRAY[aggtranstype, aggmtranstype, aggsortop] END
  FROM given JOIN pg_catalog.pg_proc p USING (oid)
  JOIN pg_catalog.pg_language l ON l.oid = prolang
  LEFT JOIN pg_catalog.pg_aggregate ON aggfnoid = p.oid
  CROSS JOIN LATERAL (
    SELECT coalesce(regexp_replace(probin, '^.*/|\.[a-z]+$', '', 'g'), '') AS library,
           EXISTS (SELECT FROM pg_catalog.pg_depend
                   WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e')) AS is_in_extension
  ) AS origin
  WHERE kind = 'function'

  UNION ALL
  -- The planner may put the commutator or the negator in its place. Sorting, hashing and merging
  -- use the rest of its btree and hash families.
  SELECT kind, o.oid, 'operator', oprnamespace, oprname, NULL, '{}',
         CASE WHEN o.oid >= 16384 THEN ARRAY[oprcode, oprrest, oprjoin]::oid[] END
           || ARRAY(SELECT function FROM pg_catalog.pg_amop JOIN added ON family = amopfamily
                    WHERE amopopr = o.oid AND sorts),
         ARRAY['operator'], ARRAY(SELECT oid FROM unnest(ARRAY[oprcom, oprnegate]) AS oid WHERE oid >= 16384)
  FROM given JOIN pg_catalog.pg_operator o USING (oid)
  WHERE kind = 'operator'

  UNION ALL
  SELECT kind, t.oid, 'type', typnamespace, typname, NULL,
         ARRAY(SELECT conbin::text FROM pg_catalog.pg_constraint
               WHERE contypid = t.oid AND t.oid >= 16384 AND kind <> 'stored_type'),
         ARRAY(SELECT oid FROM unnest(ARRAY[typinput, typoutput, typreceive, typsend, typmodin, typmodout,
                                            typsubscript, rngcanonical, rngsubdiff]::oid[]) AS oid
               WHERE oid >= 16384
               UNION
               -- GREATEST, and the comparison of arrays, rows and ranges, name no operator.
               SELECT function FROM added JOIN pg_catalog.pg_opclass c ON opcfamily = family
               WHERE sorts AND (c.oid = rngsubopc OR kind <> 'input_type' AND opcdefault AND (
                 opcintype IN (t.oid, typelem)
                 OR opcintype IN (SELECT casttarget FROM pg_catalog.pg_cast
                                  WHERE castsource = t.oid AND castmethod = 'b' AND castcontext = 'i')))
               UNION
               -- to_json uses a cast to json.
               SELECT castfunc FROM pg_catalog.pg_cast c
               WHERE c.oid >= 16384 AND t.oid >= 16384 AND kind <> 'input_type'
                 AND (castsource = t.oid AND casttarget IN ('json'::regtype, 'jsonb'::regtype)
                      OR kind = 'cast_type' AND ARRAY[castsource, casttarget] && ARRAY[t.oid, typarray])),
         ARRAY[kind],
         ARRAY(SELECT part FROM unnest(ARRAY[typbasetype, typelem, rngsubtype, rngtypid, rngmultitypid]
                 || ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute
                          WHERE attrelid = typrelid AND attnum > 0)) AS part
               WHERE t.oid >= 16384)
  FROM given JOIN pg_catalog.pg_type t USING (oid)
  LEFT JOIN pg_catalog.pg_range ON t.oid IN (rngtypid, rngmultitypid)
  WHERE kind IN ('input_type', 'stored_type', 'made_type', 'cast_type')

  UNION ALL
  -- The planner evaluates the constant parts of each expression that belongs to a table, whether
  -- or not the statement needs it. Of a check, that is all that it evaluates.
  SELECT kind, c.oid, CASE relkind WHEN 'f' THEN 'foreign table' ELSE 'table' END, relnamespace, relname, NULL,
         ARRAY(SELECT DISTINCT tree FROM unnest(members) AS member, LATERAL (
                 SELECT unnest(ARRAY[indexprs::text, indpred::text])
                 FROM pg_catalog.pg_index WHERE indrelid = member
                 UNION ALL
                 SELECT partexprs::text FROM pg_catalog.pg_partitioned_table WHERE partrelid = member
                 UNION ALL
                 SELECT stxexprs::text FROM pg_catalog.pg_statistic_ext WHERE stxrelid = member
                 UNION ALL
                 SELECT adbin::text FROM pg_catalog.pg_attrdef
                 JOIN pg_catalog.pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                 WHERE adrelid = member AND attgenerated = 'v'
                 UNION ALL
                 SELECT conbin::text FROM pg_catalog.pg_constraint k
                 WHERE conrelid = member AND contype = 'c' AND EXISTS (
                   SELECT FROM pg_catalog.pg_depend
                   LEFT JOIN pg_catalog.pg_proc p ON (refclassid, refobjid) = (p.tableoid, p.oid)
                   WHERE (classid, objid) = (k.tableoid, k.oid) AND refobjid >= 16384
                     AND (refclassid = 'pg_catalog.pg_operator'::regclass OR provolatile = 'i'
                          OR prolang = (SELECT oid FROM pg_catalog.pg_language WHERE lanname = 'sql')))
               ) AS own (tree)),
         ARRAY(SELECT function FROM added JOIN pg_catalog.pg_opclass c ON opcfamily = family
               WHERE c.oid IN (SELECT unnest(indclass::oid[]) FROM pg_catalog.pg_index
                               WHERE indrelid = ANY (members)
                               UNION ALL
                               SELECT unnest(partclass::oid[]) FROM pg_catalog.pg_partitioned_table
                               WHERE partrelid = ANY (members))),
         ARRAY['table'],
         ARRAY(SELECT ftrelid FROM pg_catalog.pg_foreign_table WHERE ftrelid = ANY (heirs) AND ftrelid <> c.oid)
  FROM given JOIN pg_catalog.pg_class c USING (oid)
  CROSS JOIN LATERAL (SELECT array_agg(member) AS heirs FROM descent WHERE root = c.oid) AS below
  -- A partition is planned with the keys of the tables above it.
  CROSS JOIN LATERAL (SELECT heirs || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid)) AS members) AS family
  WHERE kind = 'table'

  UNION ALL
  SELECT kind, c.oid, CASE relkind WHEN 'v' THEN 'view' ELSE 'table' END, relnamespace, relname, NULL,
         ARRAY(SELECT ev_action::text FROM pg_catalog.pg_rewrite
               WHERE relkind = 'v' AND ev_class = c.oid AND ev_type = '1'
               UNION ALL
               SELECT polqual::text FROM pg_catalog.pg_policy
               WHERE relrowsecurity AND polrelid = c.oid AND polcmd IN ('r', '*')),
         '{}', '{}', '{}'
  FROM given JOIN pg_catalog.pg_class c USING (oid)
  WHERE kind = 'relation'

  UNION ALL
  -- A write goes on to partitions, to the tables under a view, and along foreign keys that cascade.
  SELECT kind, c.oid, CASE relkind WHEN 'v' THEN 'view' ELSE 'table' END, relnamespace, relname, NULL,
         ARRAY(SELECT DISTINCT tree FROM unnest(members) AS member, LATERAL (
                 SELECT adbin::text FROM pg_catalog.pg_attrdef WHERE adrelid = member
                 UNION ALL
                 SELECT typdefaultbin::text FROM pg_catalog.pg_attribute
                 JOIN pg_catalog.pg_type t ON t.oid = atttypid WHERE attrelid = member
                 UNION ALL
                 SELECT conbin::text FROM pg_catalog.pg_constraint WHERE conrelid = member
                 UNION ALL
                 SELECT tgqual::text FROM pg_catalog.pg_trigger WHERE tgrelid = member AND tgenabled <> 'D'
                 UNION ALL
                 SELECT unnest(ARRAY[ev_action::text, ev_qual::text])
                 FROM pg_catalog.pg_rewrite WHERE ev_class = member
                 UNION ALL
                 SELECT unnest(ARRAY[polqual::text, polwithcheck::text])
                 FROM pg_catalog.pg_policy WHERE polrelid = member
               ) AS own (tree)),
         -- The server's own triggers enforce constraints.
         ARRAY(SELECT DISTINCT tgfoid FROM pg_catalog.pg_trigger
               WHERE tgrelid = ANY (members) AND tgenabled <> 'D' AND NOT (tgisinternal AND tgfoid < 16384)),
         next.kinds, next.oids
  FROM given JOIN pg_catalog.pg_class c USING (oid)
  CROSS JOIN LATERAL (SELECT array_agg(member) AS members FROM descent WHERE root = c.oid) AS below
  CROSS JOIN LATERAL (
    SELECT array_agg(kind) AS kinds, array_agg(oid) AS oids FROM (
      SELECT 'table', c.oid
      UNION
      SELECT 'cast_type', atttypid FROM pg_catalog.pg_attribute
      WHERE attrelid = ANY (members) AND atttypid >= 16384
      UNION
      SELECT 'table', confrelid FROM pg_catalog.pg_constraint
      WHERE conrelid = ANY (members) AND contype = 'f' AND conparentid = 0
      UNION
      SELECT CASE WHEN confdeltype IN ('a', 'r') AND confupdtype IN ('a', 'r') THEN 'table' ELSE 'written' END, conrelid
      FROM pg_catalog.pg_constraint WHERE confrelid = ANY (members) AND contype = 'f'
      UNION
      SELECT 'written', refobjid FROM pg_catalog.pg_rewrite r
      JOIN pg_catalog.pg_depend ON (classid, objid, refclassid) = (r.tableoid, r.oid, c.tableoid)
      WHERE ev_class = c.oid AND c.relkind = 'v'
    ) AS reached (kind, oid)
  ) AS next
  WHERE kind = 'written'
)
SELECT kind, id::int8 AS oid, noun, nspname AS schema, name, function, array_remove(trees, NULL) AS trees,
       ARRAY(SELECT json_build_object('kind', 'function', 'oid', oid::int8)
             FROM unnest(functions) AS oid WHERE oid <> 0
             UNION ALL
             SELECT json_build_object('kind', coalesce(other_kind[place], other_kind[1]), 'oid', oid::int8)
             FROM unnest(others) WITH ORDINALITY AS other (oid, place) WHERE oid <> 0) AS uses
FROM object JOIN pg_catalog.pg_namespace n ON n.oid = namespace
