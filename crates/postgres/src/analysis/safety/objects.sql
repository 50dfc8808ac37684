-- The objects $1, each with what using it can run, as safety::Object.
WITH RECURSIVE given AS (
  SELECT * FROM json_to_recordset($1::json) AS given (kind text, oid oid)
), family (root, member) AS (
  SELECT oid, oid FROM given WHERE kind IN ('table', 'relation')
  UNION
  SELECT root, inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = member
), object (noun, namespace, name, function, trees, kind, oids) AS (
  SELECT 'function', pronamespace, proname,
         json_build_object(
           'oid', p.oid::int8, 'language', lanname, 'volatile', provolatile = 'v',
           'source', prosrc, 'owner', pg_get_userbyid(proowner),
           'search_path', (SELECT substr(setting, length('search_path=') + 1)
                           FROM unnest(proconfig) AS setting
                           WHERE starts_with(setting, 'search_path=')),
           'types', (proargtypes::oid[] || proallargtypes || prorettype)::int8[]),
         ARRAY[proargdefaults::text, prosqlbody::text], 'function',
         ARRAY(SELECT unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn,
                                   aggmtransfn, aggminvtransfn, aggmfinalfn]::oid[])
               FROM pg_catalog.pg_aggregate WHERE aggfnoid = p.oid
               UNION
               -- LANGUAGE internal gives a built-in function a second name.
               SELECT b.oid FROM pg_catalog.pg_proc b
               WHERE lanname = 'internal' AND p.oid >= 16384 AND p.prokind <> 'a'
                 AND b.oid < 16384 AND b.prosrc = p.prosrc)
  FROM given JOIN pg_catalog.pg_proc p USING (oid)
  JOIN pg_catalog.pg_language l ON l.oid = prolang
  WHERE kind = 'function'
  UNION ALL
  -- Sorting and hashing call the support functions of the operator's families.
  SELECT 'operator', oprnamespace, oprname, NULL, '{}', 'function',
         oprcode::oid || ARRAY(SELECT amproc::oid FROM pg_catalog.pg_amop
                               JOIN pg_catalog.pg_am m ON m.oid = amopmethod
                               JOIN pg_catalog.pg_amproc ON amprocfamily = amopfamily
                               WHERE amopopr = o.oid AND amname IN ('btree', 'hash'))
  FROM given JOIN pg_catalog.pg_operator o USING (oid)
  WHERE kind = 'operator'
  UNION ALL
  -- Making a value runs the checks of every domain in it.
  SELECT 'type', typnamespace, typname, NULL,
         ARRAY(SELECT conbin::text FROM pg_catalog.pg_constraint WHERE contypid = t.oid), 'type',
         ARRAY[typbasetype, typelem]
           || ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = typrelid)
           || ARRAY(SELECT rngsubtype FROM pg_catalog.pg_range
                    WHERE t.oid IN (rngtypid, rngmultitypid))
  FROM given JOIN pg_catalog.pg_type t USING (oid)
  WHERE kind = 'type'
  UNION ALL
  SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'f' THEN 'foreign table' ELSE 'table' END,
         relnamespace, relname, NULL,
         ARRAY(SELECT ev_action::text FROM pg_catalog.pg_rewrite
               WHERE kind = 'relation' AND relkind = 'v' AND ev_class = c.oid AND ev_type = '1'
               UNION ALL
               SELECT polqual::text FROM pg_catalog.pg_policy
               WHERE kind = 'relation' AND relrowsecurity AND polrelid = c.oid
                 AND polcmd IN ('r', '*')),
         'table',
         ARRAY(SELECT member FROM family JOIN pg_catalog.pg_foreign_table ON ftrelid = member
               WHERE root = c.oid AND member <> root)
  FROM given JOIN pg_catalog.pg_class c USING (oid)
  WHERE kind IN ('table', 'relation')
)
SELECT noun, nspname AS schema, name, function, array_remove(trees, NULL) AS trees,
       ARRAY(SELECT json_build_object('kind', kind, 'oid', oid::int8)
             FROM unnest(oids) AS oid) AS uses
FROM object JOIN pg_catalog.pg_namespace n ON n.oid = namespace
ORDER BY noun, name, nspname
