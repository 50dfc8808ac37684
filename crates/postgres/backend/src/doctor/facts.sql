-- The session and its server, as facts::Facts.
SELECT current_setting('server_version_num')::int AS version,
       current_database() AS database, session_user AS "user", current_user AS role,
       pg_is_in_recovery() AS is_standby,
       pg_has_role(session_user, 'pg_read_all_stats', 'USAGE') AS reads_all_stats,
       (SELECT json_object_agg(name, json_build_object(
                 'now', current_setting(name), 'at_login', coalesce(reset_val, ''),
                 'awaits_restart', pending_restart))
        FROM pg_settings) AS settings,
       (SELECT coalesce(json_object_agg(name, json_build_object('newest', default_version)), '{}')
        FROM pg_available_extensions
        WHERE name IN ('pg_hint_plan', 'pg_stash_advice', 'pg_stat_statements')) AS extensions
