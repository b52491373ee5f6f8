"""Scales that make a game's units irrelevant: of its results, and of its observations.

Search's constants and the network's learning rate suit numbers of about 1. Random games show
whether a game's are far from that.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import inlined, kernel
from azero.game.base import Game
from azero.game.spec import Floats
from azero.game.survey import THOROUGH, Survey, survey

_NARROW = 0.25  # half the range of the results, below which they are magnified
_LINEAR = 0.8  # beyond it, magnified results bend, so that they stay in order and within 1
# A plane whose magnitudes lie between these stays as it is.
_LARGEST = 10
_SMALLEST = 0.05


class ResultScale(NamedTuple):
    """Maps results to the values of search and the network. -1 and 1 stay as they are."""

    centre: float = 0.0
    factor: float = 1.0

    def to_values(self, results: Floats) -> Floats:
        if self == (0, 1):
            return results
        values = np.array(results, np.float32)
        _to_values(float(self.centre), float(self.factor), values.reshape(-1))
        return values

    def to_results(self, values: Floats) -> Floats:
        if self == (0, 1):
            return values
        size = np.abs(values.astype(np.float64))
        unbent = 2 * _LINEAR - 1 + (1 - _LINEAR) ** 2 / np.maximum(1 - size, 1e-30)
        wide = np.sign(values) * np.where(size > _LINEAR, unbent, size)
        return np.asarray((self.centre + wide / self.factor).clip(-1, 1), np.float32)


@inlined
def to_value(centre: float, factor: float, result: float) -> float:
    """`ResultScale.to_values`, for one result."""
    if abs(result) == 1 or (centre == 0 and factor == 1):
        return result
    wide = (result - centre) * factor
    excess = (abs(wide) - _LINEAR) / (1 - _LINEAR)
    if excess > 0:
        return math.copysign(min(1 - (1 - _LINEAR) / (1 + excess), 1 - 1e-6), wide)
    return wide


@kernel
def _to_values(centre: float, factor: float, results: Floats) -> None:
    for i in range(len(results)):
        results[i] = to_value(centre, factor, results[i])


def fit_result_scale(game: Game) -> ResultScale:
    """Magnify results that all lie close together, as those of a game for small stakes do."""
    if np.ptp(_results(game, survey(game))) >= 2 * _NARROW:
        return ResultScale()
    results = _results(game, survey(game, THOROUGH))
    if game.spec.players == 2 and game.spec.zero_sum:
        results = np.unique([results, -results])
    if not 0 < (half := float(np.ptp(results)) / 2) < _NARROW:
        return ResultScale()
    # A player that learns scores more than random ones do, unless it can only win, draw or lose.
    reach = _LINEAR if len(results) <= 3 else 0.5
    return ResultScale(float(results[0] + half), reach / half)


def _results(game: Game, found: Survey) -> NDArray[np.float64]:
    """The worst result stays as it is on any scale, so a cut-off counts only if it is a draw."""
    has_draws = len(found.results) < found.games and not game.results.at_limit
    results = np.append(found.results, [0.0] if has_draws or not len(found.results) else [])
    return np.unique(results).astype(np.float64)


def fit_input_scale(game: Game) -> tuple[Floats, Floats] | None:
    """Return an offset and a unit for each plane, or None if all planes are of a usual size."""
    for found in (survey(game, *games) for games in [(), (THOROUGH,)]):
        size = np.maximum(np.abs(found.lowest), np.abs(found.highest))
        is_odd = np.isfinite(size) & ((size > _LARGEST) | ((size > 0) & (size < _SMALLEST)))
        if not is_odd.any():
            return None
    unit = np.where(found.highest > found.lowest, found.highest - found.lowest, size)
    return np.where(is_odd, found.lowest, 0), np.where(is_odd, unit, 1)
