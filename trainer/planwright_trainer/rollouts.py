"""Plays episodes side by side: the policy writes each turn, and planwright answers and scores."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from .chat import Message, Tool
from .environment import Environment
from .errors import CouldNotRun
from .generation import generate
from .model import Policy
from .samples import Turn
from .settings import MAX_OPEN_GROUPS, Episodes


class Score(BaseModel):
    advantage: float
    valid: bool
    speedup: float
    candidates: int
    valid_candidates: int
    new_plans: int


@dataclass(frozen=True)
class Rollout:
    statement: str
    turns: list[Turn]
    score: Score


@dataclass
class _Conversation:
    group: int
    messages: list[Message]
    tools: list[Tool]
    offered: list[Tool]
    turns: list[Turn] = field(default_factory=list)


@dataclass(frozen=True)
class Player:
    policy: Policy
    environment: Environment
    episodes: Episodes

    def play(self, names: Sequence[str], rollouts: int, temperature: float) -> list[Rollout]:
        """A group of rollouts for each statement. A group that fails is left out, with a warning."""
        played = []
        for first in range(0, len(names), MAX_OPEN_GROUPS):
            played += self._play(names[first : first + MAX_OPEN_GROUPS], rollouts, temperature)
        if not played:
            raise CouldNotRun(
                f"none of {len(names)} statements could be played",
                "mend what the warnings above say, and run the same command again",
            )
        return played

    def _play(self, names: Sequence[str], rollouts: int, temperature: float) -> list[Rollout]:
        started = self.environment.request("start", names=list(names), rollouts=rollouts)["groups"]
        groups = {g["group"]: g for g in started if not _failed(g, g["name"])}
        conversations = {
            rollout: _Conversation(key, list(group["messages"]), group["tools"], group["tools"])
            for key, group in groups.items()
            for rollout in group["rollouts"]
        }

        broken = set()
        playing = list(conversations)
        while playing:
            steps = self._take_turn({key: conversations[key] for key in playing}, temperature)
            for step in steps:
                group = conversations[step["rollout"]].group
                if _failed(step, groups[group]["name"]):
                    broken.add(group)
            playing = [
                step["rollout"]
                for step in steps
                if conversations[step["rollout"]].group not in broken and not step["done"]
            ]

        # Broken groups are scored too, because that closes them.
        scored = self.environment.request("score", groups=list(groups))["groups"]
        return [
            Rollout(group["name"], conversations[score["rollout"]].turns, Score(**score))
            for group in scored
            if group["group"] not in broken and not _failed(group, groups[group["group"]]["name"])
            for score in group["rollouts"]
        ]

    def _take_turn(
        self, conversations: dict[int, _Conversation], temperature: float
    ) -> list[dict[str, Any]]:
        chat = self.policy.chat
        prompts = [chat.prompt(c.messages, c.offered) for c in conversations.values()]
        completions = generate(self.policy, prompts, self.episodes, temperature)
        moves = []
        for key, prompt, completion in zip(conversations, prompts, completions, strict=True):
            conversations[key].turns.append(Turn(prompt, completion))
            message = chat.message(prompt, completion, conversations[key].offered)
            cut_off = completion[-1] not in chat.stop_tokens
            moves.append({"rollout": key, "message": message, "cut_off": cut_off})

        steps: list[dict[str, Any]] = self.environment.request("step", steps=moves)["steps"]
        for step in steps:
            if "error" not in step:
                conversation = conversations[step["rollout"]]
                conversation.messages += [step["message"], *step["replies"]]
                conversation.offered = [
                    tool
                    for tool in conversation.tools
                    if tool["function"]["name"] in step["offered"]
                ]
        return steps


def _failed(reply: dict[str, Any], statement: str) -> bool:
    if error := reply.get("error"):
        print(f"warning: {statement} is left out: {error['cause']}", file=sys.stderr)
    return bool(error)
