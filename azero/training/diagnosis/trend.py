"""Failures that show in the rating curve."""

import numpy as np

from azero.training.diagnosis.failures import Problems
from azero.training.evaluation.curve import Curve

_FEWEST_POINTS, _RECENT = 5, 4  # of the curve


def rating_trend(curve: Curve | None) -> Problems:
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


def is_at_ceiling(curve: Curve) -> bool:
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
