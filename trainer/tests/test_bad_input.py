import shlex
from urllib.parse import urlsplit

import pytest
from support import conversation, write_transcripts


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("supervise absent.jsonl --out run", 2, "cannot read absent.jsonl"),
        ("supervise empty.jsonl --out run", 2, "no transcript in empty.jsonl"),
        ("supervise broken.jsonl --out run", 2, "broken.jsonl:2: messages.0.role"),
        ("supervise unanswered.jsonl --out run", 2, "no assistant's message"),
        ("supervise good.jsonl --out .", 2, "holds files, but no run"),
        ("supervise good.jsonl --out good.jsonl", 2, "cannot write"),
        ("supervise good.jsonl --out run --model .", 2, "cannot load"),
        ("supervise good.jsonl --out run --adapter .", 2, "no readable adapter_config.json"),
        ("supervise good.jsonl --out run --adapter . --rank 4", 2, "keeps the rank"),
        ("supervise good.jsonl --out run --adapter run/adapter", 2, "would be replaced"),
        ("supervise good.jsonl --out run --held-out q.sql", 2, "episodes need a database"),
        ("supervise good.jsonl --out run --learning-rate nan", 2, "a number above 0"),
        ("reinforce q.sql --out run --rollouts 1", 2, "2 or more"),
        ("evaluate q.sql --db x --planwright ./absent", 3, "cannot run ./absent"),
        ("evaluate q.sql --bd postgresql://me:secret@localhost/x", 2, "unrecognized"),
        ("evaluate q.sql --bd 'host=localhost password = secret'", 2, "unrecognized"),
        ("plot . --out curve.png", 2, "has no checkpoint"),
    ],
)
def test_the_cause_and_the_next_step_are_named(
    trainer, monkeypatch, tmp_path, command, status, cause
):
    monkeypatch.chdir(tmp_path)
    write_transcripts(tmp_path / "good.jsonl", [conversation()])
    write_transcripts(tmp_path / "empty.jsonl", [])
    write_transcripts(tmp_path / "broken.jsonl", [conversation(), [{"role": "robot"}]])
    write_transcripts(tmp_path / "unanswered.jsonl", [conversation()[:2]])

    error = trainer(*shlex.split(command), status=status)

    assert cause in error and "\nnext:  " in error
    assert "secret" not in error


def test_a_wrong_password_is_reported_and_not_repeated(trainer, planwright, database, workload):
    wrong = database.replace(urlsplit(database).password, "secret")
    error = trainer("evaluate", workload, "--planwright", planwright, "--db", wrong, status=3)
    assert "password" in error and "secret" not in error


def test_held_out_statements_may_not_be_trained_on(trainer, live, workload, tmp_path):
    options = ["--held-out", workload / "held_out.sql", "--out", tmp_path]
    error = trainer("reinforce", workload, *live, *options, status=2)
    assert "held_out is in the training workload too" in error
