"""What the results of random games show: who plays together, and what a cut-off game may pay."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from azero.game.spec import BEST_RESULT, WORST_RESULT, Floats, GameSpec

_GAMES_FOR_TEAMS = range(4), range(4, 16), range(16, 64), range(64, 128)
_GAMES_FOR_THE_LIMIT = range(16)


class Results:
    def __init__(self, spec: GameSpec, play: Callable[[range], Floats]) -> None:
        """`play` gives the [game, seat] results of the random games with these numbers."""
        self._spec = spec
        self._play = play

    @cached_property
    def teams(self) -> list[int]:
        """The team of each seat, from 0. The results of a team vary, and always together."""
        spec = self._spec
        alone = list(range(spec.players))
        if spec.players == 1 or (spec.players == 2 and spec.zero_sum):
            return alone
        results = np.zeros((0, spec.players), np.float32)
        for games in _GAMES_FOR_TEAMS:
            results = np.concatenate([results, self._decided(games)])
            if len({column.tobytes() for column in results.T}) == spec.players:
                return alone
        if not len(results):
            return alone
        is_win_or_lose = spec.result_range == (WORST_RESULT, BEST_RESULT)
        if is_win_or_lose and results.any() and np.ptp(results) == 0:  # all lose together, say
            return [0] * spec.players
        keys = [own.tobytes() if np.ptp(own) else seat for seat, own in enumerate(results.T)]
        return [list(dict.fromkeys(keys)).index(key) for key in keys]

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
        results = self._decided(_GAMES_FOR_THE_LIMIT)
        if not len(results):  # a range around 0 is most likely one of wins and losses
            return sum(spec.result_range) == 0
        return bool(np.all((results.min(axis=1) <= 0) & (results.max(axis=1) >= 0)))

    def _decided(self, games: range) -> Floats:
        results = self._play(games)
        return np.asarray(results[~np.isnan(results[:, 0])] + 0.0)  # which has no negative zero
