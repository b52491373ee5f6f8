"""Finished games, from which the targets of every output are made."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.authoring.position import Position
from azero.core.jit import kernel
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.spec import Floats, Integers
from azero.training.selfplay.records import Ending


@dataclass(frozen=True)
class FinishedGames:
    """An array has a row for each position in which a move was chosen, game by game."""

    game: Game
    endings: list[Ending]  # in the order of the games
    games: Integers
    depths: Integers  # the lengths of their histories
    boards: NDArray[Any]
    movers: Integers
    # As search sees them, for each seat:
    results: Floats  # of the row's game
    values: Floats  # under best play
    played_values: Floats  # after the move that was played

    def returns(self, result_weight: float) -> Floats:
        """Return the TD(lambda) return of each seat, for that lambda.

        What the game shows counts against what search expected of the move played, so an exploring
        move does not lower its position's value.
        """
        returns = self.results.copy()
        if result_weight < 1:
            _go_back(self.games, self.values, self.played_values, result_weight, returns)
        return returns

    def moves_left(self) -> Integers:
        return np.searchsorted(self.games, self.games, side="right") - np.arange(len(self.games))

    def each(self) -> Iterator["FinishedGame"]:
        firsts = np.searchsorted(self.games, [ending.game for ending in self.endings])
        bounds = pairwise([*firsts.tolist(), len(self.games)])
        for ending, (first, end) in zip(self.endings, bounds, strict=True):
            yield FinishedGame(self, ending, slice(first, end))


class FinishedGame:
    """One game, as the function of a user's `Target` gets it."""

    def __init__(self, games: FinishedGames, ending: Ending, rows: slice) -> None:
        self.observations = games.boards[rows].astype(np.float32)
        self.to_play = games.movers[rows].copy()
        self.values = games.values[rows].copy()
        self.result: list[float] = games.game.spec.in_units(ending.result).tolist()
        self._game = games.game
        self._history = ending.history
        self._depths: list[int] = games.depths[rows].tolist()

    def __len__(self) -> int:
        return len(self._depths)

    @cached_property
    def final(self) -> Position:
        return Position._of(PositionBatch.replay(self._game, [self._history]))

    @cached_property
    def positions(self) -> list[Position]:
        """Each part of a path has the position before the whole move."""
        batch = PositionBatch.replay(self._game, [self._history[: self._depths[0]]])
        positions = [Position._of(batch)]
        for before, depth in pairwise(self._depths):
            batch = batch.play(*self._history[before:depth])
            positions.append(positions[-1] if batch.midway[0] else Position._of(batch))
        return positions


@kernel
def _go_back(
    games: Integers, values: Floats, played_values: Floats, weight: float, returns: Floats
) -> None:
    """`returns` starts as the results."""
    for row in range(len(games) - 1, -1, -1):
        is_last = row == len(games) - 1 or games[row + 1] != games[row]
        for seat in range(returns.shape[1]):
            later = returns[row if is_last else row + 1, seat]
            blend = values[row, seat] + weight * (later - played_values[row, seat])
            returns[row, seat] = min(max(blend, -1.0), 1.0)
