WITH functions AS (
    SELECT p.*, l.lanname, l.lanpltrusted, p.prorettype = 'trigger'::regtype AS is_trigger,
        regexp_replace(p.probin, '^.*/|(-[0-9.]+)?(\.so)?$', '', 'g') AS library
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    -- Lower numbers are the system's. The server alone calls functions with these types.
    WHERE p.oid >= 16384 AND p.prokind IN ('f', 'p') AND l.lanname <> 'internal'
        AND NOT (p.proargtypes::oid[] || p.prorettype)
            && '{internal,cstring,event_trigger,fdw_handler}'::regtype[]::oid[]
        AND p.oid NOT IN (SELECT fdwvalidator FROM pg_foreign_data_wrapper)
), outward AS (
    SELECT * FROM functions WHERE CASE
        WHEN lanname = 'c' AND is_trigger THEN library <> ALL (string_to_array($3, ' '))
        WHEN lanname = 'c' THEN library = ANY (string_to_array($2, ' '))
        WHEN NOT lanpltrusted THEN is_trigger OR provolatile = 'v' OR lanname = 'plproxy'
        ELSE prosrc = $4 OR prosrc ~* '\m(to|from)\s+program\s+(e?''|%L|\$)|\mcopy\s[^;]*\mto\s+(e?''+/|%L)|\mlo_export\s*\('
    END
), found (step, what, cure) AS (
    -- First, since they would fire on the other cures.
    SELECT 1, format('the event trigger %I', evtname), format('ALTER EVENT TRIGGER %I DISABLE', evtname)
    FROM pg_event_trigger WHERE evtenabled <> 'D'
    UNION ALL
    SELECT 2, format('the subscription %I', subname), format('ALTER SUBSCRIPTION %I DISABLE', subname)
    FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
    WHERE subenabled AND datname = current_database()
    UNION ALL
    SELECT 3, format('the replication slot %I', slot_name), format('SELECT pg_drop_replication_slot(%L)', slot_name)
    FROM pg_replication_slots WHERE database = current_database()
    UNION ALL
    SELECT 4, format('the foreign server %I', srvname),
        format('DROP USER MAPPING FOR %s SERVER %I', CASE umuser WHEN 0 THEN 'PUBLIC' ELSE quote_ident(usename) END, srvname)
    FROM pg_user_mappings
    UNION ALL
    -- postgres_fdw connects nowhere without a user mapping.
    SELECT 5, format('the foreign tables of %I', fdwname), format('ALTER FOREIGN DATA WRAPPER %I NO HANDLER', fdwname)
    FROM pg_foreign_data_wrapper w JOIN pg_proc handler ON handler.oid = fdwhandler
    WHERE handler.prosrc <> 'postgres_fdw_handler' AND EXISTS (
        SELECT FROM pg_foreign_server s JOIN pg_foreign_table ON ftserver = s.oid WHERE srvfdw = w.oid)
    UNION ALL
    -- A trigger that calls an outward function is disabled too, so that its table can still be written.
    SELECT 6, format('the trigger %I on %s', tgname, tgrelid::regclass),
        CASE relkind WHEN 'v' THEN format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass)
            ELSE format('ALTER TABLE %s DISABLE TRIGGER %I', tgrelid::regclass, tgname) END
    FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
    WHERE tgenabled <> 'D' AND tgfoid IN (
        SELECT f.oid FROM functions f JOIN outward o
            ON o.oid = f.oid OR strpos(lower(f.prosrc), lower(o.proname) || '(') > 0
        WHERE f.is_trigger)
    UNION ALL
    -- The new body keeps all that the planner knows of the function, and the views that use it.
    SELECT 7, coalesce('the extension ' || quote_ident(extname), format('the function %s', o.oid::regproc)),
        CASE WHEN extname IS NOT NULL AND NOT pg_has_role(proowner, 'USAGE')
        THEN format('DROP EXTENSION IF EXISTS %I', extname)
        ELSE format('CREATE OR REPLACE %s %s.%I(%s) %s LANGUAGE plpgsql AS %L',
            CASE prokind WHEN 'p' THEN 'PROCEDURE' ELSE 'FUNCTION' END,
            pronamespace::regnamespace, proname, pg_get_function_arguments(o.oid),
            CASE prokind WHEN 'f' THEN concat_ws(' ', 'RETURNS', pg_get_function_result(o.oid),
                CASE provolatile WHEN 'i' THEN 'IMMUTABLE' WHEN 's' THEN 'STABLE' END,
                CASE proparallel WHEN 's' THEN 'PARALLEL SAFE' WHEN 'r' THEN 'PARALLEL RESTRICTED' END,
                CASE WHEN proisstrict THEN 'STRICT' END,
                'COST', procost, CASE WHEN proretset THEN 'ROWS ' || prorows END) END,
            $4)
        END
    FROM outward o
    LEFT JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = o.oid AND d.deptype = 'e'
    LEFT JOIN pg_extension e ON e.oid = d.refobjid
    WHERE NOT is_trigger AND prosrc <> $4
    UNION ALL
    SELECT 8, format('the extension %I', extname), format('DROP EXTENSION IF EXISTS %I', extname)
    FROM pg_extension WHERE extname = ANY (string_to_array($1, ' '))
)
SELECT DISTINCT step, what, cure FROM found ORDER BY step, what, cure
