"""The sample is a paused run, without its weights."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from planwright_trainer.run_folder import RunFolder

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_run_of_format_1_still_reads() -> None:
    folder = RunFolder(FIXTURES / "run-1")
    assert folder.last_checkpoint() == folder.path / "checkpoint-2"
    assert [entry["step"] for entry in folder.history()] == [1, 2]
    assert folder.chosen() == {"step": 2}
    assert not folder.is_finished()


def test_resuming_it_objects_only_to_what_changed(
    trainer: Callable[..., str], tmp_path: Path
) -> None:
    out = shutil.copytree(FIXTURES / "run-1", tmp_path / "run")
    command = ["supervise", FIXTURES / "run-1-chat.jsonl", "--model=tiny", "--out", out]
    command += ["--max-length=200", "--packs-per-step=1"]
    assert "other settings: steps was 4\n" in trainer(*command, "--steps=5", status=2)

    file = out / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    assert "other settings: format was 2\n" in trainer(*command, "--steps=4", status=2)
