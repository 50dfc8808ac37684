import json
from urllib.parse import urlsplit

import pytest
from support import SMALL_MODEL, chat, learnt_texts
from trl.trainer.grpo_trainer import GRPOTrainer

from planwright_trainer import rollouts
from planwright_trainer.environment import Environment


@pytest.fixture
def scores(monkeypatch):
    """Records what planwright scored each rollout."""
    scored = []
    request = Environment.request

    def recorded(self, op, **fields):
        reply = request(self, op, **fields)
        if op == "score":
            scored.extend(rollout for group in reply["groups"] for rollout in group["rollouts"])
        return reply

    monkeypatch.setattr(Environment, "request", recorded)
    return scored


def test_a_group_of_failures_still_moves_the_small_model(
    trainer, losses, weights, live, database, workload, tmp_path
):
    seen = losses(GRPOTrainer)
    options = "--steps 2 --rollouts 2 --statements-per-step 1 --turns 1 --max-reply-tokens 6"

    report = trainer(
        *["reinforce", workload / "train.sql", *live, *options.split()],
        *["--model", SMALL_MODEL, "--out", tmp_path, "--calibrate", 2],
    )

    # Six tokens hold no call. Less the group's mean, each advantage would be 0.
    assert [batch["advantages"].item() for batch, _ in seen] == pytest.approx([-0.1] * 4)
    assert sum(loss for _, loss in seen) == pytest.approx(2 * 0.1)
    changed = [w.any() for name, w in weights(report["adapter"]).items() if "lora_B" in name]
    assert changed and all(changed)
    assert "database 1:" in trainer.log
    password = urlsplit(database).password
    assert password not in trainer.log
    assert (tmp_path / "checkpoint-2/training_args.bin").exists()
    assert not [f for f in tmp_path.rglob("*.*") if password.encode() in f.read_bytes()]


def text_of(name, arguments):
    spelt = json.dumps({"name": name, "arguments": arguments}, separators=(",", ":"))
    return f"<tool_call>{spelt}</tool_call><|im_end|>"


def test_each_rollouts_own_advantage_reaches_the_tokens_that_it_wrote(
    trainer, losses, scores, monkeypatch, live, workload, tiny_model, tmp_path
):
    slower = {
        "leading": {"left": "p", "right": "o"},
        "joins": [{"relations": ["o", "p"], "force": "nestloop", "memoize": False}],
    }
    scripts = [
        [text_of("evaluate_candidate", {"scans": [{"relation": "nobody", "force": "seq"}]})],
        [text_of("evaluate_candidate", {})],
        [text_of("evaluate_candidate", slower)],
    ]
    for script, last in zip(scripts, [{}, {"candidate": 1}, {"candidate": 1}]):
        script.append(text_of("finish", last))
    tokenizer = chat().tokenizer
    turns = iter(zip(*scripts))
    monkeypatch.setattr(rollouts, "generate", lambda *_: [tokenizer.encode(t) for t in next(turns)])
    seen = losses(GRPOTrainer)
    options = "--steps 1 --rollouts 3 --statements-per-step 1 --candidates 1 --calibrate 0"

    trainer(
        *["reinforce", workload / "train.sql", *live, *options.split()],
        *["--model", tiny_model, "--out", tmp_path],
    )

    assert [s["outcome"] for s in scores[:2]] == ["invalid", "repeated_default"]
    advantages = [score["advantage"] for score in scores]
    assert advantages[:2] == pytest.approx([-0.1, -0.02])
    assert advantages[2] < 0 and scores[2]["speedup"] < 1
    # The last turn is offered fewer tools, so each rollout unrolls into two samples.
    expected = [(text, a) for script, a in zip(scripts, advantages) for text in script]
    written = sum(len(tokenizer.encode(text)) for text, _ in expected)
    assert len(seen) == len(expected)
    for (batch, loss), (text, advantage) in zip(seen, expected):
        tokens, mask = batch["completion_ids"][0].tolist(), batch["tool_mask"][0].tolist()
        assert learnt_texts(tokenizer, tokens, mask) == [text]
        assert loss == pytest.approx(-advantage * sum(mask) / written, rel=1e-4)


def test_a_paused_run_resumes_with_the_statements_it_had_left(
    trainer, monkeypatch, live, workload, tiny_model, tmp_path
):
    played = []
    play = rollouts.Player.play
    monkeypatch.setattr(
        rollouts.Player,
        "play",
        lambda self, names, *rest: played.extend(names) or play(self, names, *rest),
    )
    options = "--rollouts 2 --statements-per-step 1 --turns 1 --max-reply-tokens 2 --calibrate 0"
    command = ["reinforce", workload, *live, *options.split(), "--model", tiny_model, "--epochs", 2]

    trainer(*command, "--out", tmp_path / "whole")
    assert trainer(*command, "--out", tmp_path / "parts", "--pause-after", 4)["steps"] == 4
    assert trainer(*command, "--out", tmp_path / "parts")["steps"] == 6

    assert len(set(played[:3])) == 3
    assert played[6:] == played[:6]
