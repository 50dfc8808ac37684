-- As logins::Logins, for the role $1, the extension $2, and the settings that the array $3 names.
WITH here AS (SELECT oid FROM pg_database WHERE datname = current_database())
SELECT r.rolname AS role, u.rolname AS "user", current_database() AS database,
       (TABLE here)::int8 AS database_oid, r.oid::int8 AS role_oid,
       r.rolsuper OR r.rolcreaterole OR pg_has_role(r.oid, 'pg_read_all_data', 'USAGE')
         OR pg_has_role(r.oid, 'pg_read_all_stats', 'USAGE') AS role_administers,
       r.rolcanlogin AS role_can_log_in, u.rolsuper AS is_superuser,
       u.rolsuper OR r.oid = u.oid OR u.rolcreaterole AND NOT r.rolsuper
         AND pg_has_role(u.oid, r.oid, 'MEMBER WITH ADMIN OPTION') AS may_alter_role,
       pg_is_in_recovery() AS is_standby,
       (SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
        WHERE extname = $2) AS schema,
       CASE WHEN EXISTS (SELECT FROM pg_extension WHERE extname = $2) THEN true
            ELSE EXISTS (SELECT FROM pg_available_extensions WHERE name = $2) END AS is_installed,
       to_regnamespace('public') IS NOT NULL AS has_public,
       (SELECT json_object_agg(name, reset_val) FROM pg_settings WHERE name = ANY ($3::text[])) AS own,
       ARRAY(SELECT json_build_object(
                      'role', (SELECT rolname FROM pg_roles WHERE oid = setrole),
                      'database', (SELECT datname FROM pg_database WHERE oid = setdatabase),
                      'name', name, 'value', substr(setting, length(name) + 2))
             FROM pg_db_role_setting, unnest(setconfig) AS setting,
                  lower(split_part(setting, '=', 1)) AS name
             WHERE name = ANY ($3::text[])
             ORDER BY setrole = 0, setdatabase = 0) AS made,
       ARRAY(SELECT datname FROM pg_database
             WHERE datallowconn AND NOT datistemplate AND oid <> (TABLE here)
             ORDER BY 1) AS other_databases
FROM pg_roles r, pg_roles u
WHERE r.rolname = $1 AND u.rolname = session_user
