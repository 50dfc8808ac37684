-- Every object that the names $1 in a function's body may stand for, under the search path $2.
-- Arguments are not typed here, so a name stands for all its overloads.
WITH mention AS (
  SELECT role, name,
         ARRAY(SELECT oid FROM pg_catalog.pg_namespace
               WHERE nspname = qualifier
                  OR qualifier IS NULL AND nspname IN (SELECT json_array_elements_text($2::json)::name)) AS schemas
  FROM json_to_recordset($1::json) AS given (role text, qualifier name, name name)
), function AS (
  SELECT p.oid, proargtypes::oid[] || proallargtypes || prorettype AS types
  FROM mention JOIN pg_catalog.pg_proc p ON proname = name
  WHERE pronamespace = ANY (schemas) AND 'internal'::regtype <> ALL (proargtypes)
    AND (role = 'call' OR role = 'field' AND pronargs >= 1 AND pronargs - pronargdefaults <= 1)
), operator AS (
  SELECT o.oid, ARRAY[oprleft, oprright, oprresult] AS types
  FROM mention JOIN pg_catalog.pg_operator o ON oprname = name
  WHERE role = 'operator' AND oprnamespace = ANY (schemas)
    AND (o.oid >= 16384 OR oprcom >= 16384 OR oprnegate >= 16384)
), type (oid) AS (
  SELECT t.oid FROM mention JOIN pg_catalog.pg_type t ON typname = name WHERE typnamespace = ANY (schemas)
  UNION
  SELECT unnest(types) FROM (TABLE function UNION ALL TABLE operator) AS signature
)
SELECT 'function' AS kind, oid::int8 FROM function
UNION
SELECT 'operator', oid::int8 FROM operator
UNION
SELECT 'cast_type', oid::int8 FROM type WHERE oid >= 16384
UNION
SELECT 'relation', c.oid::int8 FROM mention JOIN pg_catalog.pg_class c ON relname = name
WHERE role = 'relation' AND relnamespace = ANY (schemas)
-- Any built-in type may occur unnamed, so all that users have attached to those counts.
UNION
SELECT 'function', castfunc::int8 FROM pg_catalog.pg_cast
WHERE oid >= 16384 AND castsource < 16384 AND casttarget < 16384
UNION
SELECT 'stored_type', opcintype::int8 FROM pg_catalog.pg_opclass
WHERE opcdefault AND opcintype < 16384 AND opcmethod IN (403, 405)
  AND opcfamily IN (SELECT amprocfamily FROM pg_catalog.pg_amproc WHERE oid >= 16384)
