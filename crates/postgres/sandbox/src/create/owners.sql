-- pg_shdepend has no rows for the first superuser, so the common catalogs are read as well.
SELECT DISTINCT pg_get_userbyid(owner) FROM (
    SELECT classid, objid, refobjid FROM pg_shdepend JOIN pg_database d ON d.oid = dbid
    WHERE datname = current_database() AND deptype = 'o'
    UNION ALL SELECT tableoid, oid, relowner FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'f')
    UNION ALL SELECT tableoid, oid, proowner FROM pg_proc
    UNION ALL SELECT tableoid, oid, typowner FROM pg_type WHERE typtype IN ('d', 'e', 'r')
    UNION ALL SELECT tableoid, oid, nspowner FROM pg_namespace WHERE nspname !~ '^pg_'
) AS objects (catalog, object, owner)
WHERE object >= 16384 AND catalog <> 'pg_extension'::regclass AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = catalog AND objid = object AND deptype = 'e')
