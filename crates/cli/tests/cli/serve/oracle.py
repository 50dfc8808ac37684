"""`serve` answers as PostgreSQL does, or refuses. Usage: oracle.py URL POSTGRES_URL CHECK..."""

import struct
import sys

import psycopg

OURS, THEIRS = (psycopg.connect(url, autocommit=True) for url in sys.argv[1:3])
UNTYPED, TEXT, CHAR_N, TIME_TZ, INTEGERS = 0, 25, 1042, 1266, 1007
OIDS = {"date": 1082, "time": 1083, "timestamp": 1114, "timestamptz": 1184, "interval": 1186}
Rows = list[list[bytes | None]]


def ask(
    db: psycopg.Connection, sql: str, value: bytes | None = None, oid: int = 0, binary: int = 0
) -> Rows | None:
    """None if it is refused. With a parameter, the rows are binary, which has one form."""
    if value is None:
        result = db.pgconn.exec_(sql.encode())
    else:
        result = db.pgconn.exec_params(sql.encode(), [value], [oid], [binary], result_format=1)
    if result.status != psycopg.pq.ExecStatus.TUPLES_OK:
        assert db.pgconn.status == psycopg.pq.ConnStatus.OK, result.error_message
        return None
    columns = range(result.nfields)
    return [[result.get_value(row, at) for at in columns] for row in range(result.ntuples)]


def column_names(db: psycopg.Connection, sql: str) -> list[str]:
    return [column.name for column in db.execute(sql.encode()).description or []]


CLASS = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND nspname = 'main'"
T = f"FROM {CLASS} WHERE relname = 't'"
COLUMNS = f"FROM {CLASS} JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0"
ANSWERED = [
    "SELECT tablename FROM pg_tables WHERE schemaname = 'main' ORDER BY 1",
    "SELECT viewname FROM pg_catalog.pg_views WHERE schemaname = 'main' ORDER BY 1",
    (
        "SELECT table_name, table_type FROM information_schema.tables"
        " WHERE table_schema = current_schema() ORDER BY 1"
    ),
    (
        "SELECT column_name, ordinal_position, data_type, udt_name, is_nullable, numeric_precision,"
        " numeric_scale, numeric_precision_radix, datetime_precision, interval_type"
        " FROM information_schema.columns WHERE table_name IN ('t', 'kinds') ORDER BY table_name, 2"
    ),
    (
        f"SELECT attname, format_type(atttypid, atttypmod), attnum - 1, typname {COLUMNS}"
        " JOIN pg_type y ON y.oid = atttypid ORDER BY relname, attnum"
    ),
    f"SELECT relname, count(*), sum(attnum), max(attname) {COLUMNS} GROUP BY 1 ORDER BY 1",
    f"SELECT relname, relnatts, relkind, relhasindex, reltuples::bigint {T}",
    f"SELECT count(*) {T} AND c.oid IN (SELECT attrelid FROM pg_attribute WHERE attname = 'day')",
    f"SELECT count(*) {T} AND NOT EXISTS (SELECT 1 FROM pg_attribute WHERE attrelid = c.oid)",
    f"SELECT count(*) {T} AND nspname = ANY(current_schemas(false))",
    f"""SELECT relname = ANY('{{"t,u"}}') a, relname <> ALL('{{u,NULL}}') b {T}""",
    f"SELECT coalesce(nullif(relname, 't'), 'none') || '!', upper(relname) ~* '^(t)$' {T}",
    f"SELECT nullif(relnatts, 3) IN (1, 2) AND nullif(relnatts, 3) IN (4, 5) {T}",
    f"SELECT E'a\\nb' ~ '^a.b$' {T}",
    f"SELECT count(*) FROM pg_index i, {CLASS} WHERE indrelid = c.oid",
    f"SELECT relname FROM pg_index RIGHT JOIN ({CLASS}) ON indrelid = c.oid ORDER BY 1",
    (
        "SELECT t.oid, typarray FROM pg_type t JOIN pg_namespace ns ON typnamespace = ns.oid"
        " WHERE typname = 'int4' AND nspname = 'pg_catalog'"
    ),
    "SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY 1",
    """SELECT relname FROM pg_class WHERE CAST('MAIN."t"' AS regclass) = oid""",
    "SELECT relname FROM pg_class WHERE relnamespace = 'main'::regnamespace ORDER BY 1",
    f"SELECT relname {T} AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'main')",
    f"SELECT (SELECT count(*) FROM pg_matviews), (SELECT oid FROM pg_class WHERE oid = 1) {T}",
    f"SELECT relname FROM {CLASS} EXCEPT SELECT 't' ORDER BY 1",
    f"SELECT nullif(relname, 't') {T} INTERSECT SELECT NULL::text",
    f"SELECT nullif(relname, 't') IS DISTINCT FROM relname {T}",
    f"SELECT relnatts = ANY('{{3}}'::int[]) a, relname = ANY(ARRAY['u']::text[]) b {T}",
    f"SELECT '4294967295'::oid {T}",
    f"SELECT upper('aß'::name) a, lower('AÉ'::name) b, 'É'::name ILIKE 'é' c {T}",
    f"SELECT relname ILIKE 'T%' a, relname NOT ILIKE NULL b, relname !~~ '_' c {T}",
    rf"SELECT 'é'::name ~ '\w' a, 'a_1 .' ~ '^[\w]+\s\.$' b, '\d' ~ '^\\d$' c {T}",
    "SELECT count((SELECT 1 FROM pg_class WHERE oid = 1)) FROM pg_class",
    f"SELECT string_agg(attname, NULL ORDER BY attname) {COLUMNS}",
    f"SELECT count(*) AS relkind FROM {CLASS} GROUP BY c.relkind HAVING relkind = 'r'",
    f"SELECT (SELECT count(*) FROM pg_attribute a WHERE a.attrelid = c.oid AND attnum > 0) {T}",
    f"SELECT (SELECT count(*) FROM pg_index i WHERE i.indrelid = c.oid) {T}",
    f"SELECT count(*) {T} AND EXISTS (SELECT count(*) FROM pg_index i WHERE i.indrelid = c.oid)",
    f"SELECT count(*) {T} AND (relnatts IN (SELECT NULL::int FROM pg_class)) IS NULL",
    f"SELECT concat(relname, true) {T}",
    f"SELECT nspname {COLUMNS} EXCEPT ALL SELECT 'main'",
    f"SELECT nullif(relname, 't') FROM {CLASS} ORDER BY 1 DESC",
    f"SELECT string_agg(attname, ',' ORDER BY nullif(attname, 'id') DESC) {COLUMNS}",
    f"SELECT attname, rank() OVER (PARTITION BY relname ORDER BY attnum) {COLUMNS} ORDER BY 1",
    f"SELECT DISTINCT ON (relname) relname, attname {COLUMNS} ORDER BY 1, attnum DESC",
    f"SELECT format_type(atttypid, NULL), count(*) {COLUMNS} GROUP BY 1 ORDER BY 2, 1 LIMIT 3",
    f"SELECT relname || relnatts, count(*) FROM {CLASS} GROUP BY relname || relnatts ORDER BY 1",
    f"SELECT DISTINCT relkind::text FROM {CLASS} ORDER BY relkind::text",
    f"SELECT DISTINCT atttypid::regtype::text {COLUMNS} ORDER BY 1",
    f"SELECT attname {COLUMNS} WHERE atttypid = 'bigint'::regtype AND attnum + 1 > 1",
    f"WITH pg_class AS (SELECT relname r FROM {CLASS}) SELECT * FROM pg_class ORDER BY 1",
    f"SELECT ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = 1) {T}",
    f"SELECT pg_table_is_visible(oid) FROM (SELECT 1 AS oid {T}) s",
    f"SELECT pg_table_is_visible(_rel_oid) FROM (SELECT 1 AS _rel_oid {T}) s",
    f"SELECT relname FROM {CLASS} LEFT JOIN pg_am ON pg_table_is_visible(c.oid) IS NULL ORDER BY 1",
    f'SELECT "A", a FROM (SELECT 1 AS a, 2 AS "A" {T}) s',
    f'SELECT -relnatts AS "RelName" FROM {CLASS} ORDER BY relname',
    f'SELECT -relnatts AS relname FROM {CLASS} ORDER BY relname COLLATE "C"',
    f"SELECT EXISTS (SELECT 'u' AS relname FROM pg_namespace WHERE relname = 't') {T}",
    rf"SELECT 'a_b' LIKE 'a\_b', 'axb' LIKE 'a\_b', 'a\b' LIKE 'a\b' ESCAPE '', 'it''''s' {T}",
    rf"SELECT 'xay' ~ 'a', true = relname ~ 't', E'\x0b' ~ '^[\s]$', '&' ~ '[a&&b]' {T}",
    f"SELECT 1 = ANY(NULL::int[]), 1 = ANY('{{}}'), 1 < ALL(ARRAY[2, NULL]), (ARRAY[1])[-1] {T}",
    f"SELECT array_length('{{}}'::int[], 1), array_to_string(ARRAY[NULL]::text[], ',') {T}",
    f"SELECT array_to_string(ARRAY['a', NULL, 'b'], ','), array_to_string(relacl, ',') {T}",
    f"SELECT substr('abc', 0, 2), substr('abc', -1), substr('abc', -3, 2), substr('a', 1, NULL) {T}",
    f"SELECT substring('abc' FROM 2 FOR 5), left('abc', -1), right('abc', -1), length('åb') {T}",
    f"SELECT split_part('a,b', ',', -1), split_part('ab', '', 1), split_part('a', ',', 2) {T}",
    f"SELECT trim(' a\u00a0 '), trim(LEADING 'x' FROM 'xax'), position('c' IN 'abc') {T}",
    f"SELECT replace('ab', '', 'x'), repeat('a', -1), concat('a', NULL, 1), true || relname {T}",
    f"SELECT greatest(1, NULL), least('b', 'a'), current_setting('server_encoding') {T}",
    "SELECT * FROM (VALUES (10), ('9')) v WHERE pg_backend_pid() > 0 ORDER BY column1",
    (
        "SELECT oid, typname, format_type(oid, NULL), typlen, typtype, typcategory, typdelim,"
        " typelem, typarray, typcollation FROM pg_type WHERE oid < 10000 AND typrelid = 0"
        " AND typname !~ '^_pg_(type|attribute|proc|class)$' ORDER BY 1"
    ),
]
MAY_BE_REFUSED = [
    f"SELECT '-1'::oid {T}",
    f"SELECT 'É'::name ~* 'é' {T}",
    f"SELECT 'b' ~ '[a[b]]' {T}",
    f"SELECT '-' ~ '[[.-.]]' {T}",
    "SELECT format_type(1114, 3)",
    f"SELECT '010' {T} INTERSECT SELECT 10",
    "SELECT 't'::regclass, version() IS NULL",
    "SELECT count(*) FROM pg_class WHERE oid = 'absent.t'::regclass",
    f"SELECT (SELECT attname FROM pg_attribute) {T}",
    f"SELECT 9223372036854775807 + count(*) {T}",
    f"SELECT relnatts * 2147483647::int {T}",
    f"SELECT sum(9223372036854775807) {COLUMNS}",
    f"SELECT -('-2147483648'::int), relname {T}",
    f"SELECT 0.1 + 0.2, 2.5::int, 1.10, 99999999999999999999 {T}",
    f"SELECT 'abc'::varchar(1) {T}",
    f"SELECT quote_ident('Ab') {T}",
    f"SELECT 'a b' ~ 'a\\b' {T}",
    f"SELECT c.oid::regclass::text {T}",
    "SELECT 'integer'::regtype, version() IS NULL",
    f"SELECT pg_total_relation_size(c.oid) = 0 {T}",
    f"SELECT has_table_privilege('absent', 'SELECT') {T}",
    f"SELECT count(*) {COLUMNS} JOIN pg_attribute b TABLESAMPLE SYSTEM (0) ON true",
    f"SELECT relname IS DISTINCT FROM 'u' AND false {T}",
    f"SELECT 10 {T} UNION SELECT '9' ORDER BY 1",
    "SELECT timestamp '0044-03-15 00:00:00 BC', version() IS NULL",
    f"SELECT 7 / 2, -7 % 2 {T}",
    f"SELECT sum(relnatts::bigint) / 2 {T}",
    f"SELECT '1.5'::int {T}",
    f"SELECT (reltuples * 16777217)::bigint {T}",
    f"SELECT reltuples::text, ARRAY[1, 2]::text {T}",
    f"SELECT ARRAY[1] || ARRAY[2] {T}",
    f"SELECT substring('a2' FROM '2') {T}",
    f"SELECT (SELECT max((SELECT c.relnatts)) FROM pg_namespace WHERE false) {T}",
    rf"SELECT E'a\nb' ~ '(?m)a.b' {T}",
    f"SELECT coalesce(c.oid::regclass, 't') {T}",
    f"SELECT (SELECT c.oid::regclass) {T}",
    f"SELECT * FROM (SELECT 10 {T}) s UNION SELECT '010'",
    f"SELECT relname ISNULL {T}",
    f"SELECT (SELECT 'u' AS relname FROM pg_namespace WHERE relname = 't' ORDER BY 1 LIMIT 1) {T}",
    f"SELECT 'a'\n'b' {T}",
    "SELECT name 'abc' FROM pg_settings WHERE name = 'jit'",
    f"SELECT substring('a2' FROM '2'::text) {T}",
    f"SELECT reloptions || 'a'::text {T}",
    f"SELECT 0b101 {T}",
    f"SELECT 1 + 0o17 {T}",
    f"SELECT array_to_string(ARRAY[true, false], ',') {T}",
    f"SELECT array_to_string(ARRAY[reltuples], ',') {T}",
]


def catalog() -> None:
    THEIRS.execute(
        """CREATE SCHEMA main; SET search_path = main;
        CREATE TABLE t (id bigint, code text, day date);
        CREATE VIEW doubled AS SELECT 2 * id::numeric AS twice FROM t;
        CREATE VIEW kinds AS SELECT 1.5::numeric(5, 2) AS a, interval '1 day' AS b,
            ARRAY[date '2024-01-01'] AS c, 1::float8 AS d, now() AS e"""
    )
    for sql in ANSWERED:
        ours, theirs = ask(OURS, sql), ask(THEIRS, sql)
        assert ours == theirs and ours, (sql, ours, theirs, OURS.pgconn.error_message)
    for sql in MAY_BE_REFUSED:
        assert ask(OURS, sql) in (None, ask(THEIRS, sql)), (sql, ask(OURS, sql))
    named = f'SELECT relname, relname::text, 1::int, 1, lower(relname), 1 AS "Ab", 1 AS Ab {T}'
    assert column_names(OURS, named) == column_names(THEIRS, named)
    names = OURS.execute("SELECT typname FROM pg_type WHERE oid = ANY(%s) ORDER BY 1", [[23, 25]])
    assert names.fetchall() == [("int4",), ("text",)]


TAKEN = {
    "date": ["2024-01-02", "infinity"],
    "time": ["10:00", "23:59:59.999999"],
    "timestamp": ["0044-03-15 00:00:00 BC", "2024-01-02T10:00:00.500000000+02:00"],
    "timestamptz": ["0044-03-15 00:00:00+00 BC", "2024-07-02 10:00:00 Europe/Stockholm"],
    "interval": ["1 mon -2 days", "1 days 7200.000000 seconds", "1.5 hours ago", "-1 day 2:00:00"],
}
DOUBTFUL = {
    "date": ["01/02/03", "24-01-02", "0044-03-15 BC", "0044-03-15 00:00:00 BC"],
    "time": ["10:00:00.9999999", "2024-01-02 10:00:00 PM"],
    "timestamp": ["2024-01-02 10:00:00 PM", "2024-01-02 10:00:00.9999999", "1-2-3 04:05:06"],
    "timestamptz": ["2024-07-02 10:00:00 CET", "0044-03-15 00:00:00 BC"],
    "interval": ["02:00:00 ago", "02:00:00 3 days", "-1 days +02:00:00", "1.9 microseconds"],
}


def parameters() -> None:
    THEIRS.execute("SET timezone = 'UTC'")
    for name, own in OIDS.items():
        for text in TAKEN[name] + DOUBTFUL[name]:
            for oid in own, UNTYPED, TEXT:
                sql, value = f"SELECT $1::{name}", text.encode()
                ours, theirs = ask(OURS, sql, value, oid), ask(THEIRS, sql, value, oid)
                is_right = ours == theirs if ours else text in DOUBTFUL[name]
                assert is_right, (name, text, oid, ours, theirs, OURS.pgconn.error_message)
    late = b"2024-01-02 10:00:00 PM"
    assert ask(OURS, "SELECT $1", late) == [[late]]
    assert ask(OURS, "SELECT $1::bytea", b"\\x0061") == [[b"\0a"]]
    assert ask(OURS, "SELECT '\\x0061'::bytea") is None

    def array(item_oid: int, first_index: int) -> bytes:
        return struct.pack(">7i", 1, 0, item_oid, 1, first_index, 4, 7)

    assert ask(OURS, "SELECT ($1)[1]", array(23, 1), INTEGERS, 1) == [[(7).to_bytes(4)]]
    for sql, value, oid, binary in [
        ("SELECT $1::timestamp[]", b'{"0044-03-15 00:00:00 BC"}', 1115, 0),
        ("SELECT 'a'::text = $1", b"a ", CHAR_N, 0),
        ("SELECT time '10:00:00' = $1", b"10:00:00+02", TIME_TZ, 0),
        ("SELECT $1", b"1e-400", 701, 0),
        ("SELECT $1", b"1e39", 700, 0),
        ("SELECT ($1)[1]", array(23, 0), INTEGERS, 1),
        ("SELECT ($1)[1]", array(700, 1), INTEGERS, 1),
    ]:
        ours = ask(OURS, sql, value, oid, binary)
        assert ours in (None, ask(THEIRS, sql, value, oid, binary)), (sql, value, ours)


for check in sys.argv[3:]:
    globals()[check]()
