"""A what-if index advisor on HypoPG, to compare `planwright tune --sandbox` with.

    scripts/python benchmarks/what-if/advisor.py --db URL WORKLOAD... > what-if.json

A workload is a file with one statement and perhaps its `-- params:` lines, or a folder of such
files. The candidates are B-trees on one to three columns that a statement's plan names. As in
Extend, each step adds or widens the index that saves the most estimated cost for each byte. No
statement is run.

The output has the shape of `planwright tune --json`. For `summary.index_bytes`, the chosen indexes
are really built, in a transaction that is rolled back. That blocks writes to their tables, so use a
copy. The server must have HypoPG's files.
"""

import argparse
import heapq
import json
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import Any

import psycopg

MAX_COLUMNS = 3
# An index must save this share of some statement's cost.
MIN_SAVING = 0.05
PAGE_BYTES = 8192
NAME = r'(?:\w+|"(?:[^"]|"")+")'
# The fields of a plan's node that name columns which an index could serve.
FIELD = re.compile(r"(Cond|Filter|Key)$")
Connection = psycopg.Connection[Any]


@dataclass(frozen=True, order=True)
class Index:
    table: str
    columns: tuple[str, ...]

    def sql(self, name: str = "") -> str:
        return f"CREATE INDEX {name} ON {self.table} ({', '.join(self.columns)})"

    def extends(self, other: "Index") -> bool:
        return self.table == other.table and self.columns[: len(other.columns)] == other.columns


Indexes = frozenset[Index]


@dataclass
class Query:
    file: Path
    sql: str
    samples: list[list[Any]]
    columns: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    costs: dict[Indexes, float] = field(default_factory=dict)

    def may_use(self, index: Index) -> bool:
        return index.columns[0] in self.columns.get(index.table, ())


def read_workload(paths: list[Path]) -> Iterator[Query]:
    for path in paths:
        for file in sorted(path.glob("*.sql")) if path.is_dir() else [path]:
            sql = file.read_text()
            samples = [
                json.loads(line) for line in re.findall(r"^-- params: (.*)", sql, re.MULTILINE)
            ]
            yield Query(file, sql, samples or [[]])


def nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node.get("Plans", ()):
        yield from nodes(child)


def unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name


class WhatIf:
    """The planner's estimates under hypothetical indexes."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.present: dict[Index, int] = {}
        self.sizes: dict[Index, int] = {}

    def value(self, sql: str, *values: object) -> Any:
        return self.db.execute(sql.encode(), values).fetchall()[0][0]

    def plans(self, query: Query) -> Iterator[dict[str, Any]]:
        for sample in query.samples:
            values = [None if value is None else str(value) for value in sample]
            yield self.value(f"EXPLAIN (VERBOSE, FORMAT JSON) {query.sql}", *values)[0]["Plan"]

    def find_columns(self, query: Query) -> None:
        for plan in self.plans(query):
            scans = {it["Alias"]: it for it in nodes(plan) if "Relation Name" in it}
            fields = (item for node in nodes(plan) for item in node.items())
            texts = [
                it if isinstance(it, list) else [it] for key, it in fields if FIELD.search(key)
            ]
            named = " ".join(str(part) for text in texts for part in text)
            for alias, column in set(re.findall(rf"({NAME})\.({NAME})", named)):
                # A join names a partitioned table, whose scans have a number after its alias.
                scan = scans.get(unquoted(alias)) or scans.get(f"{unquoted(alias)}_1")
                if scan:
                    table = self.value(
                        "SELECT coalesce(pg_partition_root(t), t)::text"
                        " FROM to_regclass(format('%I.%I', $1::text, $2::text)) t",
                        scan["Schema"],
                        scan["Relation Name"],
                    )
                    if self.can_index(Index(table, (column,))):
                        query.columns[table].add(column)

    def can_index(self, index: Index) -> bool:
        try:
            with self.db.transaction():
                self.assume(frozenset([index]))
        except psycopg.DatabaseError:
            return False
        finally:
            self.assume(frozenset())
        return True

    def assume(self, indexes: Indexes) -> None:
        for index in self.present.keys() - indexes:
            self.value("SELECT hypopg_drop_index($1::oid)", self.present.pop(index))
        for index in sorted(indexes - self.present.keys()):
            self.present[index] = self.value(
                "SELECT indexrelid FROM hypopg_create_index($1)", index.sql()
            )

    def size(self, index: Index) -> int:
        if index not in self.sizes:
            self.assume(frozenset([index, *self.present]))
            sql = "SELECT hypopg_relation_size($1::oid)"
            self.sizes[index] = self.value(sql, self.present[index])
        return self.sizes[index]

    def cost(self, query: Query, indexes: Indexes) -> float:
        usable = frozenset(filter(query.may_use, indexes))
        if usable not in query.costs:
            self.assume(usable)
            total = sum(plan["Total Cost"] for plan in self.plans(query))
            query.costs[usable] = total / len(query.samples)
        return query.costs[usable]


class Advisor:
    def __init__(self, what_if: WhatIf, queries: list[Query]) -> None:
        self.what_if, self.queries = what_if, queries

    def saving(self, before: Indexes, after: Indexes) -> float:
        """Of the workload's cost. It is 0 if no statement gains enough."""
        cost = self.what_if.cost
        costs = [(cost(query, before), cost(query, after)) for query in self.queries]
        counts = any(new < old * (1 - MIN_SAVING) for old, new in costs)
        return sum(old - new for old, new in costs) if counts else 0.0

    def worth(self, chosen: Indexes, index: Index) -> float:
        """The saving for each byte that is added."""
        if any(other.extends(index) for other in chosen):
            return 0.0
        after, size = with_index(chosen, index), self.what_if.size
        added = size(index) - sum(map(size, chosen - after))
        return self.saving(chosen, after) / max(added, PAGE_BYTES)

    def candidates(self, chosen: Indexes) -> set[Index]:
        """One or two columns of one statement, and each chosen index with a column more."""
        found = set()
        for query in self.queries:
            for table, columns in query.columns.items():
                found |= {Index(table, it) for n in (1, 2) for it in permutations(columns, n)}
            for index in filter(query.may_use, chosen):
                if len(index.columns) < MAX_COLUMNS:
                    more = query.columns[index.table].difference(index.columns)
                    found |= {Index(index.table, (*index.columns, it)) for it in more}
        return found

    def choose(self, deadline: float) -> Indexes:
        chosen: Indexes = frozenset()
        while (better := self.improve(chosen, deadline)) != chosen:
            chosen = better
        for index in sorted(chosen, key=lambda it: (-self.what_if.size(it), it)):
            if self.saving(chosen - {index}, chosen) <= 0:
                chosen -= {index}
        return chosen

    def improve(self, chosen: Indexes, deadline: float) -> Indexes:
        """One pass of the lazy greedy method: only the leader is costed again after each step."""
        queue = [
            (-self.worth(chosen, index), index)
            for index in sorted(self.candidates(chosen), key=lambda it: (len(it.columns), it))
            if time.monotonic() < deadline
        ]
        heapq.heapify(queue)
        while queue and queue[0][0] < 0:
            _, index = heapq.heappop(queue)
            worth = self.worth(chosen, index)
            if queue and worth < -queue[0][0]:
                heapq.heappush(queue, (-worth, index))
            elif worth > 0:
                chosen = with_index(chosen, index)
        return chosen


def with_index(chosen: Indexes, index: Index) -> Indexes:
    return frozenset([index, *(other for other in chosen if not index.extends(other))])


def built_bytes(what_if: WhatIf, name: str, index: Index) -> int:
    what_if.db.execute(index.sql(name).encode())
    size = what_if.value(
        "SELECT coalesce((SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree(oid)),"
        " pg_relation_size(oid)) FROM pg_class WHERE relname = $1",
        name,
    )
    return int(size)


def advise(db: Connection, queries: list[Query], max_seconds: float) -> dict[str, Any]:
    db.execute("CREATE EXTENSION IF NOT EXISTS hypopg")
    start, what_if = time.monotonic(), WhatIf(db)
    for query in queries:
        what_if.find_columns(query)
    chosen = Advisor(what_if, queries).choose(start + max_seconds)
    seconds = time.monotonic() - start
    before, after = (sum(what_if.cost(q, it) for q in queries) for it in (Indexes(), chosen))
    named = {f"what_if_{number}": index for number, index in enumerate(sorted(chosen), 1)}
    sizes = {name: built_bytes(what_if, name, index) for name, index in named.items()}
    return {
        "queries": [
            {
                "name": query.file.stem,
                "file": str(query.file),
                "sql": query.sql,
                "tuned_sql": None,
                "plans": len(query.costs),
            }
            for query in queries
        ],
        "changes": [
            {"name": name, "kind": "index", "sql": index.sql(name), "bytes": sizes[name]}
            for name, index in named.items()
        ],
        "summary": {
            "seconds": seconds,
            "cut_short": seconds > max_seconds,
            "index_bytes": sum(sizes.values()),
            "estimated_speedup": before / after if after else 1.0,
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workload", nargs="+", type=Path)
    parser.add_argument("--db", required=True)
    parser.add_argument("--seconds", type=float, default=60, help="for trying new candidates")
    args = parser.parse_args()
    try:
        queries = list(read_workload(args.workload))
        with (
            psycopg.connect(
                args.db, cursor_factory=psycopg.RawCursor, prepare_threshold=None
            ) as db,
            db.transaction(force_rollback=True),
        ):
            entry = advise(db, queries, args.seconds)
    except (OSError, ValueError, psycopg.Error) as error:
        sys.exit(f"error: {error}")
    json.dump(entry, sys.stdout, indent=1)
    megabytes = entry["summary"]["index_bytes"] / (1 << 20)
    print(f"\n{len(entry['changes'])} indexes, {megabytes:.1f} MB", file=sys.stderr)


if __name__ == "__main__":
    main()
