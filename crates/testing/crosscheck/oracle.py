"""Answers statements with DuckDB: one JSON request a line in, one JSON reply a line out.

A request is {"sql": ...}, or {"script": ...} for statements that only set things up, with the
"seconds" that it may take. A reply is an answer, or one item that `failure` names.
"""

import json
import sys
import threading

import duckdb

# What DuckDB raises when it gives up, which says nothing about the statement.
BREAKDOWNS = (
    duckdb.InternalException,
    duckdb.FatalException,
    duckdb.InterruptException,
    duckdb.OutOfMemoryException,
    duckdb.IOException,
)


def answer(db: duckdb.DuckDBPyConnection, sql: str) -> dict[str, object]:
    result = db.sql(sql)
    texts = ", ".join(f"CAST(#{n} AS VARCHAR)" for n in range(1, len(result.columns) + 1))
    rows = result.project(texts).fetchall()
    return {"names": result.columns, "types": [str(it) for it in result.types], "rows": rows}


def failure(error: duckdb.Error) -> str:
    if isinstance(error, BREAKDOWNS):
        return "broke"
    if isinstance(error, (duckdb.ParserException, duckdb.CatalogException)):
        return "malformed"
    return "rejected"


def main() -> None:
    db = duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False})
    db.execute("SET TimeZone = 'UTC'")
    for line in sys.stdin:
        request = json.loads(line)
        watchdog = threading.Timer(request["seconds"], db.interrupt)
        watchdog.start()
        try:
            if "script" in request:
                db.execute(request["script"])
                reply: dict[str, object] = {"names": [], "types": [], "rows": []}
            else:
                reply = answer(db, request["sql"])
        except duckdb.Error as error:
            reply = {failure(error): str(error)}
        finally:
            watchdog.cancel()
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
