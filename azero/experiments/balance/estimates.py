"""Figures with their 95% intervals."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from azero.arena.rating import student_t

_ERROR_RATE = 0.05


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def as_text(self, form: str = ".0%") -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"

    def as_result(self) -> str:
        return "{} ({} to {})".format(*map(in_digits, self))


def share(scores: ArrayLike, comparisons: int = 1) -> Estimate:
    """Return the mean of scores from 0 to 1, with Wilson's interval. Draws make that cautious.

    With several `comparisons`, all their intervals hold together.
    """
    count = np.size(scores)
    mean = float(np.mean(np.asarray(scores, np.float64)))
    pull = NormalDist().inv_cdf(1 - _ERROR_RATE / 2 / comparisons) ** 2 / count
    centre = (mean + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return Estimate(mean, max(0.0, centre - margin), min(1.0, centre + margin))


def mean(samples: ArrayLike, lowest: float = 0, highest: float = math.inf) -> Estimate:
    """Return the mean of two or more samples, with Student's interval within those bounds."""
    values = np.asarray(samples, np.float64)
    margin = student_t(len(values) - 1) * float(values.std(ddof=1)) / math.sqrt(len(values))
    centre = float(values.mean())
    return Estimate(centre, max(lowest, centre - margin), min(highest, centre + margin))


def mean_result(results: ArrayLike, lowest: float, highest: float) -> Estimate:
    """Results that all agree still leave room for a rare other one, at either bound."""
    value, low, high = mean(results, lowest, highest)
    unseen = 1 - (_ERROR_RATE / 2) ** (1 / np.size(results))
    if np.ptp(np.asarray(results)) == 0:
        low = value + unseen * (lowest - value)
        high = value + unseen * (highest - value)
    return Estimate(value, low, high)


def in_digits(number: float) -> str:
    return f"{number:z.3g}" if abs(number) < 100 else f"{number:,.0f}"
