"""How much of a run's time or iterations is spent, and how much rating may take."""

import math
import time

from azero.training.defaults import core_minutes
from azero.training.run import Run

_TIME_MARGIN = 0.85  # leaves room for the round that is about to start
_POINTS = 5  # of the rating curve, in a run that is long enough
_LONG_ENOUGH = 1.0  # minutes
# Shares of a budget in minutes. The first two stay under a tenth, since a stop takes a moment.
_MOST_RATING, _MOST_OVERRUN = 0.09, 0.07
_BEFORE_THE_END = 0.6  # of the time for rating; the final model gets the rest


class Budget:
    """Its clock starts when it is made. Given iterations, the clock decides only a cut-off."""

    def __init__(self, run: Run, reserved_seconds: float = 0.0) -> None:
        self._run, self._origin = run, time.perf_counter() - run.seconds
        self._seconds = (run.config.minutes or math.inf) * 60 - reserved_seconds
        self._is_given_up = False

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._origin

    @property
    def progress(self) -> float:
        iterations = self._run.config.iterations
        return self._run.iteration / iterations if iterations else self.elapsed / self._seconds

    def rating_share(self) -> float:
        """Return the share of the run so far that rating may take.

        It starts high, while the rating moves fast. Against the clock, it is 0 once it is used up.
        """
        run, config = self._run, self._run.config
        if config.iterations:
            return config.rating.share / math.sqrt((run.iteration + 1) / config.iterations)
        share = config.rating.share / math.sqrt(self.progress)
        return share if run.metrics.rating_seconds <= _TIME_MARGIN * share * self.elapsed else 0.0

    def rating_seconds(self, is_final: bool) -> float:
        """Return the most that the next round of rating may take."""
        config, spent = self._run.config, self._run.metrics.rating_seconds
        if not config.minutes:
            return math.inf
        in_all = 60 * config.minutes * max(_MOST_RATING, config.rating.share)
        if is_final:
            return min(in_all - spent, self.seconds_left)
        return _BEFORE_THE_END * in_all * math.sqrt(min(1, self.progress)) - spent

    @property
    def seconds_left(self) -> float:
        """Until the command has to be over, with its last matches."""
        return 60 * (self._run.config.minutes or math.inf) * (1 + _MOST_OVERRUN) - self.elapsed

    def points_due(self) -> int:
        """Return how many ratings there should be by now. The last is the final model's."""
        config = self._run.config
        if (
            not config.rating.share
            or core_minutes(config.minutes, config.iterations, 1) < _LONG_ENOUGH
        ):
            return 0
        return min(_POINTS - 1, int((_POINTS + 1) * self.progress))

    def give_up(self) -> None:
        """End the run as if the budget were spent. A resumed run has the rest of it."""
        self._is_given_up = True

    def is_spent(self) -> bool:
        return self._is_given_up or self.elapsed >= self._seconds or self.progress >= 1
