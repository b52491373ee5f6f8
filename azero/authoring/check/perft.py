"""Counts of move sequences: a fingerprint of the rules, to compare with other programs."""

import numpy as np

from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.spec import Integers

_BATCH = 1024


def perft(game: Game, depth: int) -> list[int]:
    """Count the move sequences of each length from 1 to `depth`. An outcome counts as a move."""
    counts = np.zeros(depth, np.int64)
    pending = [PositionBatch.initial(game, 1)] if depth else []
    while pending:  # depth first, in batches, so that memory stays small
        positions = pending.pop()
        rolls = np.fromiter(map(len, positions.histories), np.int64) - positions.plies
        rows, actions = _branches(positions)
        lengths = (positions.moves_made + rolls)[rows]
        is_whole = positions.rolling[rows]
        forks = game.decoder.forks(positions.states, positions.status.legal)
        is_whole[~is_whole] = ~forks[rows[~is_whole], actions[~is_whole]]
        counts += np.bincount(lengths[is_whole], minlength=depth)
        rows, actions = (each[lengths + is_whole < depth] for each in (rows, actions))
        for first in range(0, len(rows), _BATCH):
            parents = rows[first : first + _BATCH]
            own = actions[first : first + _BATCH]
            pending.append(positions[parents].after(own, positions.rolling[parents]))
    return list(counts.tolist())


def _branches(positions: PositionBatch) -> tuple[Integers, Integers]:
    rows, moves = np.nonzero(positions.status.legal)
    rolling = np.flatnonzero(positions.rolling)
    if not len(rolling):
        return rows, moves
    places, outcomes = np.nonzero(positions[rolling].chances())
    return np.r_[rows, rolling[places]], np.r_[moves, outcomes]
