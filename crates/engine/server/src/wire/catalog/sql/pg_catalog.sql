-- Each view has only the columns that are true of the folder. The fixed OIDs are PostgreSQL's own:
-- 10 is the one role, which owns everything, 11 is pg_catalog, and 2200 is the folder's schema.

CREATE VIEW server.namespaces AS
    SELECT * FROM (VALUES (11, 'pg_catalog'), (2200, 'main'), (13000, 'information_schema'))
    AS _namespaces(_nsp_oid, _nsp_name);

CREATE VIEW pg_catalog.pg_namespace AS
    SELECT _nsp_oid AS oid, _nsp_name AS nspname, 10 AS nspowner, NULL::TEXT[] AS nspacl
    FROM server.namespaces;

CREATE VIEW pg_catalog.pg_roles AS SELECT 'postgres' AS rolname, 10 AS oid;

CREATE VIEW pg_catalog.pg_database AS
    SELECT 1 AS oid, pg_catalog.current_database() AS datname, 10 AS datdba, 6 AS encoding,
        'c' AS datlocprovider, false AS datistemplate, true AS datallowconn, -1 AS datconnlimit,
        'C' AS datcollate, 'C' AS datctype, NULL::TEXT AS daticulocale, NULL::TEXT AS daticurules,
        NULL::TEXT[] AS datacl;

CREATE VIEW pg_catalog.pg_settings AS SELECT _set_name AS name, _set_value AS setting FROM server.settings;

-- A reltuples of -1 says that the rows have not been counted.
CREATE VIEW pg_catalog.pg_class AS
    SELECT _rel_oid AS oid, _rel_name AS relname, 2200 AS relnamespace, 10 AS relowner,
        _rel_kind AS relkind, _rel_columns AS relnatts, (-1)::FLOAT AS reltuples,
        0 AS reloftype, 0 AS relam, 0 AS reltablespace, 0 AS reltoastrelid, 0 AS relchecks,
        false AS relhasindex, false AS relhasrules, false AS relhastriggers, false AS relhassubclass,
        false AS relisshared, false AS relrowsecurity, false AS relforcerowsecurity,
        false AS relispartition, true AS relispopulated, 'p' AS relpersistence, 'd' AS relreplident,
        NULL::TEXT[] AS relacl, NULL::TEXT[] AS reloptions, NULL::TEXT AS relpartbound
    FROM server.relations;

-- The type 705 is unknown.
CREATE VIEW server.typed_attributes AS
    SELECT * FROM server.attributes JOIN server.types ON _typ_oid = coalesce(_att_type, 705);

CREATE VIEW pg_catalog.pg_attribute AS
    SELECT _att_rel_oid AS attrelid, _att_name AS attname, _typ_oid AS atttypid,
        server.type_length(_typ_name) AS attlen, _att_number AS attnum, _att_typmod AS atttypmod,
        (_typ_element IS NOT NULL)::INT AS attndims,
        false AS attnotnull, false AS atthasdef, false AS atthasmissing, false AS attisdropped,
        '' AS attidentity, '' AS attgenerated, true AS attislocal, 0 AS attinhcount, 0 AS attcollation,
        NULL::TEXT[] AS attacl, NULL::TEXT[] AS attoptions
    FROM server.typed_attributes;

CREATE VIEW pg_catalog.pg_tables AS
    SELECT 'main' AS schemaname, _rel_name AS tablename, 'postgres' AS tableowner,
        NULL::TEXT AS tablespace,
        false AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
    FROM server.relations WHERE _rel_kind = 'r';

CREATE VIEW pg_catalog.pg_views AS
    SELECT 'main' AS schemaname, _rel_name AS viewname, 'postgres' AS viewowner
    FROM server.relations WHERE _rel_kind = 'v';

CREATE MACRO server.type_length(name) AS CASE
    WHEN name IN ('unknown', 'cstring') THEN -2
    WHEN name IN ('bool', 'char') THEN 1
    WHEN name = 'int2' THEN 2
    WHEN regexp_full_match(name, 'int4|float4|date|[ocx]id|void|reg.*|[^_].*_handler|(event_)?trigger')
        OR regexp_full_match(name, 'any(element|enum|compatible|(compatible)?nonarray)?') THEN 4
    WHEN name IN ('tid', 'macaddr') THEN 6
    WHEN name IN ('int8', 'float8', 'money', 'time', 'timestamp', 'timestamptz', 'macaddr8', 'xid8',
        'internal', 'pg_lsn', 'pg_ddl_command') THEN 8
    WHEN name = 'timetz' THEN 12
    WHEN name IN ('interval', 'uuid', 'point', 'aclitem') THEN 16
    WHEN name IN ('line', 'circle') THEN 24
    WHEN name IN ('lseg', 'box') THEN 32
    WHEN name = 'name' THEN 64
    ELSE -1 END;

-- PostgreSQL's built-in types, by whose OIDs the protocol names those of columns.
CREATE VIEW pg_catalog.pg_type AS
    SELECT _typ_oid AS oid, _typ_name AS typname, 11 AS typnamespace, 10 AS typowner,
        server.type_length(_typ_name) AS typlen, _typ_kind AS typtype,
        CASE WHEN _typ_name = 'unknown' THEN 'X'
            WHEN _typ_kind = 'p' THEN 'P'
            WHEN _typ_kind IN ('r', 'm') THEN 'R'
            WHEN _typ_element IS NOT NULL OR _typ_name IN ('int2vector', 'oidvector') THEN 'A'
            WHEN _typ_name = 'bool' THEN 'B'
            WHEN _typ_name = 'interval' THEN 'T'
            WHEN regexp_full_match(_typ_name, 'date|time.*') THEN 'D'
            WHEN regexp_full_match(_typ_name, '(int|float)[248]|numeric|money|oid|reg.*') THEN 'N'
            WHEN _typ_name IN ('name', 'text', 'bpchar', 'varchar') THEN 'S'
            WHEN _typ_name IN ('point', 'lseg', 'path', 'box', 'polygon', 'line', 'circle') THEN 'G'
            WHEN _typ_name IN ('cidr', 'inet') THEN 'I'
            WHEN _typ_name IN ('bit', 'varbit') THEN 'V'
            WHEN regexp_full_match(_typ_name, 'char|pg_(n|dep|brin|mcv).*') THEN 'Z'
            ELSE 'U' END AS typcategory,
        true AS typisdefined, if(_typ_item_name = 'box', ';', ',') AS typdelim, 0 AS typrelid,
        CASE _typ_name WHEN 'name' THEN 18 WHEN 'int2vector' THEN 21 WHEN 'oidvector' THEN 26
            WHEN 'point' THEN 701 WHEN 'line' THEN 701 WHEN 'lseg' THEN 600 WHEN 'box' THEN 600
            ELSE coalesce(_typ_element, 0) END AS typelem,
        coalesce(_array_oid, 0) AS typarray, false AS typnotnull, 0 AS typbasetype, -1 AS typtypmod,
        0 AS typndims,
        CASE WHEN _typ_item_name = 'name' THEN 950
            WHEN regexp_full_match(_typ_name, '_?(text|bpchar|varchar)|pg_(n|dep|brin|mcv).*') THEN 100
            ELSE 0 END AS typcollation,
        NULL::TEXT AS typdefault, NULL::TEXT[] AS typacl
    FROM server.types
    LEFT JOIN (SELECT _typ_oid AS _array_oid, _typ_element AS _item_oid FROM server.types) ON _item_oid = _typ_oid;
