"""Checks `planwright serve` against `planwright query`: first alone, then under a crowd.

    scripts/python benchmarks/serve.py --db TABLES QUERIES [--clients 16] [--seconds 300]

QUERIES is a folder with one statement in each .sql file. Each is run through the simple and the
extended protocol, with text and binary rows. Then the clients run them in random order, and
sometimes cancel one or hang up on it. It exits 1 on a wrong answer, an unexpected error, or a peak
resident size above the budget plus that of the idle server. Linux only.
"""

import argparse
import csv
import io
import math
import random
import re
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg

NULL = "\\N"
MB = 1 << 20
CANCELLING = 0.1
HANGING_UP = 0.1
Connection = psycopg.Connection[Any]


@dataclass
class Query:
    name: str
    sql: bytes
    rows: list[list[str]]


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def is_same(value: object, text: str) -> bool:
    """Exactly, but for floats, whose sums depend on the order of their terms."""
    match value:
        case None:
            return text == NULL
        case _ if text == NULL:
            return False
        case bool():
            return text == str(value).lower()
        case float():
            return math.isclose(value, float(text), rel_tol=1e-9)
        case int() | Decimal():
            return value == Decimal(text)
        case date():
            return value == type(value).fromisoformat(text)
    return value == text


def is_answer(query: Query, rows: list[tuple[object, ...]]) -> bool:
    return len(rows) == len(query.rows) and all(
        len(row) == len(texts) and all(map(is_same, row, texts))
        for row, texts in zip(rows, query.rows, strict=True)
    )


def ask(db: Connection, query: Query, way: str) -> bool:
    cursor = db.execute(query.sql, prepare=way != "simple", binary=way == "binary")
    return is_answer(query, cursor.fetchall())


WAYS = ["simple", "extended", "binary"]


def client(url: str, queries: list[Query], seed: int, until: float) -> Tally:
    rng, tally = random.Random(seed), Tally()
    db = psycopg.connect(url, autocommit=True)
    while time.monotonic() < until:
        query, mischief = rng.choice(queries), rng.random()
        # So that some are stopped in the queue, and some while they run.
        delay = rng.uniform(0, 1.2) * statistics.median(tally.seconds or [0.5])
        if mischief < HANGING_UP:
            db.pgconn.send_query(query.sql)
            time.sleep(delay)
            db.close()
            db = psycopg.connect(url, autocommit=True)
            tally.outcomes["hung up"] += 1
            continue
        cancels = mischief < HANGING_UP + CANCELLING
        timer = threading.Timer(delay, db.cancel_safe if cancels else lambda: None)
        timer.start()
        began = time.monotonic()
        try:
            outcome = "right" if ask(db, query, rng.choice(WAYS)) else "wrong"
            if not cancels:
                tally.seconds.append(time.monotonic() - began)
        except psycopg.Error as error:
            is_expected = cancels and isinstance(error, psycopg.errors.QueryCanceled)
            outcome = "cancelled" if is_expected else "failed"
            tally.problems += [] if is_expected else [f"{query.name}: {error}"]
        tally.outcomes[outcome] += 1
        tally.problems += [f"{query.name}: a wrong answer"] * (outcome == "wrong")
        timer.cancel()
        timer.join()
        if db.broken:
            db = psycopg.connect(url, autocommit=True)
    db.close()
    return tally


def crowd(url: str, queries: list[Query], clients: int, seconds: float) -> list[str]:
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(clients) as threads:
        tallies = list(threads.map(lambda seed: client(url, queries, seed, until), range(clients)))
    outcomes = sum((tally.outcomes for tally in tallies), Counter())
    kinds = ["right", "wrong", "failed", "cancelled", "hung up"]
    print(f"{clients} clients, {seconds:g} s:", ", ".join(f"{outcomes[it]} {it}" for it in kinds))
    times = sorted(time for tally in tallies for time in tally.seconds)
    if not times:
        return ["no query ran to its end"]
    median, p99 = statistics.median(times), times[math.ceil(0.99 * len(times)) - 1]
    print(f"latency, queueing included: median {median * 1000:.0f} ms, p99 {p99 * 1000:.0f} ms")
    answers = [tally.outcomes["right"] for tally in tallies]
    print(f"answers a client: {min(answers)} to {max(answers)}")
    return [problem for tally in tallies for problem in tally.problems]


def alone(url: str, queries: list[Query]) -> list[str]:
    with psycopg.connect(url, autocommit=True) as db:
        wrong = {it.name: way for it in queries for way in WAYS if not ask(db, it, way)}
    print(f"{len(queries) - len(wrong)} of {len(queries)} give the same rows through serve")
    return [f"{name}: a wrong answer ({way})" for name, way in wrong.items()]


def peak_megabytes(process: subprocess.Popen[str]) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024 / MB


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--db", required=True)
    parser.add_argument("--binary", default="target/release/planwright")
    parser.add_argument("--megabytes", type=int, default=512, help="the memory budget")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=300, help="0 leaves the crowd out")
    options = parser.parse_args()
    engine = ["--db", options.db, f"--memory={options.megabytes}MB", "--threads", options.threads]

    queries = []
    for file in sorted(options.queries.glob("*.sql")):
        command = [options.binary, "query", *engine, "-f", file, "--format=csv", "--null", NULL]
        ran = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if ran.returncode:
            return ran.returncode
        rows = list(csv.reader(io.StringIO(ran.stdout)))[1:]
        queries.append(Query(file.stem, file.read_bytes(), rows))
    if not queries:
        parser.error(f"{options.queries} holds no .sql file")

    command = [options.binary, "serve", *engine, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            url = server.stderr.readline().split()[-1]
            idle = peak_megabytes(server)
            problems = alone(url, queries)
            if options.seconds:
                problems += crowd(url, queries, options.clients, options.seconds)
            peak = peak_megabytes(server)
        finally:
            server.terminate()
        problems += server.stderr.readlines()
    print(f"peak RSS: {peak:.0f} MB, with a budget of {options.megabytes} MB; {idle:.0f} MB idle")
    if peak > options.megabytes + idle:
        problems.append("the server passed its budget")
    for problem, count in Counter(problems).items():
        print(f"error: {problem} ({count}x)", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
