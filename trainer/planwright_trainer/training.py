"""What both kinds of training share: the schedule, resuming, and the choice of a checkpoint."""

import sys
from dataclasses import dataclass
from typing import Any

import torch
from transformers import (
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

from .evaluation import evaluate
from .model import Policy, uses_bfloat16
from .rollouts import Player
from .run_folder import RunFolder
from .settings import Schedule

_SHOWN = ("loss", "score", "valid_episode_rate", "valid_candidate_rate", "speedup")


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    policy: Policy
    schedule: Schedule
    held_out: Player | None
    pause_after: int | None

    def arguments(self) -> dict[str, Any]:
        on_gpu = torch.cuda.is_available()
        return {
            "output_dir": str(self.folder.path),
            "max_steps": self.schedule.steps or -1,
            "num_train_epochs": self.schedule.epochs,
            "learning_rate": self.schedule.learning_rate,
            "seed": self.schedule.seed,
            "save_steps": self.schedule.save_every,
            "save_total_limit": 2,
            "logging_steps": 1,
            "disable_tqdm": True,
            "report_to": "none",
            "bf16": uses_bfloat16(),
            "use_cpu": not on_gpu,
            # A GPU is short of memory, and a CPU of time.
            "activation_checkpointing": on_gpu,
            "dataloader_pin_memory": on_gpu,
            "pad_to_multiple_of": None,
        }

    def train(self, trainer: Trainer) -> None:
        """Trains from the last checkpoint, if there is one."""
        if self.folder.is_finished():
            # transformers would take one more step.
            return
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(_Supervisor(self))
        self.folder.remove_broken_checkpoints()
        checkpoint = self.folder.last_checkpoint()
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)


class _Supervisor(TrainerCallback):
    """Reports progress, pauses, and keeps the weights that do best on held-out episodes."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._first_step = 0

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._first_step = state.global_step
        # A resumed state would otherwise keep its old --save-every.
        state.compute_steps(args, state.max_steps)
        # The starting weights compete too, so that training never hands back a worse adapter.
        if state.global_step == 0 and self._run.held_out:
            self._judge(state)

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        if control.should_save:
            self._judge(state)
        if state.global_step - self._first_step == self._run.pause_after:
            control.should_save = control.should_training_stop = True

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        _show(f"step {state.global_step}/{state.max_steps}", kwargs["logs"])

    def _judge(self, state: TrainerState) -> None:
        run, step = self._run, state.global_step
        if run.held_out is None:
            run.folder.choose(run.policy, {"step": step})
            return
        figures = evaluate(run.held_out)
        state.log_history.append({"step": step} | {f"held_out/{k}": v for k, v in figures.items()})
        _show(f"step {step}, held out", figures)
        chosen = run.folder.chosen()
        if chosen is None or figures["score"] >= chosen["score"]:
            run.folder.choose(run.policy, {"step": step, **figures})


def _show(title: str, figures: dict[str, float]) -> None:
    if shown := [f"{key} {figures[key]:.3f}" for key in _SHOWN if key in figures]:
        print(f"{title}: {', '.join(shown)}", file=sys.stderr)
