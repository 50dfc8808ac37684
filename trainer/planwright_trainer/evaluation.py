"""Judges a policy by whole episodes."""

from collections.abc import Sequence
from statistics import fmean, geometric_mean

from .rollouts import Player, Rollout


def summarise(rollouts: Sequence[Rollout]) -> dict[str, float]:
    scores = [rollout.score for rollout in rollouts]
    candidates = sum(score.candidates for score in scores)
    return {
        "episodes": len(scores),
        "score": fmean(score.advantage for score in scores),
        "valid_episode_rate": fmean(score.valid for score in scores),
        "valid_candidate_rate": sum(s.valid_candidates for s in scores) / max(candidates, 1),
        "new_plan_rate": fmean(score.new_plans > 0 for score in scores),
        "speedup": geometric_mean(min(max(score.speedup, 0.1), 10) for score in scores),
        "tokens": fmean(sum(len(turn.completion) for turn in r.turns) for r in rollouts),
    }


def evaluate(player: Player) -> dict[str, float]:
    """One greedy episode a statement. Alone in its group, its advantage is its own reward."""
    return summarise(player.play(list(player.environment.statements), rollouts=1, temperature=0))
