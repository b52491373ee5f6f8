"""Finds an observation that has forgotten what its seat saw or did on its last turn.

That does no harm if the two lines of play have since passed through states that play alike.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from azero.core.seeds import derive_all
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, place

_GAMES = 256
_POSITIONS = 8000
_CASES = 16  # which are looked into
_PLAYOUTS = 16


class _Turn(NamedTuple):
    history: History
    seat: int
    view: int  # a hash of the seat, its observation and its legal moves
    last_turn: tuple[int, int] | None  # its view and its move then
    since: int  # the actions after that move


def find_forgetting(game: Game, seed: int) -> str | None:
    """Return a warning that shows a short case."""
    first_with = dict[int, _Turn]()
    cases = []
    for turn in _random_turns(game, seed):
        first = first_with.setdefault(turn.view, turn)
        if first.last_turn != turn.last_turn:
            cases.append((first, turn))
    for one, other in cases[:: 1 + len(cases) // _CASES]:
        if not _have_merged(game, one, other):
            return (
                f"`observe` forgets: seat {one.seat} observes the same {place(game, one.history)} "
                f"and {place(game, other.history)}, though it saw or did something else on its "
                "turn before. The player has no other memory, so keep in the observation whatever "
                "hints at a secret."
            )
    return None


def _random_turns(game: Game, seed: int) -> Iterator[_Turn]:
    """Yield the turns of many games, the earliest first."""
    games = np.arange(_GAMES)
    seeds = derive_all(seed, games)
    positions = PositionBatch.initial(game, _GAMES).settled(seeds)
    latest = dict[tuple[int, int], tuple[tuple[int, int], int]]()  # a seat's turn, and its depth
    seen = 0
    while positions.live.any() and seen < _POSITIONS:
        games = games[positions.live]
        positions = positions[positions.live]
        after = positions.after_random(derive_all(seeds[games], -1 - positions.plies))
        seats, legal, _ = positions.status
        for row, board in enumerate(positions.observe()):
            history = positions.histories[row]
            seat = int(seats[row])
            view = hash((seat, board.tobytes(), legal[row].tobytes()))
            last_turn, depth = latest.get((games[row], seat), (None, 0))
            yield _Turn(history, seat, view, last_turn, since=len(history) - depth)
            latest[games[row], seat] = (view, after.histories[row][-1]), len(history) + 1
        seen += len(games)
        positions = after.settled(seeds[games])


def _have_merged(game: Game, one: _Turn, other: _Turn) -> bool:
    """Whether the same random games had the same results from both, at some moment since."""
    for back in range(1 + min(one.since, other.since)):
        histories = [turn.history[: len(turn.history) - back] for turn in (one, other)]
        both = PositionBatch.replay(game, histories)[np.repeat([0, 1], _PLAYOUTS)]
        results = game.playouts(both.states, both.plies, np.tile(np.arange(_PLAYOUTS), 2))
        if np.array_equal(results[:_PLAYOUTS], results[_PLAYOUTS:], equal_nan=True):
            return True
    return False
