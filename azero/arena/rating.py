"""The Elo difference that a match shows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_Z = 1.96


class Rating(NamedTuple):
    elo: float
    low: float  # the ends of a 95% interval
    high: float


def rate(opening_scores: NDArray[np.float64]) -> Rating:
    """The games of an opening count as one sample, since they are not independent.

    Half an opening won and half an opening lost are added, which keeps a clean sweep finite.
    """
    scores = np.r_[opening_scores, 0, 1]
    weights = np.r_[np.ones(len(opening_scores)), 0.5, 0.5]
    mean = float(np.average(scores, weights=weights))
    error = math.sqrt(np.average((scores - mean) ** 2, weights=weights) / weights.sum())
    per_logit = 400 / math.log(10)
    elo, margin = (
        per_logit * math.log(mean / (1 - mean)),
        per_logit * _Z * error / (mean * (1 - mean)),
    )
    return Rating(elo, elo - margin, elo + margin)
