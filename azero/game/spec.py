"""The facts about a game, and the types of the arrays in which its batches come.

Shapes here and in the packages above: B positions, A actions, P players.
"""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from azero.game.layout import Layout, Paths, Transforms
from azero.game.values import as_word

States = NDArray[Any]  # any array whose first axis is the batch
Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

OVER = -1  # in place of a seat
CHANCE = -2
BEST_RESULT = 1.0
WORST_RESULT = -1.0


@dataclass(frozen=True)
class GameSpec:
    name: str  # with every option, so that it identifies the rules
    actions: int
    observation_shape: tuple[int, ...]  # (rows, columns, planes), or (features,)
    max_moves: int  # a game that is still running then is cut off
    usual_moves: int  # of the longest game, without any margin that `max_moves` may have
    players: int
    zero_sum: bool
    teams: list[int] | None  # of the seats, from 0, if the rules state them
    result_range: tuple[float, float]  # the game's own units; inside azero they are -1 to 1
    rules_version: int
    layout: Layout | None
    symmetries: Transforms  # row 0 changes nothing
    views: Transforms | None  # the transform of the board that each seat sees
    stone_planes: bool  # the observation's planes are: the mover's, the other's, empty
    final_moves: list[int]  # the only ones worth trying for a win in one; none means all
    moves: list[Any]  # the value of each action, if the rules list them

    @property
    def value_count(self) -> int:
        """How many values a network gives: the mover's, then each later seat's unless implied."""
        return 1 if self.players == 2 and self.zero_sum else self.players

    @property
    def has_parts(self) -> bool:
        """Whether a move may take several actions, all by one seat."""
        return isinstance(self.layout, Paths)

    @property
    def added_planes(self) -> list[str]:
        """What the last planes of the observation mean, if azero has added any."""
        return self.layout.planes if self.layout else []

    @cached_property
    def may_win(self) -> Mask:
        """Whether each action is worth trying for a win in one."""
        return np.isin(np.arange(self.actions), self.final_moves or range(self.actions))

    @cached_property
    def turned_seats(self) -> Mask:
        """Whether each seat sees the board otherwise than it is."""
        names = self.views.names if self.views else ["same"] * self.players
        return np.array([name != "same" for name in names])

    @cached_property
    def moves_in_view(self) -> Integers:
        """[P, A]: the number of each move on the real board, as each seat sees it."""
        if self.views:
            return np.argsort(self.views.moves)
        return np.tile(np.arange(self.actions), (self.players, 1))

    @cached_property
    def moves_checksum(self) -> int:
        """Tells whether listed moves are still in the order that a network knows them in."""
        return zlib.crc32(" ".join(map(as_word, self.moves)).encode(errors="replace"))

    def in_units(self, results: ArrayLike) -> NDArray[np.float64]:
        """Convert results from -1 to 1 into the game's own units, without float32's noise."""
        low, high = self.result_range
        values = np.asarray(results, np.float64)
        if (low, high) == (WORST_RESULT, BEST_RESULT):
            return values
        decimals = 6 - math.ceil(math.log10(high - low))
        return np.round((low + high + values * (high - low)) / 2, decimals) + 0.0

    def from_mover(self, values: Floats, to_play: Integers) -> Floats:
        """Reorder [B, P] values by seat into [B, value_count], with the mover's first."""
        seats = (to_play[:, None] + np.arange(self.value_count)) % self.players
        return np.take_along_axis(values, seats, axis=1)

    def by_seat(self, values: Floats, to_play: Integers) -> Floats:
        """Undo `from_mover`."""
        if self.value_count < self.players:
            return values * _SIGNS.take(to_play, axis=0)
        if self.players == 2:
            return np.where(to_play[:, None], values[:, ::-1], values)
        places = (np.arange(self.players) - to_play[:, None]) % self.players
        return np.take_along_axis(values, places, axis=1)

    def viewed_moves(self, moves: NDArray[Any], to_play: Integers) -> NDArray[Any]:
        """Renumber moves on the real board as their movers see them."""
        return self.moves_in_view[to_play, moves] if self.views else moves

    def on_real_board(self, scores: Floats, to_play: Integers) -> Floats:
        """Reorder [B, A] scores from each mover's view of the board to the real one."""
        if not self.views:
            return scores
        return np.take_along_axis(scores, self.moves_in_view[to_play], axis=1)


_SIGNS = np.array([[1, -1], [-1, 1]], np.float32)
