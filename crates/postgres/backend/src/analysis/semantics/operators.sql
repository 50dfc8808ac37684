-- Whether the schemas $1 leave comparison and arithmetic alone, except on base types of their own.
SELECT NOT EXISTS (
  SELECT FROM pg_operator o JOIN pg_namespace n ON n.oid = oprnamespace
  WHERE o.oid >= 16384 AND nspname = ANY ($1::name[])
    AND oprname IN ('=', '<>', '<', '<=', '>', '>=', '+', '-', '*', '/', '||', '~~', '~~*')
    AND NOT EXISTS (SELECT FROM pg_type y WHERE y.oid IN (oprleft, oprright) AND y.oid >= 16384 AND typtype = 'b')
    -- No rule relies on how arrays compare, which intarray changes.
    AND NOT EXISTS (SELECT FROM pg_type y WHERE y.oid IN (oprleft, oprright) AND typcategory = 'A')
) AS value
