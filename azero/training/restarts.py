"""Positions from earlier games at which new games start (Go-Exploit, Trudeau and Bowling 2023)."""

from collections.abc import Sequence

import numpy as np

from azero.game.base import Floats, Game, Mask
from azero.game.positions import History, Positions

_LEAST_WEIGHT = 1e-6


def draw_undecided(values: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """Draw positions by their movers' values. A game that is decided already teaches little."""
    weights = (1 - values.astype(np.float64) ** 2) ** 2 + _LEAST_WEIGHT
    return list(rng.choice(len(values), count, p=weights / weights.sum()).tolist())


def still_playable(game: Game, histories: Sequence[History]) -> list[History]:
    """Drop those that the rules no longer allow, since a user may edit them and then resume."""
    rows, positions = np.arange(len(histories)), Positions.initial(game, len(histories))
    lengths, playable = np.fromiter(map(len, histories), int), list[int]()
    for depth in range(lengths.max(initial=-1) + 1):
        has_ended = lengths[rows] == depth
        playable += rows[has_ended & (positions.status.to_play >= 0)].tolist()
        rows, positions = rows[~has_ended], positions[~has_ended]
        actions = np.array([histories[row][depth] for row in rows.tolist()], np.int64)
        is_allowed = _allowed(positions, actions.tolist())
        rows, positions = rows[is_allowed], positions[is_allowed]
        if not len(rows):
            break
        positions = positions.after(actions[is_allowed], positions.rolling)
    return [histories[row] for row in sorted(playable)]


def _allowed(positions: Positions, actions: list[int]) -> Mask:
    choices = list(positions.status.legal)
    if (rolling := np.flatnonzero(positions.rolling)).size:
        for row, chances in zip(rolling, positions[rolling].chances(), strict=True):
            choices[row] = chances > 0
    pairs = zip(choices, actions, strict=True)
    return np.array([action < len(own) and own[action] for own, action in pairs], np.bool_)
