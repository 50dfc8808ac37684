import json
import subprocess

import pytest
import torch
from support import SMALL_MODEL, TOOLS, chat, conversation, learnt_texts, write_transcripts
from trl.trainer.sft_trainer import SFTTrainer

from planwright_trainer.model import load_policy
from planwright_trainer.samples import samples_of
from planwright_trainer.settings import Start
from planwright_trainer.transcripts import Transcript


def test_the_small_model_learns_from_the_search(
    trainer, losses, weights, planwright, database, workload, tmp_path
):
    recorded, exported = tmp_path / "recorded.jsonl", tmp_path / "chat.jsonl"
    # The export drops a trajectory whose win was noise, so there are spares.
    join = (workload / "held_out.sql").read_text()
    statements = tmp_path / "statements.sql"
    statements.write_text("".join(f"{join} WHERE p.age < {age};\n" for age in range(1, 13)))
    record = [planwright, "record", statements, "--db", database, "--out", recorded]
    subprocess.run([*record, "--budget", "3"], check=True)
    exported.write_bytes(
        subprocess.check_output([planwright, "transcripts", recorded]).splitlines()[0]
    )
    seen = losses(SFTTrainer)

    report = trainer(
        "supervise", exported, "--model", SMALL_MODEL, "--out", tmp_path / "run", "--steps", 3
    )

    assert len(seen) == 3
    batch = seen[0][0]
    tokens, labels = batch["input_ids"][0], batch["labels"][0]
    assert torch.equal(labels[labels != -100], tokens[labels != -100])
    learnt = learnt_texts(chat().tokenizer, tokens.tolist(), (labels != -100).tolist())
    replies = [m for m in json.loads(exported.read_text())["messages"] if m["role"] == "assistant"]
    assert len(learnt) == len(replies) >= 2
    for text, reply in zip(learnt, replies):
        reasoning, _, rest = text.partition("<tool_call>")
        function = reply["tool_calls"][0]["function"]
        assert reasoning == reply.get("reasoning_content", "")
        assert json.loads(rest.removesuffix("</tool_call><|im_end|>")) == {
            "name": function["name"],
            "arguments": json.loads(function["arguments"]),
        }
    assert seen[-1][1] < seen[0][1]
    # LoRA's second factor starts at zero.
    changed = [w.any() for name, w in weights(report["adapter"]).items() if "lora_B" in name]
    assert changed and all(changed)
    assert "<tool_call>" in (tmp_path / "run/adapter/chat_template.jinja").read_text()


def test_packed_samples_do_not_see_each_other(trainer, losses, tiny_model, tmp_path):
    conversations = [conversation(f"SELECT {'x, ' * n}1") for n in (1, 5, 9, 13)]
    file = write_transcripts(tmp_path / "chat.jsonl", conversations)
    seen = losses(SFTTrainer)

    trainer(
        "supervise", file, "--model", tiny_model, "--out", tmp_path / "run", "--max-length", 450
    )

    assert [int((batch["position_ids"] == 0).sum()) for batch, _ in seen] == [3, 1]
    assert all(batch["input_ids"].numel() <= 450 for batch, _ in seen)
    policy = load_policy(Start(tiny_model, None, None))
    alone = []
    for messages in conversations:
        [sample] = samples_of(Transcript(tools=TOOLS, messages=messages).turns(policy.chat))
        tokens = torch.tensor([sample.tokens])
        labels = tokens.masked_fill(~torch.tensor([sample.in_loss]), -100)
        alone.append(policy.model(input_ids=tokens, labels=labels).loss.item())
    assert sum(loss for _, loss in seen) == pytest.approx(sum(alone) / 4, abs=2e-3)


def test_a_turn_past_the_cap_is_dropped_whole(trainer, losses, tiny_model, tmp_path):
    file = write_transcripts(tmp_path / "chat.jsonl", [conversation()])
    seen = losses(SFTTrainer)
    command = ["supervise", file, "--model", tiny_model, "--out", tmp_path / "run", "--max-length"]

    assert "no turn ends within 20 tokens" in trainer(*command, 20, status=2)
    trainer(*command, 130)

    assert "1 of 2 turns are too long" in trainer.log
    [(batch, _)] = seen
    assert chat().tokenizer.decode(batch["input_ids"][0]).endswith('"b"}}}</tool_call><|im_end|>')
