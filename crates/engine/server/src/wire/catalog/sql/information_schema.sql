-- Each view has only the columns that are true of the folder.

CREATE VIEW information_schema.schemata AS
    SELECT pg_catalog.current_database() AS catalog_name, _nsp_name AS schema_name, 'postgres' AS schema_owner
    FROM server.namespaces;

CREATE VIEW information_schema.tables AS
    SELECT pg_catalog.current_database() AS table_catalog, 'main' AS table_schema, _rel_name AS table_name,
        if(_rel_kind = 'v', 'VIEW', 'BASE TABLE') AS table_type
    FROM server.relations;

CREATE VIEW information_schema.views AS
    SELECT table_catalog, table_schema, table_name FROM information_schema.tables WHERE table_type = 'VIEW';

-- The precision of integers and floats is in bits.
CREATE VIEW information_schema.columns AS
    SELECT pg_catalog.current_database() AS table_catalog, 'main' AS table_schema,
        _att_rel_name AS table_name, _att_name AS column_name, _att_number AS ordinal_position,
        NULL::TEXT AS column_default, 'YES' AS is_nullable,
        if(_typ_element IS NULL, _typ_item_name, 'ARRAY') AS data_type,
        NULL::INT AS character_maximum_length,
        CASE _typ_name WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' THEN 64
            WHEN 'float4' THEN 24 WHEN 'float8' THEN 53
            WHEN 'numeric' THEN server.numeric_precision(_att_typmod) END AS numeric_precision,
        CASE WHEN _typ_name IN ('int2', 'int4', 'int8') THEN 0
            WHEN _typ_name = 'numeric' THEN server.numeric_scale(_att_typmod) END AS numeric_scale,
        CASE WHEN _typ_name IN ('int2', 'int4', 'int8', 'float4', 'float8') THEN 2
            WHEN _typ_name = 'numeric' THEN 10 END AS numeric_precision_radix,
        CASE WHEN _typ_name = 'date' THEN 0
            WHEN _typ_name IN ('time', 'timestamp', 'timestamptz', 'interval') THEN 6 END AS datetime_precision,
        NULL::TEXT AS interval_type, _typ_name AS udt_name
    FROM server.typed_attributes;
