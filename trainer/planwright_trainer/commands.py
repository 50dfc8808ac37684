"""The commands that load a model. Each returns the report to print."""

import hashlib
import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, fields
from typing import Any, TypeVar

import datasets
import transformers

from . import evaluation
from .curve import plot
from .environment import Environment, Pool
from .errors import BadInput
from .model import load_policy
from .reinforce import AnchoredTrainer
from .rollouts import Player
from .run_folder import RunFolder
from .settings import Episodes, Groups, Packing, Schedule, Start
from .supervised import supervised_trainer
from .training import Run
from .transcripts import read_transcripts

Settings = TypeVar("Settings", Start, Schedule, Episodes, Packing, Groups)

datasets.disable_progress_bars()
transformers.logging.disable_progress_bar()


def supervise(options: Namespace) -> dict[str, Any]:
    transcripts = read_transcripts(options.transcripts)
    packing = _settings(Packing, options)
    data = _digest([transcript.model_dump() for transcript in transcripts])
    with _run(options, {"transcripts": data, **asdict(packing)}) as run:
        run.train(supervised_trainer(run, transcripts, packing))
    return _report(run.folder)


def reinforce(options: Namespace) -> dict[str, Any]:
    groups, episodes = _settings(Groups, options), _settings(Episodes, options)
    with Environment(_pool(options), options.workload, episodes) as environment:
        settings = {"workload": _digest(environment.statements), **asdict(groups)}
        with _run(options, settings, environment) as run:
            if options.calibrate:
                _calibrate(environment, options.calibrate)
            run.train(AnchoredTrainer(run, Player(run.policy, environment, episodes), groups))
    return _report(run.folder)


def evaluate(options: Namespace) -> dict[str, Any]:
    episodes = _settings(Episodes, options)
    with Environment(_pool(options), options.workload, episodes) as environment:
        policy = load_policy(Start(options.model, options.adapter, rank=None))
        return evaluation.evaluate(Player(policy, environment, episodes))


@contextmanager
def _run(
    options: Namespace, settings: dict[str, Any], training: Environment | None = None
) -> Iterator[Run]:
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise BadInput("the trainer runs as one process", "start it without torchrun or accelerate")
    start, schedule = _settings(Start, options), _settings(Schedule, options)
    episodes = _settings(Episodes, options)
    folder = RunFolder(options.out)
    if start.adapter and start.adapter.resolve().is_relative_to(folder.path.resolve()):
        raise BadInput("--adapter is inside --out, and would be replaced", "give a new --out")

    with (
        Environment(_pool(options), options.held_out, episodes)
        if options.held_out
        else nullcontext()
    ) as held_out:
        if held_out is None:
            print("warning: without --held-out, the last checkpoint is chosen", file=sys.stderr)
        elif training:
            _require_disjoint(training, held_out)
        settings |= asdict(start) | asdict(schedule) | asdict(episodes)
        settings["held_out"] = held_out and _digest(held_out.statements)
        # These two may change between resumptions: they are what to alter after a crash.
        del settings["save_every"], settings["side_by_side"]
        folder.open(settings)

        transformers.set_seed(schedule.seed)
        policy = load_policy(start)
        judge = Player(policy, held_out, episodes) if held_out else None
        yield Run(folder, policy, schedule, judge, options.pause_after)


def _require_disjoint(training: Environment, held_out: Environment) -> None:
    seen = set(training.statements.values())
    if shared := [name for name, sql in held_out.statements.items() if sql in seen]:
        raise BadInput(
            f"the held-out statement {shared[0]} is in the training workload too",
            "divide the workload with `planwright split`",
        )


def _calibrate(environment: Environment, repeats: int) -> None:
    names = list(environment.statements)[:3]
    reply = environment.request("calibrate", names=names, repeats=repeats)
    for number, database in enumerate(reply["databases"], 1):
        print(
            f"database {number}: {database['noop_error_rate']:.0%} of {database['measurements']} "
            "timings of a plan against itself were taken for a change",
            file=sys.stderr,
        )


def _report(folder: RunFolder) -> dict[str, Any]:
    plot([folder], folder.path / "curve.png")
    chosen = folder.chosen()
    return {
        "steps": max(entry["step"] for entry in folder.history()),
        "adapter": chosen and str(folder.adapter),
        "chosen": chosen,
    }


def _pool(options: Namespace) -> Pool:
    if not options.db:
        raise BadInput("episodes need a database", "pass --db, as for `planwright tune`")
    return Pool(options.planwright, options.db)


def _settings(kind: type[Settings], options: Namespace) -> Settings:
    return kind(**{field.name: getattr(options, field.name) for field in fields(kind)})


def _digest(data: object) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(data).encode()).hexdigest()[:12]
