-- Who has the setting $1 from the start of a session on this database, as obstacles::Readers.
WITH made AS (
  SELECT setrole, setdatabase, split_part(setting, '=', 2)::bool AS is_on
  FROM pg_db_role_setting, unnest(setconfig) AS setting
  WHERE lower(split_part(setting, '=', 1)) = $1
    AND setdatabase IN (SELECT oid FROM pg_database WHERE datname = current_database() UNION SELECT 0)
), preloaded AS (
  SELECT setrole, setdatabase, setting LIKE '%pg\_hint\_plan%' AS has_library
  FROM pg_db_role_setting, unnest(setconfig) AS setting
  WHERE lower(split_part(setting, '=', 1)) = 'session_preload_libraries'
    AND setdatabase IN (SELECT oid FROM pg_database WHERE datname = current_database() UNION SELECT 0)
)
SELECT quote_ident(rolname) AS role, rolsuper AS is_superuser, rolname = session_user AS has_logged_in,
       (SELECT is_on FROM made WHERE setrole IN (0, r.oid)
        ORDER BY setrole DESC, setdatabase DESC LIMIT 1) AS made_for_role,
       EXISTS (SELECT FROM made WHERE pg_get_userbyid(setrole) = session_user) AS is_made_for_user,
       (SELECT has_library FROM preloaded WHERE setrole IN (0, r.oid)
        ORDER BY setrole DESC, setdatabase DESC LIMIT 1) AS preloaded_for_role,
       EXISTS (SELECT FROM preloaded WHERE pg_get_userbyid(setrole) = session_user) AS is_preloaded_for_user,
       ARRAY(SELECT DISTINCT pg_get_userbyid(setrole) FROM made
             WHERE is_on AND setrole NOT IN (0, r.oid)) AS other_readers
FROM pg_roles r
WHERE rolname = current_user
