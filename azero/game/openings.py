"""Positions to start from, after seeded rolls and random moves."""

import numpy as np

from azero.core.seeds import Seeds, derive_all, pick_all
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.spec import Integers

_STARTS_TRIED = 64  # since chance can end a game before its first move


def sample_start(game: Game) -> PositionBatch:
    """Return a first position with a player to move, after seeded rolls of any chance."""
    starts = PositionBatch.initial(game, _STARTS_TRIED).settled(np.arange(_STARTS_TRIED))
    return starts[starts.live][:1]


def random_openings(game: Game, plies: Integers, seeds: Seeds) -> PositionBatch:
    """Return positions after that many random moves each, and after any chance that follows.

    An opening stops short of a move that would end its game. Only chance at the start can end it.
    """
    luck = derive_all(seeds, -1)
    positions = PositionBatch.initial(game, len(seeds)).settled(luck)
    rows = np.flatnonzero(positions.live & (plies > 0))
    while len(rows):
        before = positions[rows]
        actions = pick_all(before.status.legal, derive_all(seeds[rows], before.plies))
        after = before.after(actions).finished_at_random(seeds[rows]).settled(luck[rows])
        positions = positions.replacing(rows[after.live], after[after.live])
        rows = rows[after.live & (after.moves_made < plies[rows])]
    return positions
