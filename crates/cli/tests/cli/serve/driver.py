"""What psycopg gets from `serve`. Usage: driver.py URL CHECK..."""

import json
import math
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg

URL = sys.argv[1]
CASES = Path(__file__).parents[4] / "testing/crosscheck/cases/answers.jsonl"
Connection = psycopg.Connection[Any]


def connect() -> Connection:
    return psycopg.connect(URL, autocommit=True)


def one(db: Connection, sql: str, *values: object) -> Any:
    (row,) = db.execute(sql.encode(), values or None).fetchall()
    return row[0]


def refusal(db: Connection, sql: str, *values: object) -> str | None:
    try:
        rows = db.execute(sql.encode(), values or None).fetchall()
    except psycopg.Error as error:
        assert error.diag.message_primary and error.diag.message_hint, (sql, error)
        return error.sqlstate
    raise AssertionError(f"{sql[:200]} gave {rows[:3]}")


def answer_cases() -> None:
    """The recorded texts are DuckDB's, which differ from PostgreSQL's in booleans alone."""
    db, spelling = connect(), {b"t": b"true", b"f": b"false"}
    for case in map(json.loads, CASES.read_text().splitlines()):
        if case["expect"] == "error":
            assert str(refusal(db, case["sql"]))[:2] in ("22", "42"), case["id"]
            continue
        sql = case["sql"].encode()
        for result in db.pgconn.exec_(sql), db.pgconn.exec_params(sql, []):
            assert result.status == psycopg.pq.ExecStatus.TUPLES_OK, result.error_message
            rows: list[list[str | None]] = [[] for _ in range(result.ntuples)]
            for at, row in enumerate(rows):
                for column in range(result.nfields):
                    text = result.get_value(at, column)
                    text = text and (spelling[text] if result.ftype(column) == 16 else text)
                    row.append(text if text is None else text.decode())
            assert rows == case["expect"], (case["id"], rows)
        assert db.execute(sql, binary=True).fetchall() == db.execute(sql).fetchall(), case["id"]


VALUES: dict[str, object] = {
    "true": True,
    "(-128)::TINYINT": -128,
    "65535::USMALLINT": 65535,
    "4294967295::UINTEGER": 2**32 - 1,
    "18446744073709551615::UBIGINT": Decimal(2**64 - 1),
    f"'{-(2**127)}'::HUGEINT": Decimal(-(2**127)),
    f"'{2**128 - 1}'::UHUGEINT": Decimal(2**128 - 1),
    f"'{2**256}'::BIGNUM": Decimal(2**256),
    f"'{10**40}'::BIGNUM": Decimal(10**40),
    "0::DECIMAL(5, 2)": Decimal("0.00"),
    "(-0.00005)::DECIMAL(5, 5)": Decimal("-0.00005"),
    "1234567890123456789012345678.9012345678": Decimal("1234567890123456789012345678.9012345678"),
    "0.1::DOUBLE": 0.1,
    "1.5::FLOAT": 1.5,
    "'-inf'::DOUBLE": -math.inf,
    "'å''\"'": "å'\"",
    "''": "",
    "'\\x00\\xFFa'::BLOB": b"\0\xffa",
    "DATE '1969-12-31'": date(1969, 12, 31),
    "TIME '23:59:59.5'": time(23, 59, 59, 500_000),
    "TIMESTAMP '1999-01-02 03:04:05.000006'": datetime(1999, 1, 2, 3, 4, 5, 6),
    "TIMESTAMPTZ '2024-01-02 03:04:05+02'": datetime(2024, 1, 2, 1, 4, 5, tzinfo=UTC),
    "INTERVAL '2 months -3 days 4 hours'": timedelta(days=57, hours=4),
    "[1, NULL, 3]": [1, None, 3],
    "['a b', 'NULL', '', '\"\\,}', NULL]": ["a b", "NULL", "", '"\\,}', None],
    "[1::HUGEINT << 100]": [Decimal(2**100)],
    "[]::DATE[]": [],
    "[[1], [2, 3]]": "[[1], [2, 3]]",
    "NULL": None,
}


def values() -> None:
    db = connect()
    for binary in False, True:
        for sql, value in VALUES.items():
            (got,) = db.execute(f"SELECT {sql}".encode(), binary=binary).fetchall()[0]
            assert got == value and type(got) is type(value), (sql, binary, got)
            assert not isinstance(got, Decimal) or str(got) == str(value), (sql, binary, got)
        lists = db.execute("SELECT [n, -n], n::HUGEINT FROM range(20000) t(n)", binary=binary)
        assert lists.fetchall() == [([n, -n], n) for n in range(20000)]
    assert refusal(db, "SELECT 'a' || chr(0)") == "22021"


def parameters() -> None:
    db = connect()
    for mark in "%t", "%b":
        for value in VALUES.values():
            if not isinstance(value, list) or value:
                sql = f"SELECT {mark}"
                is_untyped = mark == "%t" and isinstance(value, list) and isinstance(value[0], str)
                got = one(db, sql + "::VARCHAR[]" * is_untyped, value)
                assert got == value, (mark, value, got)
        assert one(db, f"SELECT {mark} * {mark}", 200, 200) == 40_000
        assert one(db, f"SELECT {mark}::BIGNUM + 1", 2**200) == 2**200 + 1
        assert one(db, f"SELECT {mark}", Decimal("1.5E+3")) == 1500
        assert refusal(db, f"SELECT {mark}", Decimal("0." + "1" * 40)) == "22003"
        assert refusal(db, f"SELECT {mark}", Decimal("NaN")) == "22P02"

    def ids(condition: str, value: object) -> list[int]:
        rows = db.execute(f"SELECT id FROM t WHERE {condition} ORDER BY id".encode(), [value])
        return [row[0] for row in rows]

    # Text without a type is a number or text as its place needs, and never SQL.
    assert ids("id > %s", "1.5") == [2, 3]
    assert ids("code = %s", "1.10") == [1]
    assert ids("day >= %s", "2024-01-03") == [3]
    assert ids("code = %s", "x' OR 'a' = 'a") == []
    assert ids("id = ANY(%s)", [1, 3]) == [1, 3]
    assert ids("id = ANY(%s)", "{1, 2.5}") == [1]
    assert ids("code = ANY(%s)", ["x", "1.1"]) == [2, 3]
    assert ids("id = ANY(%s)", list(range(3, 5000))) == [3]
    assert refusal(db, "SELECT 1 = ANY(%s)", "{" + "1," * 250_000 + "1}") == "54000"
    # One place must not change what another gets.
    assert ids("id = %s AND $1 || '' = '002'", "002") == [2]
    assert ids("%s IS NULL OR id > $1", "1.5") == [2, 3]
    assert refusal(db, "SELECT id FROM t WHERE id = %s OR code = $1", "1.10") == "42P08"
    assert one(db, "SELECT %s", "5") == "5"
    assert one(db, "SELECT id FROM t ORDER BY id LIMIT %s", "1") == 1
    prepared = [db.execute("SELECT %s + 1", [n], prepare=True).fetchone() for n in range(3)]
    assert prepared == [(1,), (2,), (3,)]


def described_statements() -> None:
    """As drivers do that ask for the types first, and then send binary values."""
    raw = connect().pgconn
    raw.prepare(b"s", b"SELECT id + $1, day FROM t WHERE day > $2 AND code <> $3 LIMIT $4")
    described = raw.describe_prepared(b"s")
    assert [described.param_type(at) for at in range(4)] == [20, 1082, 25, 20]
    assert [described.ftype(at) for at in range(2)] == [20, 1082]
    days = (date(2024, 1, 1) - date(2000, 1, 1)).days
    sent = [(40).to_bytes(8), days.to_bytes(4), b"x", (5).to_bytes(8)]
    result = raw.exec_prepared(b"s", sent, [1] * 4, result_format=1)
    assert (result.ntuples, result.get_value(0, 0)) == (1, (42).to_bytes(8))
    changed = raw.exec_prepared(b"s", [b"0.5", b"2024-01-01", b"x", b"5"])
    assert b"types of the result have changed" in changed.error_message


def errors() -> None:
    db = connect()
    for sql, code in {
        "SELEC 1": "42601",
        "SELECT * FROM nope": "42P01",
        "SELECT nope FROM t": "42703",
        "SELECT 9223372036854775807 + id FROM t": "22003",
        "SELECT 1 // (id - 1) FROM t": "22012",
        "SELECT code::INTEGER FROM t": "22P02",
        "DELETE FROM t": "25006",
        "COPY t TO 'copy.csv'": "25006",
        "SELECT (CASE WHEN n < 99999 THEN '1' ELSE 'x' END)::INT FROM range(100000) t(n)": "22P02",
        f"SELECT '{'x' * (3 << 20)}'": "54000",
    }.items():
        assert refusal(db, sql) == code, (sql[:100], refusal(db, sql))
    assert refusal(db, "SELECT %s", "x" * (3 << 20)) == "54000"
    notices: list[str | None] = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    assert one(db, "/*+ HashJoin(a b) */ SELECT 1") == 1
    assert "the hint is ignored" in str(notices)


def transactions() -> None:
    db = psycopg.connect(URL)
    db.execute("SET application_name = 'outer'")
    with db.transaction(force_rollback=True):
        db.execute("SET application_name = 'inner'")
        assert refusal(db, "SELECT nope") == "42703"
        assert refusal(db, "SELECT 1") == "25P02"
    db.execute("SET LOCAL statement_timeout = '1min'")
    assert one(db, "SHOW statement_timeout") == "1min"
    db.commit()
    assert (one(db, "SHOW application_name"), one(db, "SHOW statement_timeout")) == ("outer", "0")
    db.rollback()
    assert refusal(connect(), "BEGIN ISOLATION LEVEL REPEATABLE READ") == "0A000"


def settings() -> None:
    db = psycopg.connect(URL, autocommit=True, options="-c timezone=Asia/Tokyo")
    hour = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')"
    assert one(db, hour) == 9
    db.execute("SET TIME ZONE 'Europe/Stockholm'")
    assert (one(db, hour), str(db.info.timezone)) == (1, "Europe/Stockholm")
    assert one(connect(), hour) == 0
    db.execute("DISCARD ALL")
    assert one(db, hour) == 9
    assert refusal(db, "SET client_encoding = 'LATIN1'") == "22023"
    assert refusal(db, "SET nope = 1") == "42704"
    db.execute("SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL")
    assert one(db, "SHOW transaction isolation level") == "read committed"
    assert db.execute("SHOW TABLES").fetchall() == [("doubled",), ("t",)]


def cursors() -> None:
    db = psycopg.connect(URL)
    for binary in False, True:
        with db.cursor("numbers", binary=binary) as cursor:
            cursor.execute("SELECT n, 'n' || n FROM range(%s) t(n)", [30_000])
            assert cursor.fetchmany(2) == [(0, "n0"), (1, "n1")]
            assert one(db, "SELECT count(*) FROM t") == 3
            cursor.scroll(8)
            assert cursor.fetchall() == [(n, f"n{n}") for n in range(10, 30_000)]
    db.execute("DECLARE gone CURSOR FOR SELECT 1")
    db.commit()
    assert refusal(db, "FETCH gone") == "34000"


def pipelines() -> None:
    db = connect()
    with db.pipeline():
        asked = [db.execute("SELECT %s * 2", [n]) for n in range(20)]
    assert [cursor.fetchone() for cursor in asked] == [(2 * n,) for n in range(20)]


def catalog() -> None:
    db = connect()
    assert "planwright" in one(db, "SELECT pg_catalog.version()")
    assert one(db, "SELECT current_schema()") == "main"
    assert one(db, "SELECT current_setting('timezone')") == "UTC"
    columns = "SELECT count(*) FROM information_schema.columns WHERE table_name = %s"
    assert (one(db, columns, "t"), one(db, columns, "t' OR 'a' = 'a")) == (3, 0)

    assert one(db, "SELECT count(*) FROM pg_get_keywords()") > 100

    doubled = "SELECT relname AS x FROM pg_class"
    for _ in range(16):
        doubled = f"SELECT x || x || x || x AS x FROM ({doubled}) t"
    for sql, code in {
        # The folder's tables are in the engine's dialect, and the catalog is in PostgreSQL's.
        "SELECT count(*) FROM t, pg_catalog.pg_class": "0A000",
        "SELECT (SELECT count(*) FROM t) FROM pg_class": "0A000",
        "SELECT (SELECT max(t.id) FROM t), version()": "0A000",
        "SELECT 9223372036854775807 + 1, version()": "22003",
        "SELECT pg_backend_pid(), count(*) FROM main.t": "0A000",
        "COPY (SELECT * FROM pg_class) TO 'copy.csv'": "25006",
        "CREATE EXTERNAL TABLE pg_catalog.x STORED AS CSV LOCATION 't.csv'": "25006",
        "SELECT * INTO x FROM pg_catalog.pg_class": "25006",
        "SELECT * FROM pg_class, 't.csv'": None,
        "SELECT repeat(relname, 1000000000) FROM pg_class": "53000",
        "WITH RECURSIVE r AS (SELECT 1 FROM pg_class UNION ALL TABLE r) SELECT * FROM r": None,
        # These would be made up.
        "SELECT relpages FROM pg_class": "42703",
        "SELECT proname FROM pg_proc": "42P01",
        doubled: "53000",
        # These would grow exponentially in the parser or in macros, or are too deep to walk.
        f"SELECT 1 FROM pg_class, {'(' * 40}SELECT 1 +{')' * 40}": None,
        f"SELECT {'CAST(' * 40}1 +{' AS text)' * 40} FROM pg_class": None,
        f"SELECT relname{'::text' * 100} FROM pg_class": "54000",
        f"SELECT 1{' + 1' * 1990} FROM pg_class": "54001",
        f"SELECT 1{' + 1' * 5000} FROM pg_class": "54000",
    }.items():
        got = refusal(db, sql)
        assert code in (None, got), (sql[:200], got)

    # Each use of a text parameter is written out, and no item of an array may be dropped.
    ctes = ", ".join(f"c{at} AS (SELECT $1 FROM pg_class)" for at in range(300))
    for sql, text in [
        (f"SELECT CASE{' WHEN $1 THEN $1' * 900} END FROM pg_class", b"x" * 900_000),
        (f"SELECT lower($1{', $1' * 1800}) FROM pg_class", b"x" * 900_000),
        (f"WITH {ctes} SELECT 1 FROM pg_class", b"x" * 900_000),
        ("SELECT relname = ANY($1) FROM pg_class", b"{" + b'"",' * 250_001 + b"t}"),
    ]:
        result = db.pgconn.exec_params(sql.encode(), [text], [25])
        assert b"too large for the catalog" in result.error_message, sql[:200]

    db.execute("SET statement_timeout = 200")
    endless = "SELECT max(n) FROM pg_class, generate_series(1, 1000000000000) n"
    assert refusal(db, endless) == "57014"


def described_catalog() -> None:
    raw = connect().pgconn
    sql = b'SELECT attname AS "Name" FROM pg_attribute WHERE attname ~ $1 AND attnum = $2'
    raw.prepare(b"s", sql)
    assert raw.describe_prepared(b"s").fname(0) == b"Name"
    result = raw.exec_prepared(b"s", [b"^d", b"3"])
    assert (result.ntuples, result.get_value(0, 0)) == (1, b"day"), result.error_message


for check in sys.argv[2:]:
    globals()[check]()
