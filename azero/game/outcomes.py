"""What the results of random games show: who plays together, and what a cut-off game may pay."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

# Plays the random games of these numbers. It gives [game, seat], without those that are cut off.
RandomResults = Callable[[range], NDArray[np.float32]]

_BATCHES = range(4), range(4, 16), range(16, 64), range(64, 128)
_GAMES_FOR_THE_LIMIT = range(16)


def find_teams(random_results: RandomResults, players: int, is_win_or_lose: bool) -> list[int]:
    """Number each seat's team. Seats are one team if their results vary, and always together."""
    alone = list(range(players))
    results = np.zeros((0, players), np.float32)
    for games in _BATCHES:
        results = np.concatenate([results, random_results(games)])
        if len({column.tobytes() for column in results.T}) == players:
            return alone
    if not len(results):
        return alone
    if is_win_or_lose and results.any() and np.ptp(results) == 0:  # all lose together, say
        return [0] * players
    keys = [own.tobytes() if np.ptp(own) else seat for seat, own in enumerate(results.T)]
    return [list(dict.fromkeys(keys)).index(key) for key in keys]


def limit_is_a_draw(random_results: RandomResults, is_centred: bool) -> bool:
    """Whether the middle of the range lies between what rivals get, so that it is no windfall.

    Where no random game ends by the rules, a range around 0 is taken for one of wins and losses.
    """
    results = random_results(_GAMES_FOR_THE_LIMIT)
    if not len(results):
        return is_centred
    return bool(np.all((results.min(axis=1) <= 0) & (results.max(axis=1) >= 0)))
