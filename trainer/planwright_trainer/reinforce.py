"""GRPO on live episodes, with planwright's anchored advantage in place of TRL's group mean."""

from random import Random
from typing import Any

import torch
from datasets import Dataset
from transformers import Trainer
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from .errors import BadInput
from .evaluation import summarise
from .rollouts import Player
from .samples import Sample, samples_of
from .settings import Groups
from .training import Run


class AnchoredTrainer(GRPOTrainer):
    """Keeps TRL's loop, loss and checkpoints, and replaces its rollouts and advantages.

    TRL wants one sequence a rollout. Ours may unroll into several, so a step takes its samples one
    at a time, unpadded, and their gradients add up.
    """

    def __init__(self, run: Run, player: Player, groups: Groups) -> None:
        names = list(player.environment.statements)
        if len(names) < groups.statements_per_step:
            raise BadInput(
                f"a step takes {groups.statements_per_step} statements, but there are {len(names)}",
                f"pass --statements-per-step {len(names)}, or a larger workload",
            )
        config = GRPOConfig(
            **run.arguments(),
            lr_scheduler_type="constant",
            num_generations=groups.rollouts,
            per_device_train_batch_size=groups.rollouts * groups.statements_per_step,
            gradient_accumulation_steps=1,
            temperature=groups.temperature,
            loss_type="dapo",
            beta=0.0,
            disable_dropout=True,
        )
        super().__init__(
            model=run.policy.model,
            reward_funcs=_no_reward_of_its_own,
            args=config,
            train_dataset=Dataset.from_dict({"prompt": names}),
            processing_class=run.policy.chat.tokenizer,
        )
        self._player = player
        self._groups = groups

    def training_step(
        self, model: Any, inputs: Any, num_items_in_batch: Any = None
    ) -> torch.Tensor:
        rollouts = self._player.play(self._due(), self._groups.rollouts, self._groups.temperature)
        for name, value in summarise(rollouts).items():
            self._metrics["train"][name].append(value)

        samples = [(s, r.score.advantage) for r in rollouts for s in samples_of(r.turns)]
        written = sum(sum(sample.in_loss) for sample, _ in samples)
        loss = torch.zeros((), device=self.args.device)
        for sample, advantage in samples:
            if advantage != 0:
                loss += Trainer.training_step(self, model, _batch(sample, advantage, written))
        return loss

    def _due(self) -> list[str]:
        """This step's statements. TRL's sampler would resume any epoch in the first one's order."""
        names, size = list(self._player.environment.statements), self._groups.statements_per_step
        epoch, step = divmod(self.state.global_step, len(names) // size)
        Random(f"{self.args.seed} {epoch}").shuffle(names)
        return names[step * size : (step + 1) * size]

    def _prepare_inputs(self, generation_batch: dict[str, Any]) -> dict[str, Any]:
        # TRL's own would generate and score here.
        return Trainer._prepare_inputs(self, generation_batch)


def _batch(sample: Sample, advantage: float, tokens_in_step: int) -> dict[str, torch.Tensor]:
    """A batch of one, as TRL's loss takes it."""
    tokens = torch.tensor([sample.tokens])
    first = sample.in_loss.index(True)
    return {
        "prompt_ids": tokens[:, :first],
        "prompt_mask": torch.ones_like(tokens[:, :first]),
        "completion_ids": tokens[:, first:],
        "completion_mask": torch.ones_like(tokens[:, first:]),
        "tool_mask": torch.tensor([sample.in_loss[first:]], dtype=torch.long),
        "advantages": torch.tensor([advantage]),
        "num_items_in_batch": torch.tensor(tokens_in_step),
    }


def _no_reward_of_its_own(**_: Any) -> list[float | None]:
    # TRL insists on a reward function. It would call it only to subtract the group's mean.
    raise AssertionError("TRL is computing advantages of its own")
