-- Why a proof does not hold here, if it does not. $1 is its tables, and $2 is from script::grounds.
-- A cause that comes with a definition counts only if that no longer has the hash beside it.
WITH now AS (
{tables}
), old AS (
  SELECT * FROM json_to_recordset($2::json -> 'tables')
    AS (name text, rows float8, definition text, indexes text[])
)
SELECT format('the major version was %s', $2::json ->> 'major'), NULL::text[], NULL
WHERE current_setting('server_version_num')::int / 10000 <> ($2::json ->> 'major')::int
UNION ALL
SELECT format('%s is %s, and was %s', name, current_setting(name), coalesce(was, 'the default')), NULL, NULL
FROM json_each_text($2::json -> 'settings') AS given (name, was) JOIN pg_settings USING (name)
WHERE CASE WHEN was IS NULL THEN setting <> boot_val ELSE current_setting(name) <> was END
UNION ALL
SELECT format('the definition of %s has changed', old.name), now.definition, old.definition
FROM old JOIN now ON now.qualified_name = old.name
UNION ALL
SELECT CASE
  WHEN now.oid IS NULL THEN format('%s is gone', old.name)
  WHEN NOT (defined.indexes @> coalesce(old.indexes, '{}') AND defined.indexes <@ coalesce(old.indexes, '{}'))
    THEN format('the indexes of %s have changed', old.name)
  WHEN abs(ln((now.rows + 20) / (old.rows + 20))) > ln(3)
    THEN format('%s has grown or shrunk threefold', old.name)
  -- SQL cannot compare a plan with the locked one, but the same statistics give the same plan.
  WHEN EXISTS (
    SELECT FROM unnest(now.oid::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(now.oid::oid))) AS part
    WHERE greatest(pg_stat_get_last_analyze_time(part), pg_stat_get_last_autoanalyze_time(part))
          >= ($2::json ->> 'proven_at')::timestamptz + interval '1 second')
    THEN format('%s was analyzed after the proof, so the hint may give another plan', old.name)
  END, NULL, NULL
FROM old LEFT JOIN now ON now.qualified_name = old.name,
LATERAL (SELECT ARRAY(SELECT it ->> 'definition' FROM unnest(now.indexes) AS it) AS indexes) AS defined
