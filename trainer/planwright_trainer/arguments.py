"""The command line."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .errors import BadInput
from .settings import DEFAULT_MODEL, DEFAULT_RANK


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse quotes what it does not understand, which may be a database with its password.
        cause = re.sub(r"\S*(://|password\s*=).*", "...", message, flags=re.DOTALL)
        raise BadInput(cause, f"see `{self.prog} --help`")

    def option(self, flag: str, kind: Callable[[str], Any], default: Any, meaning: str) -> None:
        shown = meaning if default is None else f"{meaning} (default: {default})"
        self.add_argument(flag, type=kind, default=default, help=shown)


def parser() -> ArgumentParser:
    root = _Parser(prog="planwright-trainer", description="Trains a model to drive planwright.")
    commands = root.add_subparsers(dest="command", required=True)

    supervise = commands.add_parser("supervise", help="teach a model from transcripts")
    supervise.add_argument(
        "transcripts", type=Path, nargs="+", help="from `planwright transcripts`"
    )
    _training_options(supervise, learning_rate=2e-4)
    supervise.option("--max-length", _at_least(1), 8192, "tokens in a pack of samples")
    supervise.option("--packs-per-step", _at_least(1), 2, "packs behind each update")

    reinforce = commands.add_parser("reinforce", help="train a model on live episodes, by GRPO")
    reinforce.add_argument("workload", type=Path, nargs="+", help="files and folders of SQL")
    _training_options(reinforce, learning_rate=1e-5)
    reinforce.option("--rollouts", _at_least(2), 8, "rollouts of each statement")
    reinforce.option("--statements-per-step", _at_least(1), 4, "groups behind each update")
    reinforce.option("--temperature", _positive, 1.0, "of the rollouts")
    reinforce.option("--calibrate", _at_least(0), 10, "timings that measure the pool's noise first")

    evaluate = commands.add_parser("evaluate", help="play one greedy episode a statement")
    evaluate.add_argument("workload", type=Path, nargs="+", help="files and folders of SQL")
    _model_options(evaluate)
    _episode_options(evaluate)

    plot = commands.add_parser("plot", help="draw the learning curve of runs, one after another")
    plot.add_argument("runs", type=Path, nargs="+", help="--out folders")
    plot.add_argument("--out", type=Path, required=True, help="a .png, .svg or .pdf")
    return root


def _model_options(command: _Parser) -> None:
    base = f"a Hugging Face name or a folder (default: the adapter's base, or {DEFAULT_MODEL})"
    command.option("--model", str, None, base)
    command.option("--adapter", Path, None, "an adapter to begin with")


def _training_options(command: _Parser, learning_rate: float) -> None:
    command.add_argument(
        "--out", type=Path, required=True, help="the run's folder; a rerun resumes"
    )
    _model_options(command)
    command.option("--rank", _at_least(1), None, f"of a new adapter (default: {DEFAULT_RANK})")
    command.option("--epochs", _positive, 1.0, "passes over the data")
    command.option("--steps", _at_least(1), None, "updates in all, in place of --epochs")
    command.option("--learning-rate", _positive, learning_rate, "at its peak")
    command.option("--save-every", _at_least(1), 25, "steps between checkpoints")
    command.option("--pause-after", _at_least(1), None, "save and stop after this many more steps")
    command.option("--seed", _at_least(0), 0, "of the new adapter, the order and the rollouts")
    command.add_argument(
        "--held-out", type=Path, nargs="+", help="a workload whose episodes choose the checkpoint"
    )
    _episode_options(command)


def _episode_options(command: _Parser) -> None:
    command.add_argument("--db", action="append", help="a database; repeat it for a pool of copies")
    command.option("--planwright", str, "planwright", "the program")
    command.option("--candidates", _at_least(1), 5, "candidates in an episode")
    command.option("--turns", _at_least(1), None, "replies in an episode (default: planwright's)")
    command.option("--pairs", _at_least(1), 3, "pairs of runs behind each speed-up")
    command.option("--timeout", str, "30s", "for one execution")
    command.option("--max-reply-tokens", _at_least(1), 1024, "tokens in one reply")
    command.option("--side-by-side", _at_least(1), 16, "replies generated at once")
    command.add_argument(
        "--withhold-values", action="store_true", help="show the model none of the users' values"
    )


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"needs a whole number, {least} or more")
        return int(text)

    return whole_number


def _positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ArgumentTypeError("needs a number above 0")
    return number
