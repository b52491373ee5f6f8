"""Failures that show in the rating curve."""

import math

import numpy as np

from azero.training.diagnosis.failures import Problems
from azero.training.evaluation.curve import Curve
from azero.training.evaluation.metrics import Metrics
from azero.training.settings.config import Config

_FEWEST_POINTS = 5  # of the curve
_RECENT = 4
_COLLAPSED = 0.15  # of the entropy of a flat policy
_HIGH_VALUE_SCALE = 5  # ten times the default


def rating_trend(curve: Curve | None) -> Problems:
    if not curve or (count := len(curve.points)) < _FEWEST_POINTS:
        return
    lead = curve.ratings.lead
    half = count // 2
    # Pairs of points, and a wider margin, since the peak is picked from many noisy ones.
    changes = [lead([count - 2, count - 1], [i, i + 1]) for i in range(count - 3)]
    late = range(count - count // 3 - 1, count)
    overall = lead(late, [0, 1])
    lately = lead(late, [half - 2, half - 1])
    is_routed = _is_routed(curve)
    if falls := [-c.elo for c in changes if is_routed or c.elo + 1.5 * (c.high - c.elo) < 0]:
        yield (
            "fallen",
            f"The rating has fallen by {max(falls):.0f} Elo from its peak: lower "
            "`training.learning_rate`, or set `rating.gate`.",
        )
    elif is_at_ceiling(curve):
        return
    elif overall.elo < 50 and overall.high < 200 and lead(late, [count]).low < 100:
        yield (
            "stalled",
            f"The rating has hardly moved since the start ({overall.elo:+z.0f} Elo): change "
            "`training.learning_rate`, or raise `search.sims`.",
        )
    elif lately.high < 30:
        yield (
            "stalled",
            f"The rating has stalled in the second half of the run ({lately.elo:+z.0f} Elo): raise "
            "`network.channels` or `search.sims`.",
        )


def collapse(config: Config, recent: Metrics, curve: Curve | None) -> Problems:
    """A perfect policy may be as sharp, so it takes weak play, or a search that cannot explore."""
    search = config.search
    has_choice = recent["uniform_policy_loss"] > math.log(2)  # search tries two moves anyway
    if recent["policy_entropy"] >= _COLLAPSED or not has_choice:
        return
    is_puct = search.kind == "puct"
    is_narrow = search.noise == 0 if is_puct else search.value_scale >= _HIGH_VALUE_SCALE
    is_weak = curve and is_below_the_anchor(curve)
    if is_weak or ((is_narrow or search.sims < 2) and not (curve and is_at_ceiling(curve))):
        cure = "raise `search.noise` or `search.sims`" if is_puct else "lower `search.value_scale`"
        yield (
            "collapsed policy",
            f"The policy has collapsed to {recent['policy_entropy']:.0%} of its possible entropy, "
            f"so search hardly tries other moves: {cure}.",
        )


def is_below_the_anchor(curve: Curve) -> bool:
    """A model that loses every game gets so wide an interval that the rating would not show it."""
    matches = [match for point in curve.points[-2:] for match in point["matches"]]
    own = [match for match in matches if match["opponent"] == curve.anchor]
    return curve.rating(-1).high < 0 or _are_lost(own)


def is_at_ceiling(curve: Curve) -> bool:
    """A perfect player never has the worse of an opening that is played from every seat."""
    matches = [match for point in curve.points[-_RECENT:] for match in point["matches"]]
    openings = np.concatenate([np.mean(match["scores"], axis=1) for match in matches])
    return bool(np.mean(openings < 0.5) < 0.05)


def _is_routed(curve: Curve) -> bool:
    """Models that lose every game get so wide an interval that their fall would not show."""
    earlier = {point["iteration"] for point in curve.points[:-2]}
    matches = [m for point in curve.points[-2:] for m in point["matches"]]
    return _are_lost([match for match in matches if match["opponent"] in earlier])


def _are_lost(matches: list[Metrics]) -> bool:
    """Whether the score is three standard errors below a half."""
    openings = [np.mean(scores) for match in matches for scores in match["scores"]]
    return bool(openings and np.mean(openings) < 0.5 - 3 * 0.5 / np.sqrt(len(openings)))
