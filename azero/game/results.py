"""What the results of random games show: who plays together, and what a cut-off game may pay."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from azero.game.spec import BEST_RESULT, WORST_RESULT, Floats, GameSpec

_GAMES_FOR_TEAMS = range(4), range(4, 16), range(16, 64), range(64, 128)
_GAMES_FOR_THE_LIMIT = range(16)
_WIN_OR_LOSE = (-1, 1), (0, 1)  # ranges of results


def number_teams(labels: Sequence[Hashable]) -> list[int]:
    """Seats with one label are a team. Teams count from 0, in the order of their first seats."""
    distinct = list(dict.fromkeys(labels))
    return [distinct.index(label) for label in labels]


class Results:
    def __init__(self, spec: GameSpec, play: Callable[[range], Floats]) -> None:
        """`play` gives the [game, seat] results of the random games with these numbers."""
        self._spec = spec
        self._play = play

    @cached_property
    def teams(self) -> list[int]:
        """The team of each seat, from 0. Unless stated, its seats' results vary together."""
        spec = self._spec
        if self._stated_teams:
            return self._stated_teams
        results = self._of_all_seats
        if not len(results):
            return list(range(spec.players))
        if self._have_all_the_same_fate():
            return [0] * spec.players
        keys = [own.tobytes() if np.ptp(own) else seat for seat, own in enumerate(results.T)]
        return number_teams(keys)

    def doubt_about_teams(self) -> str | None:
        """Say why random games leave it open who plays together, where a guess could do harm."""
        spec = self._spec
        if self._stated_teams:
            return None
        results = self._of_all_seats
        if not len(results):
            is_for_points = not spec.zero_sum and spec.result_range not in _WIN_OR_LOSE
            return "no random game ends" if is_for_points else None
        if self._have_all_the_same_fate():
            return None
        constant = {seat: own[0] for seat, own in enumerate(results.T) if not np.ptp(own)}
        for first, second in combinations(constant, 2):
            if constant[first] == constant[second] != 0:
                result = spec.in_units(constant[first])
                return f"seats {first} and {second} both get {result:g} in every random game"
        return None

    @property
    def has_rivals(self) -> bool:
        """Not in a solitaire, nor where all seats play together."""
        return max(self.teams) > 0

    @cached_property
    def at_limit(self) -> float:
        """What every seat gets at `max_moves`: a draw between rivals, and otherwise the worst."""
        return 0.0 if self._is_a_draw_no_windfall() else WORST_RESULT

    @property
    def at_limit_in_words(self) -> str:
        return "the worst result for every seat" if self.at_limit else "a draw"

    def _is_a_draw_no_windfall(self) -> bool:
        """Whether the middle of the range lies between what the seats get."""
        spec = self._spec
        if spec.players == 1 or spec.zero_sum:
            return spec.players > 1
        if spec.teams and not self.has_rivals:
            return False
        results = self._decided(_GAMES_FOR_THE_LIMIT)
        if not len(results):  # a range around 0 is most likely one of wins and losses
            return sum(spec.result_range) == 0 or spec.result_range in _WIN_OR_LOSE
        return bool(np.all((results.min(axis=1) <= 0) & (results.max(axis=1) >= 0)))

    @property
    def _stated_teams(self) -> list[int] | None:
        spec = self._spec
        if spec.players == 1 or (spec.players == 2 and spec.zero_sum):
            return list(range(spec.players))
        return spec.teams

    @cached_property
    def _of_all_seats(self) -> Floats:
        """The results of as many games as it takes to tell the seats apart."""
        results = np.zeros((0, self._spec.players), np.float32)
        for games in _GAMES_FOR_TEAMS:
            results = np.concatenate([results, self._decided(games)])
            if len({column.tobytes() for column in results.T}) == self._spec.players:
                break
        return results

    def _have_all_the_same_fate(self) -> bool:
        """Whether all seats lose each game of wins and losses together, or all win it."""
        results = self._of_all_seats
        is_win_or_lose = self._spec.result_range == (WORST_RESULT, BEST_RESULT)
        return bool(is_win_or_lose and results.any() and np.ptp(results) == 0)

    def _decided(self, games: range) -> Floats:
        results = self._play(games)
        return np.asarray(results[~np.isnan(results[:, 0])] + 0.0)  # which has no negative zero
