"""What a command was asked to do. No database is named here, so all of it may be stored."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
DEFAULT_RANK = 16
# The limit of `planwright rollouts`.
MAX_OPEN_GROUPS = 64


@dataclass(frozen=True)
class Start:
    """The weights to begin with."""

    model: str | None
    adapter: Path | None
    rank: int | None


@dataclass(frozen=True)
class Schedule:
    steps: int | None
    epochs: float
    learning_rate: float
    save_every: int
    seed: int


@dataclass(frozen=True)
class Episodes:
    candidates: int
    turns: int | None
    pairs: int
    timeout: str
    withhold_values: bool
    max_reply_tokens: int
    side_by_side: int


@dataclass(frozen=True)
class Packing:
    max_length: int
    packs_per_step: int


@dataclass(frozen=True)
class Groups:
    rollouts: int
    statements_per_step: int
    temperature: float
