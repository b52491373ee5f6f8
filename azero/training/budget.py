"""How much of a run's time or iterations is spent, and how much rating may take."""

import math
import time

from azero.training.settings.config import Config
from azero.training.settings.defaults import MINUTES_AN_ITERATION
from azero.training.state import State

# Shares of a budget in minutes. The last two stay under a tenth, since a stop takes a moment.
_CLOSING_SHARE = 0.03
_MOST_RATING = 0.09
_MOST_OVERRUN = 0.07

_MOST_CLOSING_SECONDS = 10.0
_BEFORE_THE_END = 0.6  # of the time for rating; the final model gets the rest
_TIME_MARGIN = 0.85  # leaves room for the round that is about to start
_POINTS = 5  # of the rating curve, in a run that is long enough
_LONG_ENOUGH = 1.0  # minutes


def closing_seconds(config: Config) -> float:
    """Return the part of the budget that is kept for the final model's matches."""
    return min(_MOST_CLOSING_SECONDS, _CLOSING_SHARE * 60 * (config.minutes or 0))


def share_spent(config: Config, iteration: int, seconds: float) -> float:
    """Return the share of the minutes or of the iterations, whichever is larger."""
    by_clock = seconds / (60 * config.minutes - closing_seconds(config)) if config.minutes else 0
    return max(by_clock, iteration / (config.iterations or math.inf))


def seconds_left(config: Config, seconds: float) -> float:
    """Return the time until the run has to be over, with its last matches."""
    return 60 * (config.minutes or math.inf) * (1 + _MOST_OVERRUN) - seconds


class Budget:
    """Its clock starts when it is made. Given iterations, the clock decides only a cut-off."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._config = state.networks.config
        self._origin = time.perf_counter() - state.seconds

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._origin

    @property
    def progress(self) -> float:
        seconds = 0 if self._config.iterations else self.elapsed
        return share_spent(self._config, self._state.iteration, seconds)

    def is_spent(self) -> bool:
        return share_spent(self._config, self._state.iteration, self.elapsed) >= 1

    def rating_share(self, spent: float) -> float:
        """Return the share of the run so far that rating may take, after `spent` seconds of it.

        It starts high, while the rating moves fast. Against the clock, it is 0 once it is used up.
        """
        config = self._config
        if config.iterations:
            return config.rating.share / math.sqrt((self._state.iteration + 1) / config.iterations)
        share = config.rating.share / math.sqrt(self.progress)
        return share if spent <= _TIME_MARGIN * share * self.elapsed else 0.0

    def rating_seconds(self, spent: float, is_final: bool) -> float:
        """Return the most that the next round of rating may take."""
        config = self._config
        if not config.minutes:
            return math.inf
        in_all = 60 * config.minutes * max(_MOST_RATING, config.rating.share)
        if is_final:
            return min(in_all - spent, seconds_left(config, self.elapsed))
        return _BEFORE_THE_END * in_all * math.sqrt(min(1, self.progress)) - spent

    def points_due(self) -> int:
        """Return how many ratings there should be by now. The last is the final model's."""
        config = self._config
        minutes = config.iterations * MINUTES_AN_ITERATION if config.iterations else config.minutes
        if not config.rating.share or (minutes or 0) < _LONG_ENOUGH:
            return 0
        return min(_POINTS - 1, int((_POINTS + 1) * self.progress))
