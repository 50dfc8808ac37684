-- The settings $1, as settings::Scope. $2 is the application's role if it is known, and $3 are
-- the settings that this transaction took from it.
WITH applied AS (
  -- A role's settings hold only where it logs in. An administrator's or a monitor's login is
  -- probably not the application's.
  SELECT oid, rolname FROM pg_roles
  WHERE rolname = coalesce(nullif($2, ''), current_user) AND rolcanlogin
    AND ($2 <> '' OR NOT (rolsuper OR rolcreaterole OR pg_has_role('pg_read_all_data', 'USAGE')
                          OR pg_has_role('pg_read_all_stats', 'USAGE')))
), stored AS (
  SELECT setrole, setdatabase, rolname, rolcanlogin, lower(option_name) AS name, option_value AS value
  FROM pg_db_role_setting
  LEFT JOIN pg_roles r ON r.oid = setrole
  CROSS JOIN pg_options_to_table(setconfig)
  WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
)
SELECT (SELECT quote_ident(rolname) FROM applied) AS role,
       quote_ident(current_database()) AS database,
       (SELECT json_object_agg(s.name, json_build_object(
          'value', s.setting,
          'before', (SELECT value FROM stored
                     WHERE stored.name = s.name AND setdatabase <> 0
                       AND setrole = coalesce((SELECT oid FROM applied), 0)),
          'is_overridden', (s.source IN ('client', 'session') AND s.name <> ALL ($3::text[]))
            OR (NOT EXISTS (SELECT FROM applied) AND EXISTS (
              SELECT FROM stored
              WHERE stored.name = s.name AND (rolcanlogin OR rolname = current_user)))))
        FROM pg_settings s WHERE s.name = ANY ($1::text[])) AS settings
