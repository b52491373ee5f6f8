"""Judges a game with no rivals, whose results say more than any rating can."""

from collections.abc import Sequence
from typing import NamedTuple

from azero.training.evaluation.metrics import Metrics

_RECENT = 3  # ratings


class Settled(NamedTuple):
    result: float  # of the model, in the game's units
    best_seen: float  # in any game of the run
    is_highest: bool  # whether the rules allow no better


def has_rivals(line: Metrics) -> bool:
    return "highest_result" not in line and len(line["results_by_seat"]) > 1


def settled_result(metrics: Sequence[Metrics]) -> Settled | None:
    """Return the model's result, if the last ratings have shown no gain."""
    results = [line["rated_result"] for line in metrics if "rated_result" in line]
    if len(results) < _RECENT:
        return None
    result = results[-1]
    has_luck = "best_result" not in metrics[-1]
    is_constant = len(set(results[-_RECENT:])) == 1
    if not is_constant and (has_luck or result > max(results[: 1 - _RECENT])):
        return None
    played = [line["best_result"] for line in metrics if "best_result" in line]
    best_seen = result if has_luck else max(*results, *played)
    return Settled(result, best_seen, result >= metrics[-1]["highest_result"])
