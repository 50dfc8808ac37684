"""Runs a command: progress on standard error, and one JSON report on standard output."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from .arguments import parser
from .errors import CouldNotRun, TrainerError
from .run_folder import RunFolder


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        report = _run(parser().parse_args(arguments))
    except TrainerError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes from the last checkpoint.", file=sys.stderr)
        return 130
    print(json.dumps(report, indent=2))
    return 0


def _run(options: Namespace) -> dict[str, Any]:
    # Imported late: PyTorch takes seconds to load, and --help should not.
    if options.command == "plot":
        from .curve import plot

        plot([RunFolder(path) for path in options.runs], options.out)
        return {"plot": str(options.out)}

    # TRL refuses a process that sees several GPUs.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[0]
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import torch

    from .commands import evaluate, reinforce, supervise

    command = {"supervise": supervise, "reinforce": reinforce, "evaluate": evaluate}
    try:
        return command[options.command](options)
    except torch.OutOfMemoryError:
        raise CouldNotRun(
            "the GPU ran out of memory", "lower --side-by-side or --max-length, and run again"
        ) from None
