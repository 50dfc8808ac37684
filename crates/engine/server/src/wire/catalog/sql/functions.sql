-- Functions, with PostgreSQL's meaning. A NULL argument gives NULL unless it says otherwise.

-- The session

CREATE MACRO pg_catalog.current_setting(name) AS CASE WHEN name IS NOT NULL THEN coalesce(
    (SELECT _set_value FROM server.settings WHERE lower(_set_name) = lower(name)),
    error('there is no setting ' || name)) END;
CREATE MACRO pg_catalog.version() AS 'PostgreSQL ' || pg_catalog.current_setting('server_version');
CREATE MACRO pg_catalog.session_user() AS pg_catalog.current_setting('session_authorization');
CREATE MACRO pg_catalog.current_user() AS pg_catalog.session_user();
CREATE MACRO pg_catalog.current_database() AS 'planwright'::TEXT;
CREATE MACRO pg_catalog.current_catalog() AS pg_catalog.current_database();
CREATE MACRO pg_catalog.current_schema() AS 'main'::TEXT;
CREATE MACRO pg_catalog.current_schemas(implicit) AS
    CASE WHEN implicit THEN ['pg_catalog', 'main'] WHEN NOT implicit THEN ['main'] END;
CREATE MACRO pg_catalog.pg_backend_pid() AS SELECT _pid FROM server.session;
-- Pools call it on a connection that comes back. There are no locks to release.
CREATE MACRO pg_catalog.pg_advisory_unlock_all() AS ''::TEXT;
CREATE MACRO server.pg_get_keywords() AS SELECT lower(_word) AS word FROM server.keywords;

-- The catalog

CREATE MACRO pg_catalog.pg_get_userbyid(id) AS
    CASE WHEN id = 10 THEN 'postgres' ELSE 'unknown (OID=' || id || ')' END;
CREATE MACRO pg_catalog.pg_encoding_to_char(id) AS
    CASE WHEN id = 6 THEN 'UTF8' ELSE server.unsupported(id, 'an encoding other than UTF8') END;
CREATE MACRO pg_catalog.pg_table_is_visible(id) AS SELECT true FROM server.relations WHERE _rel_oid = id;
CREATE MACRO pg_catalog.pg_relation_is_publishable(id) AS
    SELECT _rel_kind = 'r' FROM server.relations WHERE _rel_oid = id;
-- A folder has no stored expressions, constraints, statistics objects or partitions.
CREATE MACRO pg_catalog.pg_get_expr(tree, id) AS server.unsupported(tree, 'pg_get_expr of text');
CREATE MACRO pg_catalog.pg_get_expr(tree, id, pretty) AS pg_catalog.pg_get_expr(tree, id);
CREATE MACRO pg_catalog.pg_get_constraintdef(id) AS NULL::TEXT;
CREATE MACRO pg_catalog.pg_get_constraintdef(id, pretty) AS NULL::TEXT;
CREATE MACRO pg_catalog.pg_get_statisticsobjdef_columns(id) AS NULL::TEXT;
CREATE MACRO pg_catalog.pg_partition_ancestors(id) AS unnest([]::INT[]);

-- A typmod of numeric is 4 + (precision << 16 | scale).
CREATE MACRO server.numeric_precision(typmod) AS CASE WHEN typmod >= 4 THEN (typmod - 4) // 65536 END;
CREATE MACRO server.numeric_scale(typmod) AS CASE WHEN typmod >= 4 THEN (typmod - 4) % 65536 END;
CREATE MACRO server.type_name(id) AS coalesce(
    (SELECT _typ_item_name || if(_typ_element IS NULL, '', '[]') FROM server.types WHERE _typ_oid = id),
    server.unsupported(id, 'the name of a type that is not built in'));
-- The names of char(n) and bit(n) depend on whether the typmod is NULL.
CREATE MACRO pg_catalog.format_type(id, typmod) AS CASE
    WHEN id IN (1700, 1231) AND typmod >= 4 THEN
        'numeric(' || server.numeric_precision(typmod) || ',' || server.numeric_scale(typmod) || ')'
        || if(id = 1231, '[]', '')
    WHEN typmod >= 0 OR (typmod < 0 AND id IN (1042, 1014, 1560, 1561)) THEN
        server.unsupported(id, 'format_type with this typmod')
    ELSE server.type_name(id) END;

-- Casts to regclass and its like, which take an OID or a name as a statement would write it

CREATE MACRO server.oid_or(value, found) AS CASE
    WHEN regexp_full_match(value::TEXT, '[0-9]+') THEN value::TEXT::UINTEGER
    WHEN value IS NOT NULL THEN coalesce(found, error('there is no table, schema or type named ' || value)) END;
CREATE MACRO server.identifier(written) AS CASE
    WHEN regexp_full_match(written, '"([^"]|"")+"') THEN replace(written[2:-2], '""', '"')
    WHEN regexp_full_match(written, '[^".\s]+') THEN builtin.lower(written) END;
CREATE MACRO server.regclass_oid(value) AS server.oid_or(value, (
    SELECT _rel_oid FROM server.relations
    WHERE _rel_name = server.identifier(regexp_replace(value::TEXT, '^((?i:main)|"main")\.', ''))));
CREATE MACRO server.regnamespace_oid(value) AS server.oid_or(value, (
    SELECT _nsp_oid FROM server.namespaces WHERE _nsp_name = server.identifier(value::TEXT)));
CREATE MACRO server.regproc_oid(value) AS server.oid_or(value, server.unsupported(value, 'regproc')::INT);
CREATE MACRO server.regtype_oid(value) AS server.oid_or(value, (
    SELECT _typ_oid FROM server.types
    WHERE _typ_element IS NULL AND _typ_name <> 'char' AND value::TEXT IN (_typ_name, _typ_item_name)));

-- Text. As in the C locale, only ASCII letters have a case.

CREATE MACRO builtin.lower(string) AS
    translate(string, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz');
CREATE MACRO builtin.upper(string) AS
    translate(string, 'abcdefghijklmnopqrstuvwxyz', 'ABCDEFGHIJKLMNOPQRSTUVWXYZ');
CREATE MACRO builtin.length(string) AS length(string)::INT;
CREATE MACRO builtin.char_length(string) AS length(string)::INT;
CREATE MACRO builtin.character_length(string) AS length(string)::INT;
CREATE MACRO builtin.strpos(string, part) AS strpos(string, part)::INT;
CREATE MACRO builtin.starts_with(string, part) AS starts_with(string, part);
CREATE MACRO builtin.left(string, size) AS left(string, size);
CREATE MACRO builtin.right(string, size) AS right(string, size);
CREATE MACRO builtin.replace(string, old, new) AS replace(string, old, new);
CREATE MACRO builtin.repeat(string, times) AS repeat(string, times);
-- By default the engine also trims the other spaces of Unicode.
CREATE MACRO builtin.btrim(string) AS trim(string, ' ');
CREATE MACRO builtin.ltrim(string) AS ltrim(string, ' ');
CREATE MACRO builtin.rtrim(string) AS rtrim(string, ' ');
CREATE MACRO builtin.btrim(string, letters) AS trim(string, letters);
CREATE MACRO builtin.ltrim(string, letters) AS ltrim(string, letters);
CREATE MACRO builtin.rtrim(string, letters) AS rtrim(string, letters);
-- The engine counts a negative start from the end.
CREATE MACRO builtin.substr(string, start) AS substr(string, if(start::INT < 1, 1, start::INT));
CREATE MACRO builtin.substr(string, start, size) AS CASE
    WHEN size::INT < 0 THEN error('the length of a substring is negative')
    WHEN start::INT + size::INT <= 1 THEN left(string, 0)
    ELSE builtin.substr(left(string, start::INT + size::INT - 1), start) END;
-- With text for its start, substring would search for a pattern.
CREATE MACRO server.require_position(value) AS CASE
    WHEN typeof(value) = 'VARCHAR' THEN error('substring by a pattern on the catalog is not supported') ELSE value END;
CREATE MACRO builtin.substring(string, start) AS builtin.substr(string, server.require_position(start));
CREATE MACRO builtin.substring(string, start, size) AS builtin.substr(string, server.require_position(start), size);
-- With an empty delimiter, the engine splits after each character.
CREATE MACRO builtin.split_part(string, delimiter, field) AS CASE
    WHEN string IS NULL OR delimiter IS NULL OR field IS NULL THEN NULL
    WHEN field = 0 THEN error('the field of split_part is 0')
    WHEN delimiter = '' THEN if(field IN (1, -1), string, '')
    ELSE split_part(string, delimiter, field) END;
CREATE MACRO builtin.nullif(value, other) AS nullif(value, other);

-- Arrays, which have one dimension and begin at 1

CREATE MACRO builtin.array_length(items, dimension) AS
    CASE WHEN dimension = 1 THEN nullif(len(items), 0)::INT END;
CREATE MACRO builtin.array_upper(items, dimension) AS builtin.array_length(items, dimension);
CREATE MACRO builtin.array_to_string(items, delimiter) AS CASE
    WHEN typeof(items) IN ('BOOLEAN[]', 'FLOAT[]') THEN error('such an array as text on the catalog is not supported')
    WHEN items IS NOT NULL AND delimiter IS NOT NULL THEN coalesce(array_to_string(items, delimiter), '') END;
CREATE MACRO server.subscript(items, position) AS CASE WHEN position > 0 THEN list_extract(items, position) END;

-- Checks that the translation adds.

CREATE MACRO server.unsupported(value, what) AS
    CASE WHEN value IS NOT NULL THEN error(what || ' on the catalog is not supported')::TEXT END;
-- The engine writes floats and lists in forms of its own.
CREATE MACRO server.as_text(value) AS CASE
    WHEN typeof(value) = 'FLOAT' OR typeof(value) LIKE '%[]'
    THEN server.unsupported(value, 'a float or an array as text') ELSE value::TEXT END;
-- To PostgreSQL, || on a NULL array is not NULL.
CREATE MACRO server.concat_text(value) AS CASE
    WHEN typeof(value) LIKE '%[]' THEN error('|| of an array on the catalog is not supported')
    ELSE server.as_text(value) END;
CREATE MACRO server.output(value) AS left(server.as_text(value), if(typeof(value) = 'BOOLEAN', 1, 1000000000));
CREATE MACRO server.require_text(value) AS CASE
    WHEN typeof(value) = 'VARCHAR' THEN value::TEXT
    ELSE server.unsupported(value, 'a set operation of a quoted literal and another type') END;
-- PostgreSQL computes with a real in double precision, and the engine in single.
CREATE MACRO server.require_integer(value) AS CASE
    WHEN typeof(value) = 'FLOAT' THEN error('arithmetic on a float on the catalog is not supported') ELSE value END;
-- The engine would round '1.5' to an integer.
CREATE MACRO server.require_whole(value) AS CASE
    WHEN typeof(value) = 'VARCHAR' AND regexp_matches(value::TEXT, '[0-9][eE]|\.')
    THEN error('cannot cast ' || value || ', which is no integer') ELSE value END;
