"""Counts of move sequences: a fingerprint of the rules, to compare with other programs."""

import numpy as np

from azero.game.base import Game
from azero.game.positions import Positions

_BATCH = 4096


def perft(game: Game, depth: int) -> list[int]:
    """The number of legal move sequences of each length from 1 to `depth`."""
    counts = [0] * depth
    pending = [Positions.initial(game, 1)] if depth else []
    while pending:  # depth first, in batches, so that memory stays small
        positions = pending.pop()
        ply = positions.plies[0]
        counts[ply] += int(np.count_nonzero(positions.status.legal))
        if ply + 1 < depth:
            rows, actions = np.nonzero(positions.status.legal)
            for first in range(0, len(rows), _BATCH):
                part = slice(first, first + _BATCH)
                pending.append(positions[rows[part]].after(actions[part]))
    return counts
