#!/usr/bin/env python3
"""Compares `planwright bench` with hyperfine: false verdicts, peak memory and overhead.

Needs rustc and hyperfine on the PATH. Prints Markdown.
"""

import argparse
import json
import math
import shlex
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

STEPS = 8_000_000
TIE = 1.05


class Tools:
    def __init__(self, planwright: str, scratch: Path) -> None:
        self.commands = {"planwright": [planwright, "bench"], "hyperfine": ["hyperfine"]}
        self.export = scratch / "results.json"
        self.load = str(scratch / "load")
        source = Path(__file__).with_name("load.rs")
        subprocess.run(["rustc", "--edition=2021", "-O", source, "-o", self.load], check=True)

    def loading(self, *words: object) -> str:
        return shlex.join([self.load, *map(str, words)])

    def run(self, tool: str, *arguments: str) -> Any:
        command = [*self.commands[tool], "--export-json", str(self.export), *arguments]
        subprocess.run(command, check=True, capture_output=True)
        return json.loads(self.export.read_text())["results"]


def hyperfine_verdict(first: dict[str, float], second: dict[str, float]) -> str:
    """It always names a winner. Here that counts only beyond its own ± and beyond 5%."""
    ratio = second["mean"] / first["mean"]
    spread = ratio * math.hypot(*(it["stddev"] / it["mean"] for it in (first, second)))
    if 1 / TIE <= ratio <= TIE:
        return "within 5%"
    side = "slower" if ratio > 1 else "faster"
    return side if abs(ratio - 1) > spread else f"{side} but within its ±"


def verdicts(tools: Tools, trials: int) -> None:
    """Hyperfine gets as many runs as planwright chose to make in the same trial."""
    print("| Second command | planwright | Its ratios | hyperfine | Its ratios |")
    print("|---|---|---|---|---|")
    for label, steps in [("The same", STEPS), ("30% more work", STEPS * 13 // 10)]:
        pair = ["-N", tools.loading("work", STEPS), tools.loading("work", steps)]
        ours, theirs = [], []
        for _ in range(trials):
            result = tools.run("planwright", *pair)[1]
            ours.append((result["verdict"], result["ratio"]))
            first, second = tools.run("hyperfine", "--runs", str(result["runs"]), *pair)
            theirs.append((hyperfine_verdict(first, second), second["mean"] / first["mean"]))
        print(f"| {label} | {tally(ours)} | {tally(theirs)} |", flush=True)


def tally(trials: list[tuple[str, float]]) -> str:
    words, ratios = zip(*trials, strict=True)
    counts = ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())
    return f"{counts} | {min(ratios):.2f} to {max(ratios):.2f}"


def verdicts_under_load(tools: Tools, trials: int) -> None:
    with subprocess.Popen([tools.load, "noise"]) as noise:
        try:
            verdicts(tools, trials)
        finally:
            noise.kill()


def memory(tools: Tools, _trials: int) -> None:
    print("| Peak memory | planwright | hyperfine |\n|---|---|---|")
    for label, command in [("a spike of 200 MiB", tools.loading("spike", 200)), ("`true`", "true")]:
        arguments = ["-N", "--runs", "3", command, command]
        ours = tools.run("planwright", *arguments)[0]["peak_rss_bytes"]
        theirs = max(tools.run("hyperfine", *arguments)[0]["memory_usage_byte"])
        print(f"| {label} | {ours / 2**20:.1f} MiB | {theirs / 2**20:.1f} MiB |")


def overhead(tools: Tools, trials: int) -> None:
    """What one more run of `true` adds to a tool's whole time, and what it takes to start."""
    runs = 150

    def timed(tool: str, flags: list[str], runs: int) -> tuple[float, float]:
        started = time.perf_counter()
        results = tools.run(tool, *flags, "--runs", str(runs), "true", "true")
        return time.perf_counter() - started, results[0]["median"]

    print("| For `true`, in µs | planwright | hyperfine |\n|---|---|---|")
    for label, flags in [("with `-N`", ["-N"]), ("through a shell", [])]:
        figures: dict[str, list[tuple[float, ...]]] = {tool: [] for tool in tools.commands}
        for trial in range(trials):
            for tool in sorted(tools.commands, reverse=trial % 2 == 1):
                (start, _), (whole, reported) = timed(tool, flags, 1), timed(tool, flags, runs + 1)
                figures[tool].append(((whole - start) / (2 * runs), reported, start))
        for index, name in enumerate(["Spent on a run", "Reported for a run", "Spent to start"]):
            medians = (statistics.median(it[index] for it in of) for of in figures.values())
            print(f"| {name}, {label} | {' | '.join(f'{it * 1e6:.0f}' for it in medians)} |")


def main() -> None:
    parts = {part.__name__: part for part in (verdicts, verdicts_under_load, memory, overhead)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("planwright", help="a release build")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(arguments.planwright, Path(scratch))
        for name in arguments.only or parts:
            print(f"## {name}\n")
            parts[name](tools, arguments.trials)
            print()


if __name__ == "__main__":
    main()
