-- The role $1 and what its sessions start with on this database, as application::Role.
WITH stored AS (
  SELECT setrole, setdatabase, lower(option_name) AS name, option_value AS value
  FROM pg_db_role_setting, pg_options_to_table(setconfig)
  WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
), wanted AS (
  -- The most specific place wins, as at a login.
  SELECT DISTINCT ON (name) name, value, setrole <> 0 AS is_own
  FROM stored
  WHERE setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = $1))
  ORDER BY name, setrole = 0, setdatabase = 0
)
SELECT session_user AS login, rolsuper AS is_superuser,
       (SELECT value FROM wanted WHERE name = 'role' AND value <> 'none' AND rolcanlogin) AS becomes,
       CASE WHEN NOT rolcanlogin THEN
         ARRAY(SELECT DISTINCT pg_get_userbyid(setrole) FROM stored
               WHERE name = 'role' AND value = $1 AND setrole IN (SELECT oid FROM pg_roles WHERE rolcanlogin))
       END AS logins,
       ARRAY(SELECT json_build_object('name', name, 'value', coalesce(w.value, s.boot_val, ''),
                                      'is_guess', w.value IS NULL)
             FROM wanted w FULL JOIN (SELECT lower(name) AS name, context, source, boot_val
                                      FROM pg_settings
                                      UNION
                                      -- It does not list an application's own, such as app.tenant.
                                      SELECT name, NULL, 'user', '' FROM stored
                                      WHERE pg_get_userbyid(setrole) = session_user
                                        AND name NOT IN (SELECT lower(name) FROM pg_settings)) s USING (name)
             -- The login's own values must go, and those of the connection's options must stay.
             WHERE rolcanlogin AND (w.is_own OR s.source IN ('user', 'database user'))
               AND coalesce(s.context = 'user' AND s.source <> 'client', name LIKE '%.%')
             ORDER BY name) AS settings
FROM pg_roles
WHERE rolname = $1
