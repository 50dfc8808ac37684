"""Times statements on DuckDB and on stock DataFusion: rival.py FOLDER THREADS.

A request is a line of JSON, {"engine": ..., "sql": ..., "check": ...}. The reply has the seconds
until the whole result was in Arrow, or an error. With "check", DataFusion's result must be like
DuckDB's.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import datafusion
import duckdb


def tables(folder: Path) -> list[Path]:
    paths = (it for it in sorted(folder.iterdir()) if it.name[0] not in "._" and it.name != "views")
    return [it for it in paths if it.is_dir() or it.suffix == ".parquet"]


def create_views(folder: Path, execute: Callable[[str], object]) -> None:
    views = sorted(folder.glob("views/*.sql"))
    # A view can only be made after those that it reads, and DataFusion lacks some types.
    for view in views * len(views):
        with suppress(Exception):
            execute(f'CREATE VIEW IF NOT EXISTS "{view.stem}" AS {view.read_text()}')


def open_duckdb(folder: Path, threads: int) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"threads": threads, "autoinstall_known_extensions": False})
    db.execute("SET TimeZone = 'UTC'; SET parquet_metadata_cache = true")
    for path in tables(folder):
        files = str(path / "**/*.parquet" if path.is_dir() else path).replace("'", "''")
        db.execute(f"CREATE VIEW \"{path.stem}\" AS FROM read_parquet('{files}')")
    create_views(folder, db.execute)
    return db


def open_datafusion(folder: Path, threads: int) -> datafusion.SessionContext:
    config = datafusion.SessionConfig().with_target_partitions(threads)
    config = config.set("datafusion.execution.listing_table_ignore_subdirectory", "false")
    context = datafusion.SessionContext(config)
    for path in tables(folder):
        context.register_parquet(path.stem, f"{path}/" if path.is_dir() else str(path))
    create_views(folder, context.sql)
    return context


def outline(db: duckdb.DuckDBPyConnection, table: object) -> list[Any]:
    """The number of rows, and a total for each column."""
    rows = db.from_arrow(table)
    # The two give a sum of integers different types.
    numeric = ("DECIMAL", "DOUBLE", "FLOAT", "INTEGER", "BIGINT", "UBIGINT", "HUGEINT")
    totals = [
        f"sum(#{n}::DOUBLE)" if str(ty).startswith(numeric) else f"sum(hash(#{n}::VARCHAR))"
        for n, ty in enumerate(rows.types, 1)
    ]
    return list(rows.aggregate(", ".join(["count(*)", *totals])).fetchall()[0])


def is_alike(ours: list[Any], theirs: list[Any]) -> bool:
    # DataFusion cuts decimal averages and quotients short.
    return len(ours) == len(theirs) and all(
        a == b
        or (isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=1e-3))
        for a, b in zip(ours, theirs, strict=True)
    )


def main() -> None:
    folder, threads = Path(sys.argv[1]), int(sys.argv[2])
    db, context = open_duckdb(folder, threads), open_datafusion(folder, threads)
    engines: dict[str, Callable[[str], object]] = {
        "DuckDB": lambda sql: db.sql(sql).to_arrow_table(),
        "DataFusion": lambda sql: context.sql(sql).to_arrow_table(),
    }
    for line in sys.stdin:
        request = json.loads(line)
        try:
            start = time.perf_counter()
            table = engines[request["engine"]](request["sql"])
            reply: dict[str, object] = {"Ok": time.perf_counter() - start}
            if request["check"] and request["engine"] == "DataFusion":
                expected = outline(db, engines["DuckDB"](request["sql"]))
                reply = reply if is_alike(outline(db, table), expected) else {"Err": "differs"}
            del table
        except Exception as error:  # noqa: BLE001 - DataFusion raises this very class
            reply = {"Err": f"fails: {error}"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
