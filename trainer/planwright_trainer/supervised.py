"""Supervised LoRA on transcripts."""

import sys
from collections.abc import Sequence

from datasets import Dataset
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from .chat import Chat
from .errors import BadInput
from .samples import Sample, samples_of
from .settings import Packing
from .training import Run
from .transcripts import Transcript

NO_LOSS = -100


def supervised_trainer(run: Run, transcripts: Sequence[Transcript], packing: Packing) -> SFTTrainer:
    samples = _fitting_samples(run.policy.chat, transcripts, packing.max_length)
    labels = [
        [token if in_loss else NO_LOSS for token, in_loss in zip(s.tokens, s.in_loss, strict=True)]
        for s in samples
    ]
    config = SFTConfig(
        **run.arguments(),
        warmup_steps=0.03,
        packing=True,
        packing_strategy="bfd",
        max_length=packing.max_length,
        shuffle_dataset=True,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=packing.packs_per_step,
    )
    return SFTTrainer(
        model=run.policy.model,
        args=config,
        train_dataset=Dataset.from_dict(
            {"input_ids": [s.tokens for s in samples], "labels": labels}
        ),
        processing_class=run.policy.chat.tokenizer,
    )


def _fitting_samples(chat: Chat, transcripts: Sequence[Transcript], cap: int) -> list[Sample]:
    """Drops the turns that end past the cap: half a turn would teach the model not to stop."""
    samples: list[Sample] = []
    lengths: list[int] = []
    for transcript in transcripts:
        turns = [(turn, len(turn.prompt) + len(turn.completion)) for turn in transcript.turns(chat)]
        lengths += [length for _, length in turns]
        samples += samples_of(turn for turn, length in turns if length <= cap)
    remedy = f"--max-length {max(lengths)} would fit them all"
    if not samples:
        raise BadInput(f"no turn ends within {cap} tokens", remedy)
    if dropped := sum(length > cap for length in lengths):
        print(f"warning: {dropped} of {len(lengths)} turns are too long; {remedy}", file=sys.stderr)
    print(
        f"{len(transcripts)} transcripts make {len(samples)} samples: "
        f"{sum(len(s.tokens) for s in samples)} tokens, "
        f"{sum(sum(s.in_loss) for s in samples)} of them in the loss",
        file=sys.stderr,
    )
    return samples
