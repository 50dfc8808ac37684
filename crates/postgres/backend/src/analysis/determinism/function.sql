-- The function $1, as bodies::Function.
SELECT proname AS name, nspname AS schema, lanname = 'plpgsql' AS is_procedural, proretset AS returns_set,
       coalesce(regexp_replace(pg_get_function_sqlbody(p.oid), '^BEGIN ATOMIC|(?<=;)\s*END$', '', 'g'), prosrc) AS source,
       (SELECT coalesce(json_object_agg(name, CASE WHEN typtype <> 'p' THEN format_type(t.oid, -1) END), '{}')
        FROM (SELECT '$' || place, type FROM unnest(proargtypes::oid[]) WITH ORDINALITY AS given (type, place)
              UNION ALL
              SELECT * FROM unnest(proargnames, coalesce(proallargtypes, proargtypes::oid[]))) AS argument (name, type)
        JOIN pg_catalog.pg_type t ON t.oid = type
        WHERE name <> '') AS arguments
FROM pg_catalog.pg_proc p
JOIN pg_catalog.pg_namespace n ON n.oid = pronamespace
JOIN pg_catalog.pg_language l ON l.oid = prolang
WHERE p.oid = $1::oid
