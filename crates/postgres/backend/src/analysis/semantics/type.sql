WITH RECURSIVE chain (type, modifier) AS (
  SELECT typed.type, typed.modifier
  UNION ALL
  SELECT typbasetype, greatest(modifier, typtypmod)
  FROM chain JOIN pg_type ON oid = type WHERE typtype = 'd'
)
SELECT json_build_object(
  'kind', CASE WHEN NOT collisdeterministic THEN 'other'
               WHEN typtype = 'e' THEN 'enum'
               WHEN y.oid < 16384 THEN typname::text
               ELSE 'other' END,
  'sql', format_type(type, modifier),
  'has_modifier', modifier >= 0,
  'collation', nullif(collname, 'default'))
FROM chain JOIN pg_type y ON y.oid = type AND typtype <> 'd'
LEFT JOIN pg_collation ON pg_collation.oid = typed.collation_id
