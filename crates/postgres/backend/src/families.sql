-- The tables in the JSON array $1, with those that they inherit from or are inherited by, as TableName.
WITH RECURSIVE named AS (
  SELECT c.oid FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  WHERE pg_catalog.format('%I.%I', nspname, relname)
        IN (SELECT pg_catalog.json_array_elements_text($1::pg_catalog.json))
), above AS (
  SELECT oid FROM named UNION SELECT inhparent FROM above JOIN pg_catalog.pg_inherits ON inhrelid = above.oid
), below AS (
  SELECT oid FROM named UNION SELECT inhrelid FROM below JOIN pg_catalog.pg_inherits ON inhparent = below.oid
)
SELECT pg_catalog.quote_ident(nspname) AS schema, pg_catalog.quote_ident(relname) AS name
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE c.oid IN (TABLE above UNION TABLE below)
