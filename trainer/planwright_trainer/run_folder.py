"""A training run on disk: its settings, its checkpoints and the adapter chosen so far."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import BadInput

if TYPE_CHECKING:
    from .model import Policy

FORMAT = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def adapter(self) -> Path:
        return self.path / "adapter"

    def open(self, settings: dict[str, Any]) -> None:
        """Begins a run here, or checks that the one to resume had the same settings."""
        wanted = json.loads(json.dumps({"format": FORMAT, **settings}, default=str))
        file = self.path / "run.json"
        stored = _read(file)
        if stored is None and self.path.is_dir() and any(self.path.iterdir()):
            raise BadInput(f"{self.path} holds files, but no run", "give --out a new folder")
        resumes = False
        if stored is not None and (self.last_checkpoint() or self.chosen()):
            resumes = True
            if changed := [key for key in wanted if stored.get(key) != wanted[key]]:
                was = ", ".join(f"{key} was {stored.get(key)}" for key in changed)
                raise BadInput(
                    f"{self.path} holds a run with other settings: {was}",
                    f"repeat them to resume, or give a new --out and --adapter {self.adapter}",
                )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            # Weights can memorise the values in their transcripts.
            self.path.chmod(0o700)
            if not resumes:
                file.write_text(json.dumps(wanted, indent=2) + "\n", encoding="utf-8")
        except OSError as error:
            raise BadInput(
                f"cannot write {file}: {error.strerror}", "give --out a folder that can be written"
            ) from None

    def last_checkpoint(self) -> Path | None:
        """The state is written last, so a checkpoint without it was cut short."""
        steps = {
            state["global_step"]: file.parent
            for file in self.path.glob("checkpoint-*/trainer_state.json")
            if (state := _read(file))
        }
        return steps[max(steps)] if steps else None

    def remove_broken_checkpoints(self) -> None:
        """One that was cut short would count among those that are kept, in place of a whole one."""
        for checkpoint in self.path.glob("checkpoint-*/"):
            if not _read(checkpoint / "trainer_state.json"):
                shutil.rmtree(checkpoint, ignore_errors=True)

    def history(self) -> list[dict[str, float]]:
        """Everything logged up to the last checkpoint."""
        state = self._last_state()
        return state["log_history"] if state else []

    def is_finished(self) -> bool:
        state = self._last_state()
        return state is not None and state["global_step"] >= state["max_steps"]

    def chosen(self) -> dict[str, float] | None:
        """The adapter's step, and what it scored on held-out episodes if any were played."""
        return _read(self.adapter / "chosen.json")

    def choose(self, policy: "Policy", figures: dict[str, float]) -> None:
        new, old = self.path / "adapter.new", self.path / "adapter.old"
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        policy.save(new)
        (new / "chosen.json").write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
        if self.adapter.exists():
            self.adapter.rename(old)
        new.rename(self.adapter)
        shutil.rmtree(old, ignore_errors=True)

    def _last_state(self) -> dict[str, Any] | None:
        checkpoint = self.last_checkpoint()
        return _read(checkpoint / "trainer_state.json") if checkpoint else None


def _read(file: Path) -> dict[str, Any] | None:
    try:
        content: dict[str, Any] = json.loads(file.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return content
