"""Lays the turns of one conversation out as samples whose loss falls on the assistant alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Turn:
    prompt: list[int]
    completion: list[int]


@dataclass
class Sample:
    tokens: list[int] = field(default_factory=list)
    in_loss: list[bool] = field(default_factory=list)


def samples_of(turns: Iterable[Turn]) -> list[Sample]:
    """Each completion is learnt once, after exactly the prompt that it answered.

    A turn joins the sample before it only if its prompt continues that sample. It does not where
    the template has dropped earlier reasoning, or where the tools on offer have changed.
    """
    samples: list[Sample] = []
    for turn in turns:
        if not samples or turn.prompt[: len(samples[-1].tokens)] != samples[-1].tokens:
            samples.append(Sample())
        sample = samples[-1]
        context = turn.prompt[len(sample.tokens) :]
        sample.tokens += context + turn.completion
        sample.in_loss += [False] * len(context) + [True] * len(turn.completion)
    return samples
