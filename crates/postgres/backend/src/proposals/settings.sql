-- The settings $1, as settings::Scope. $2 says whether --role named the role.
WITH applied AS (
  -- A role's settings hold only where it logs in. An administrator's or a monitor's login is
  -- probably not the application's.
  SELECT oid, rolname FROM pg_roles
  WHERE rolname = current_user AND rolcanlogin
    AND ($2::bool OR NOT (rolsuper OR rolcreaterole OR pg_has_role('pg_read_all_data', 'USAGE')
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
          'is_overridden', s.source IN ('client', 'session') OR EXISTS (
            SELECT FROM stored
            WHERE stored.name = s.name AND CASE
              WHEN NOT EXISTS (SELECT FROM applied) THEN rolcanlogin OR rolname = current_user
              -- SET ROLE kept the login's values, so we would measure against the wrong one.
              ELSE current_user <> session_user AND rolname IN (current_user, session_user) END)))
        FROM pg_settings s WHERE s.name = ANY ($1::text[])) AS settings
