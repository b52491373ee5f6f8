"""Counts of move sequences: a fingerprint of the rules, to compare with other programs."""

import numpy as np

from azero.game.base import Game, Integers
from azero.game.positions import Positions

_BATCH = 1024


def perft(game: Game, depth: int) -> list[int]:
    """Count the move sequences of each length from 1 to `depth`. An outcome counts as a move."""
    counts = [0] * depth
    pending = [Positions.initial(game, 1)] if depth else []
    while pending:  # depth first, in batches, so that memory stays small
        positions = pending.pop()
        length, (rows, actions) = len(positions.histories[0]), _branches(positions)
        counts[length] += len(rows)
        if length + 1 < depth:
            for first in range(0, len(rows), _BATCH):
                parents, own = rows[first : first + _BATCH], actions[first : first + _BATCH]
                pending.append(positions[parents].after(own, positions.rolling[parents]))
    return counts


def _branches(positions: Positions) -> tuple[Integers, Integers]:
    rows, moves = np.nonzero(positions.status.legal)
    rolling = np.flatnonzero(positions.rolling)
    if not len(rolling):
        return rows, moves
    places, outcomes = np.nonzero(positions[rolling].chances())
    return np.r_[rows, rolling[places]], np.r_[moves, outcomes]
