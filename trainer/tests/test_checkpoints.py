import pytest
import torch
from support import conversation, write_transcripts

from planwright_trainer import training
from planwright_trainer.curve import learning_curve
from planwright_trainer.run_folder import RunFolder


@pytest.fixture
def supervise(trainer, tiny_model, tmp_path):
    conversations = [conversation(f"SELECT {n}") for n in range(4)]
    file = write_transcripts(tmp_path / "chat.jsonl", conversations)
    common = ["--max-length=200", "--packs-per-step=1", "--learning-rate=0.01"]

    def run(out, *options, **keywords):
        start = [] if "--adapter" in options else ["--model", tiny_model]
        return trainer(
            "supervise", file, *start, "--out", tmp_path / out, *common, *options, **keywords
        )

    return run


def assert_same(left, right):
    torch.testing.assert_close(left, right, rtol=0, atol=0)


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(supervise, weights, tmp_path):
    whole = weights(supervise("whole", "--steps", 6)["adapter"])
    assert supervise("parts", "--steps", 6, "--pause-after", 3)["steps"] == 3
    cut_short = tmp_path / "parts/checkpoint-5"
    cut_short.mkdir()
    (cut_short / "trainer_state.json").write_text('{"global_st')

    for _ in ("resume", "rerun when finished"):
        report = supervise("parts", "--steps", 6, "--save-every", 4)
        assert report["steps"] == 6
        assert_same(weights(report["adapter"]), whole)
    assert (tmp_path / "parts/checkpoint-4").is_dir() and not cut_short.exists()
    assert "steps was 6" in supervise("parts", "--steps", 7, status=2)


def test_episodes_choose_the_checkpoint_while_the_loss_goes_on_falling(
    supervise, weights, monkeypatch, live, workload, tmp_path
):
    scripted = iter([-0.1, 0.1, 0.3, 0.2])
    evaluate = training.evaluate
    monkeypatch.setattr(training, "evaluate", lambda p: evaluate(p) | {"score": next(scripted)})
    options = ["--held-out", workload / "held_out.sql", *live]
    options += ["--steps=6", "--save-every=2", "--turns=1", "--max-reply-tokens=2"]

    supervise("run", *options, "--pause-after", 4)
    report = supervise("run", *options)

    assert report["chosen"]["step"] == 4 and report["chosen"]["episodes"] == 1
    assert_same(weights(report["adapter"]), weights(tmp_path / "run/checkpoint-4"))
    loss, _, _, score = learning_curve([RunFolder(tmp_path / "run")]).axes
    assert loss.lines[0].get_ydata()[5] < loss.lines[0].get_ydata()[3]
    assert score.lines[0].get_xydata().tolist() == [[0, -0.1], [2, 0.1], [4, 0.3], [6, 0.2]]
    assert score.lines[1].get_xydata().tolist() == [[4, 0.3]]
    assert (tmp_path / "run/curve.png").read_bytes().startswith(b"\x89PNG")


def test_an_adapter_is_trained_further_and_left_as_it_was(trainer, supervise, weights, tmp_path):
    first = supervise("first", "--steps", 6)["adapter"]
    before = weights(first)

    second = supervise("second", "--adapter", first, "--steps", 2)["adapter"]

    assert_same(weights(first), before)
    assert all(not torch.equal(w, before[name]) for name, w in weights(second).items())
    runs = [RunFolder(tmp_path / name) for name in ("first", "second")]
    earlier, later = learning_curve(runs).axes[0].lines
    assert list(later.get_xdata()) == [7, 8]
    assert later.get_ydata()[0] < earlier.get_ydata()[-2]
    trainer("plot", *[run.path for run in runs], "--out", tmp_path / "both.svg")
    assert "<svg" in (tmp_path / "both.svg").read_text()


def test_evaluate_reports_on_every_statement(trainer, live, workload, tiny_model):
    options = ["--model", tiny_model, "--turns", 1, "--max-reply-tokens", 3]
    assert trainer("evaluate", workload, *live, *options) == {
        "episodes": 3,
        "score": pytest.approx(-0.1),
        "valid_episode_rate": 0,
        "valid_candidate_rate": 0,
        "new_plan_rate": 0,
        "speedup": 1,
        "tokens": 3,
    }
