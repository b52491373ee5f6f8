"""Positions from earlier games at which new games start (Go-Exploit, Trudeau and Bowling 2023)."""

from collections.abc import Sequence

import numpy as np

from azero.game.base import Game
from azero.game.batch import History, is_set_up, legal_replays
from azero.game.spec import Floats

_FORESEEN = 0.02  # the weight of a foreseen draw, which still comes before a decided game
_LEAST_WEIGHT = 1e-6


def draw_undecided(
    values: Floats, results: Floats, count: int, rng: np.random.Generator
) -> list[int]:
    """Draw positions by their movers' values and results.

    A game that is decided already teaches little, and so does a draw that was foreseen.
    """
    doubt = 1 - values.astype(np.float64) ** 2
    weights = doubt * ((results - values) ** 2 + _FORESEEN * doubt) + _LEAST_WEIGHT
    return list(rng.choice(len(values), count, p=weights / weights.sum()).tolist())


def still_playable(game: Game, histories: Sequence[History]) -> list[History]:
    """Drop those that the rules no longer allow, after an edit that no fingerprint has shown."""
    states = len(game.starts.states) if game.starts else 0
    histories = [own for own in histories if not is_set_up(own) or -own[0] <= states]
    playable = [row for row, end in legal_replays(game, histories) if end.status.to_play[0] >= 0]
    return [histories[row] for row in sorted(playable)]
