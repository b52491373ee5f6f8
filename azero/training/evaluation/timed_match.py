"""A match that has to end in time, and plays fewer games if it must."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from azero.arena.match import Match
from azero.errors import Stopped
from azero.parallel.workers import ShouldStop

# Plays that many games, after those that have been played.
PlayGames = Callable[[int, int, ShouldStop], Match]

_SAFE_SHARE = 0.7  # of the time that is left, for which games are planned


@dataclass
class MatchTimer:
    """Plays in parts that it expects to finish, since part of a batch would favour short games."""

    games_an_opening: int
    seconds_an_opening: float | None = None  # as last measured
    must_try: bool = False  # one opening, even if it is not expected to finish

    @property
    def is_measured(self) -> bool:
        return self.seconds_an_opening is not None

    def fits(self, seconds: float) -> bool:
        return self._fitting(seconds) > 0 or (self.must_try and seconds > 0)

    def play(self, play: PlayGames, games: int, seconds: float, stop: ShouldStop) -> Match | None:
        """Return None if not even one opening was played in time."""
        if seconds == math.inf:
            return play(games, 0, stop)
        deadline = time.perf_counter() + seconds
        match: Match | None = None
        done = 0
        wanted = math.ceil(games / self.games_an_opening)
        while done < wanted:
            started = time.perf_counter()
            openings = min(wanted - done, self._fitting(deadline - started))
            if not (openings or (not done and self.fits(seconds))):
                break
            openings = max(1, openings)
            try:
                part = play(
                    openings * self.games_an_opening,
                    done * self.games_an_opening,
                    lambda: stop() or time.perf_counter() > deadline,
                )
            except Stopped:
                self.seconds_an_opening = 2 * (time.perf_counter() - started) / openings
                break
            self.seconds_an_opening = (time.perf_counter() - started) / openings
            match = match.then(part) if match else part
            done += openings
        return match

    def _fitting(self, seconds: float) -> int:
        if seconds <= 0:
            return 0
        if self.seconds_an_opening is None:
            return 1
        return int(_SAFE_SHARE * seconds / max(self.seconds_an_opening, 1e-9))
