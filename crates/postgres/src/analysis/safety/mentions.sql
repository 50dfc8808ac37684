-- Every object that the names $1 in a function's body may stand for, under the search path $2.
-- Arguments are not typed here, so a name stands for all its overloads.
WITH mention AS (
  SELECT role, name, qualifier,
         ARRAY(SELECT oid FROM pg_catalog.pg_namespace
               WHERE nspname = qualifier OR qualifier IS NULL AND $2::jsonb ? nspname) AS schemas
  FROM json_to_recordset($1::json) AS given (role text, qualifier name, name name)
), type AS (
  SELECT t.oid FROM mention JOIN pg_catalog.pg_type t ON typname = name
  WHERE typnamespace = ANY (schemas) AND t.oid >= 16384
)
SELECT 'function' AS kind, p.oid::int8
FROM mention JOIN pg_catalog.pg_proc p ON proname = name
WHERE role = 'call' AND pronamespace = ANY (schemas) AND 'internal'::regtype <> ALL (proargtypes)
   -- c.total can mean total(c).
   OR role <> 'call' AND qualifier IS NOT NULL AND pronargs - pronargdefaults <= 1
      AND (SELECT typtype = 'c' FROM pg_catalog.pg_type WHERE oid = proargtypes[0])
UNION
SELECT 'function', castfunc::int8 FROM pg_catalog.pg_cast
WHERE castfunc >= 16384 AND (casttarget IN (TABLE type) OR castsource IN (TABLE type))
UNION
SELECT 'type', oid::int8 FROM type
UNION
SELECT 'operator', o.oid::int8 FROM mention JOIN pg_catalog.pg_operator o ON oprname = name
WHERE role = 'operator' AND oprnamespace = ANY (schemas) AND o.oid >= 16384
UNION
SELECT 'relation', c.oid::int8 FROM mention JOIN pg_catalog.pg_class c ON relname = name
WHERE role = 'relation' AND relnamespace = ANY (schemas)
