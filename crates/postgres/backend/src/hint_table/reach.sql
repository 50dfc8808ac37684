-- The other tables that a statement with the same key can read. $1 is from reach::describe.
WITH relation AS (
  SELECT c.oid, c.relname, c.relispartition, format('%I.%I', n.nspname, c.relname) AS name
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'hint_plan')
    AND NOT EXISTS (SELECT FROM pg_depend
                    WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
), reference AS (
  SELECT relation.oid, relname, given.*
  FROM json_to_recordset($1::json -> 'references') AS given (
    place int, "table" text, is_qualified bool, has_alias bool, has_star bool, columns json)
  JOIN relation ON name = given."table"
), used AS (
  SELECT place, a.attnum, a.atttypid, bool_or(mention.is_compared) IS TRUE AS is_compared
  FROM reference r
  JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
  LEFT JOIN LATERAL json_to_recordset(r.columns) AS mention (name text, is_qualified bool, is_compared bool)
    ON mention.name = a.attname AND (mention.is_qualified OR NOT EXISTS (
      SELECT FROM reference rival JOIN pg_attribute b ON b.attrelid = rival.oid
      WHERE rival.place <> r.place AND b.attname = a.attname))
  WHERE r.has_star OR mention.name IS NOT NULL
  GROUP BY 1, 2, 3
)
SELECT DISTINCT other.name AS value
FROM reference r, relation other
WHERE other.name NOT IN (SELECT json_array_elements_text($1::json -> 'proven'))
  AND CASE
    -- The key is the text.
    WHEN current_setting('server_version_num')::int < 170000
      THEN other.relname = r.relname AND NOT r.is_qualified
    -- The id hashes the table's OID.
    WHEN current_setting('server_version_num')::int < 180000 THEN false
    -- The id hashes the alias, the columns' positions, and the operators that their types choose.
    WHEN other.relname = r.relname THEN true
    WHEN other.relispartition THEN false
    WHEN r.has_alias THEN NOT EXISTS (
      SELECT FROM used JOIN pg_type own ON own.oid = used.atttypid
      WHERE used.place = r.place AND NOT EXISTS (
        SELECT FROM pg_attribute b JOIN pg_type t ON t.oid = b.atttypid
        WHERE b.attrelid = other.oid AND b.attnum = used.attnum
          AND (NOT used.is_compared OR t.oid = own.oid OR 'd' IN (t.typtype, own.typtype)
               OR t.typcategory = own.typcategory AND t.typcategory IN ('A', 'E', 'R'))))
    -- A copy, such as an archive, is read under its original's name.
    ELSE NOT EXISTS (
      SELECT FROM pg_attribute a
      WHERE a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped AND NOT EXISTS (
        SELECT FROM pg_attribute b
        WHERE (b.attrelid, b.attname, b.atttypid) = (other.oid, a.attname, a.atttypid)))
  END
ORDER BY 1
