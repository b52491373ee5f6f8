"""Known failures of a run, each in a sentence that names the setting to change."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from azero.training.config import Config
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.evaluation.curve import Curve, fit_curve
from azero.training.evaluation.metrics import Metrics

_FEWEST_ITERATIONS = _FEWEST_POINTS = 5
_RECENT = 4  # iterations, or points of the curve, that are taken together
_NEARLY_ALL = 0.95
_LARGEST_USUAL_INPUT = 1000

_Problems = Iterator[tuple[str, str]]


class Diagnosis(NamedTuple):
    summary: str
    problems: dict[str, str]  # by kind


def diagnose(config: Config, metrics: Sequence[Metrics]) -> Diagnosis:
    played = [line for line in metrics if line["games"]]
    if len(played) < _FEWEST_ITERATIONS:
        return Diagnosis(f"A diagnosis needs {_FEWEST_ITERATIONS} iterations of self-play.", {})
    recent = {
        name: float(np.mean([line[name] for line in played[-_RECENT:]]))
        for name in played[-1]
        if all(isinstance(line.get(name), int | float) for line in played[-_RECENT:])
    }
    curve = fit_curve(metrics)
    problems = dict([*_overfitting(recent), *_trend(curve)])
    if problems.keys() <= {"stalled"} and _is_mastered(recent, curve):
        return Diagnosis(
            "Healthy: the game looks mastered. The network foresees the results, so draws, "
            "repeated positions and a flat rating are as they should be.",
            {},
        )
    problems |= _sameness(config, recent)
    summary = "This run needs attention." if problems else "Healthy: no known failure shows."
    return Diagnosis(summary, problems)


def cause_of_divergence(config: Config, replay: ReplayBuffer) -> str:
    largest = np.max([0, *(np.abs(part.boards).max() for part in replay.parts.values())])
    if largest <= _LARGEST_USUAL_INPUT:
        return (
            f"Probably training.learning_rate ({config.training.learning_rate:g}) is too high, "
            "or the game has a rare observation that is huge or not finite."
        )
    return f"The game's observations reach {largest:g}. Scale them to between -1 and 1."


def _is_mastered(recent: Metrics, curve: Curve | None) -> bool:
    """Predicting results proves nothing if the games are cut short, or are all the same one."""
    is_solved_draw = recent["draw_rate"] > _NEARLY_ALL and curve and _is_at_ceiling(curve)
    return bool(
        recent["fresh_value_loss"] < 0.03
        and recent["move_limit_rate"] < 0.1
        and recent["distinct_games"] * recent["games"] > 10
        and (recent["distinct_positions"] < 0.5 or is_solved_draw)
    )


def _is_at_ceiling(curve: Curve) -> bool:
    """A perfect player never has the worse of an opening that is played from every seat."""
    matches = [match for point in curve.points[-_RECENT:] for match in point["matches"]]
    openings = np.concatenate([np.mean(match["scores"], axis=1) for match in matches])
    return bool(np.mean(openings < 0.5) < 0.05)


def _is_routed(curve: Curve) -> bool:
    """Models that lose every game get so wide an interval that their fall would not show."""
    earlier = {point["iteration"] for point in curve.points[:-2]}
    matches = [m for point in curve.points[-2:] for m in point["matches"]]
    openings = [np.mean(s) for m in matches if m["opponent"] in earlier for s in m["scores"]]
    return bool(openings and np.mean(openings) < 0.5 - 3 * 0.5 / np.sqrt(len(openings)))


def _sameness(config: Config, recent: Metrics) -> _Problems:
    is_puct = config.search.kind == "puct"
    if recent["distinct_games"] < 0.5:
        also = ", `search.noise` or `search.sampled_moves`" if is_puct else ""
        yield (
            "repeated games",
            f"Only {recent['distinct_games']:.0%} of the self-play games differ, so there is "
            f"little to learn from: raise `selfplay.opening`{also}.",
        )
    if recent["policy_entropy"] < 0.15:
        cure = "raise `search.noise` or `search.sims`" if is_puct else "lower `search.value_scale`"
        yield (
            "collapsed policy",
            f"The policy has collapsed to {recent['policy_entropy']:.0%} of its possible entropy, "
            f"so search hardly tries other moves: {cure}.",
        )
    if recent["draw_rate"] > _NEARLY_ALL:
        at_limit = recent["move_limit_rate"] > 0.5
        yield (
            "draws",
            f"{recent['draw_rate']:.0%} of the games are drawn, so the value has little to learn "
            f"from: raise {'`max_moves` in the rules, or ' if at_limit else ''}`selfplay.opening`.",
        )


def _overfitting(recent: Metrics) -> _Problems:
    fresh, trained = recent["fresh_loss"], recent["trained_loss"]
    if fresh > 1.2 * trained + 0.1:
        yield (
            "overfitting",
            f"The loss is {fresh:.2f} on fresh examples and {trained:.2f} on trained ones, so the "
            "network is learning them by heart: lower `training.reuse`, or raise `selfplay.games`.",
        )


def _trend(curve: Curve | None) -> _Problems:
    if not curve or (count := len(curve.points)) < _FEWEST_POINTS:
        return
    lead, half = curve.ratings.lead, count // 2
    # Pairs of points, and a wider margin, since the peak is picked from many noisy ones.
    changes = [lead([count - 2, count - 1], [i, i + 1]) for i in range(count - 3)]
    late = range(count - count // 3 - 1, count)
    overall, lately = lead(late, [0, 1]), lead(late, [half - 2, half - 1])
    is_routed = _is_routed(curve)
    if falls := [-c.elo for c in changes if is_routed or c.elo + 1.5 * (c.high - c.elo) < 0]:
        yield (
            "fallen",
            f"The rating has fallen by {max(falls):.0f} Elo from its peak: lower "
            "`training.learning_rate`, or set `rating.gate`.",
        )
    elif _is_at_ceiling(curve):
        return
    elif overall.elo < 50 and overall.high < 200 and lead(late, [count]).low < 100:
        yield (
            "stalled",
            f"The rating has hardly moved since the start ({overall.elo:+.0f} Elo): change "
            "`training.learning_rate`, or raise `search.sims`.",
        )
    elif lately.high < 30:
        yield (
            "stalled",
            f"The rating has stalled in the second half of the run ({lately.elo:+.0f} Elo): raise "
            "`network.channels` or `search.sims`.",
        )
