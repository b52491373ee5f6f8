"""Each move of a game beside the one that search prefers, and what the difference cost."""

from collections.abc import Sequence
from operator import ne
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from azero.game.batch import History, PositionBatch, move_names
from azero.game.hidden import require_open
from azero.mcts.result import SearchResult
from azero.players.base import MoveRequest
from azero.players.search import SearchPlayer
from azero.players.whole_moves import whole_moves

_ROLLS = 256  # samples of the chance that follows a move


class Played(NamedTuple):
    position: PositionBatch  # a batch of one
    actions: History  # of a move, or of an outcome of chance; none for a move that the rules lack


class Step(NamedTuple):
    number: int  # in the list of moves, from 1
    seat: int
    move: str
    best: str
    value: float  # before the move, for its player
    loss: float  # the value after the best move, less that after this one


def review_game(player: SearchPlayer, record: Sequence[Played]) -> list[Step]:
    require_open(
        player.game,
        "A review would judge a move by what its player could not know. Use --moves to see the "
        "policy in one position.",
    )
    rows = [row for row, own in enumerate(record) if own.actions and not own.position.rolling[0]]
    if not rows:
        return []
    before = PositionBatch.join([record[row].position for row in rows])
    moves = [record[row].actions for row in rows]
    seats = before.status.to_play
    search = player.new_search()
    results = list[SearchResult]()

    def choose(request: MoveRequest) -> list[int]:
        results.append(search(request.positions, request.seeds))
        return list(results[-1].actions.tolist())

    preferred = cast(list[History], whole_moves(choose, MoveRequest(before, *np.array([rows] * 2))))
    values = player.in_units(results[0].values)[np.arange(len(rows)), seats]
    losses = np.zeros(len(rows))
    if len(differ := np.flatnonzero(list(map(ne, moves, preferred)))):
        best, own = (
            _value_after(player, before[differ], [each[row] for row in differ])
            for each in (preferred, moves)
        )
        losses[differ] = np.maximum(0, best - own)
    names = (list(map(_name, before.each(), each)) for each in (moves, preferred))
    columns = [row + 1 for row in rows], seats.tolist(), *names, values.tolist(), losses.tolist()
    return list(map(Step, *columns))


def _name(position: PositionBatch, move: History) -> str:
    return move_names(position.game, move, position.states)[0]


def _value_after(
    player: SearchPlayer, before: PositionBatch, moves: list[History]
) -> NDArray[np.float64]:
    """Each move gets a whole search, since the one before it may hardly have tried a poor move."""
    after = before.then(moves)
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
