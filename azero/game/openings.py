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


def random_openings(
    game: Game, plies: Integers, seeds: Seeds, numbers: Integers | None = None
) -> PositionBatch:
    """Return positions after that many random moves each, and after any chance that follows.

    An opening stops short of a move that would end its game. Only chance at the start can end it.
    With `numbers`, the openings go on from any of the game's `starts`.
    """
    luck = derive_all(seeds, -1)
    if numbers is None:
        positions = PositionBatch.initial(game, len(seeds)).settled(luck)
    else:
        positions = PositionBatch.at_starts(game, numbers).settled(luck)
    ends = positions.moves_made + plies
    rows = np.arange(len(positions))
    goes_on = positions.live & (plies > 0)
    ended = [(rows[~goes_on], positions[~goes_on])]
    while len(rows := rows[goes_on]):
        before = positions[goes_on]
        actions = pick_all(before.status.legal, derive_all(seeds[rows], before.plies))
        positions = before.after(actions).finished_at_random(seeds[rows]).settled(luck[rows])
        live = positions.live
        goes_on = live & (positions.moves_made < ends[rows])
        for part, has_ended in (before, ~live), (positions, live & ~goes_on):
            if has_ended.any():
                ended.append((rows[has_ended], part[has_ended]))
    order = np.argsort(np.concatenate([own_rows for own_rows, _ in ended]))
    return PositionBatch.join([part for _, part in ended])[order]
