-- The tables and views $1, as stand_in::Reached. If $2, also all that a function could reach.
WITH own AS (
  SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
)
SELECT format('%I.%I', nspname, relname) AS name, relrowsecurity AS has_row_security,
       CASE WHEN relkind = 'v' THEN pg_get_viewdef(c.oid) END AS code
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE (relrowsecurity OR relkind = 'v')
  AND (format('%I.%I', nspname, relname) = ANY ($1::text[]) OR ($2::bool AND n.oid IN (TABLE own)))
UNION ALL
SELECT p.oid::regproc::text, false, concat(prosrc, ' ', pg_get_function_sqlbody(p.oid))
FROM pg_proc p JOIN pg_language l ON l.oid = prolang
WHERE $2::bool AND pronamespace IN (TABLE own) AND lanname NOT IN ('c', 'internal')
  AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
