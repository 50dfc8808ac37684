"""The client of `planwright rollouts`, which runs, times and scores episodes."""

import json
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from .errors import BadInput, CouldNotRun
from .settings import Episodes


@dataclass(frozen=True)
class Pool:
    """The program to run, and the databases that it times on."""

    planwright: str
    databases: Sequence[str] = field(repr=False)


class Environment:
    def __init__(self, pool: Pool, workload: Sequence[Path], episodes: Episodes) -> None:
        command = [pool.planwright, "rollouts", *map(str, workload)]
        # Any user can read a process's arguments, and a database may hold a password.
        databases = {f"PLANWRIGHT_DB_{n}": database for n, database in enumerate(pool.databases, 1)}
        command += [f"--db-from-env={name}" for name in databases]
        command += [f"--candidates={episodes.candidates}", f"--pairs={episodes.pairs}"]
        command += [f"--timeout={episodes.timeout}"]
        command += [f"--turns={episodes.turns}"] if episodes.turns else []
        command += ["--withhold-values"] if episodes.withhold_values else []
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
                env=os.environ | databases,
            )
        except OSError as error:
            raise CouldNotRun(
                f"cannot run {pool.planwright}: {error.strerror}",
                "put planwright on PATH, or name the program with --planwright",
            ) from None
        try:
            listed = self.request("list")["statements"]
        except BaseException:
            self.close()
            raise
        self.statements: dict[str, str] = {entry["name"]: entry["sql"] for entry in listed}

    def request(self, op: str, **fields: Any) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps({"op": op, **fields}) + "\n")
            self._process.stdin.flush()
        line = self._process.stdout.readline()
        if not line:
            status = self._process.wait()
            failure = BadInput if status == BadInput.exit_status else CouldNotRun
            raise failure(
                f"`planwright rollouts` stopped with status {status}",
                "mend what it says above, and run the same command again",
            )
        reply: dict[str, Any] = json.loads(line)
        if error := reply.get("error"):
            raise CouldNotRun(error["cause"], error["next"])
        return reply

    def close(self) -> None:
        try:
            self._process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            # On this signal planwright cancels the statement that it is running.
            self._process.terminate()
            self._process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
