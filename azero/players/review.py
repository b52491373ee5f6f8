"""Each move of a game beside the one that search prefers, and what the difference cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.game.base import Integers
from azero.game.positions import History, Positions
from azero.players.search import SearchPlayer

_ROLLS = 256  # samples of the chance that follows a move


class Played(NamedTuple):
    position: Positions  # a batch of one
    action: int  # a move, or an outcome of chance


class Step(NamedTuple):
    number: int  # in the list of moves, from 1
    seat: int
    move: str
    best: str
    value: float  # before the move, for its player
    loss: float  # the value after the best move, less that after this one


def review_game(player: SearchPlayer, record: Sequence[Played]) -> list[Step]:
    rows = [row for row, (position, _) in enumerate(record) if not position.rolling[0]]
    if not rows:
        return []
    before = Positions.join([record[row].position for row in rows])
    moves, seats = np.array([record[row].action for row in rows]), before.status.to_play
    found = player.new_search()(before, np.array(rows))
    values, losses = player.in_units(found.values)[np.arange(len(rows)), seats], np.zeros(len(rows))
    if (differs := found.actions != moves).any():
        best, own = (
            _value_after(player, before[differs], m[differs]) for m in (found.actions, moves)
        )
        losses[differs] = np.maximum(0, best - own)
    names = (map(player.game.move_name, each.tolist()) for each in (moves, found.actions))
    columns = [row + 1 for row in rows], seats.tolist(), *names, values.tolist(), losses.tolist()
    return list(map(Step, *columns))


def _value_after(player: SearchPlayer, before: Positions, moves: Integers) -> NDArray[np.float64]:
    """Each move gets a whole search, since the one before it may hardly have tried a poor move."""
    after = before.after(moves)
    samples = _ROLLS if after.rolling.any() else 1
    rows, seeds = np.divmod(np.arange(len(after) * samples), samples)
    after = after[rows].settled(seeds)
    first = dict[tuple[int, History], int]()  # samples that rolled the same share one search
    keys = zip(rows.tolist(), after.histories, strict=True)
    same_as = np.array([first.setdefault(key, sample) for sample, key in enumerate(keys)])
    values = player.game.spec.in_units(after.status.returns)
    if (live := after.live & (same_as == np.arange(len(rows)))).any():
        values[live] = player.in_units(player.new_search()(after[live], seeds[live]).values)
    own = values[same_as, before.status.to_play[rows]]
    return np.asarray(own.reshape(-1, samples).mean(axis=1))
