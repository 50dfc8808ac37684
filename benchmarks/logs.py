"""Writes a PostgreSQL stderr log to standard output, for `planwright capture --log -`."""

import argparse
import itertools
import sys
from collections.abc import Callable, Iterator


def entry(session: int, message: str) -> str:
    return f"2026-01-05 10:00:00.000 UTC [{session}] app@shop {message}\n"


def repeated() -> Iterator[str]:
    """400 queries, half of them with bound values."""
    for call in itertools.count():
        session, table, took = 100 + call % 20, call % 400, f"LOG:  duration: {call % 97}.5 ms"
        query = f"SELECT id, total FROM orders_{table} WHERE status = 'open' AND customer_id ="
        if table % 2:
            yield entry(session, f"{took}  statement: {query} {call}")
        else:
            yield entry(session, f"{took}  execute <unnamed>: {query} $1")
            yield entry(session, f"DETAIL:  Parameters: $1 = '{call}'")


def distinct() -> Iterator[str]:
    """Every query differs, and has a session of its own."""
    for call in itertools.count(1):
        yield entry(call, f"LOG:  duration: 1.5 ms  statement: SELECT id FROM orders_{call}")


def endless() -> Iterator[str]:
    """One query, and then a line that never ends."""
    yield entry(1, "LOG:  duration: 1.5 ms  statement: SELECT id FROM orders")
    yield entry(1, "LOG:  duration: 1.5 ms  statement: SELECT '").rstrip()
    yield from itertools.repeat("x" * 65536)


SHAPES: dict[str, Callable[[], Iterator[str]]] = {
    shape.__name__: shape for shape in (repeated, distinct, endless)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("megabytes", type=int)
    options = parser.parse_args()
    left = options.megabytes * 1_000_000
    for text in SHAPES[options.shape]():
        left -= sys.stdout.write(text)
        if left <= 0:
            return


if __name__ == "__main__":
    main()
