"""A game in the batched form that search uses.

Shapes here and in the packages above: B positions, A actions, P players.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.game.layout import Layout, Symmetries, Turn, derive_symmetries
from azero.seeds import Seeds, derive_all, pick_all

States = NDArray[Any]  # any array whose first axis is the batch
Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

OVER = -1  # in place of a seat, once the game has ended
BEST_RESULT, WORST_RESULT = 1.0, -1.0


@dataclass(frozen=True)
class GameSpec:
    name: str  # with every option, so that it identifies the rules
    actions: int
    observation_shape: tuple[int, ...]
    max_moves: int  # a game that is still running then is a draw
    players: int = 2
    zero_sum: bool = True
    rules_version: int = 1
    layout: Layout | None = None
    turns: tuple[Turn, ...] = ()  # of the layout's grid, under which the rules stay the same
    stone_planes: bool = False  # the observation's planes are: the mover's, the other's, empty

    @property
    def value_count(self) -> int:
        """How many values a network gives: the mover's, then each later seat's unless implied."""
        return 1 if self.players == 2 and self.zero_sum else self.players

    def from_mover(self, values: Floats, to_play: Integers) -> Floats:
        """[B, P] by seat, as [B, value_count] from the mover on."""
        seats = (to_play[:, None] + np.arange(self.value_count)) % self.players
        return np.take_along_axis(values, seats, axis=1)

    def by_seat(self, values: Floats, to_play: Integers) -> Floats:
        """Undo `from_mover`."""
        if self.value_count < self.players:
            return values * _SIGNS[to_play]
        places = (np.arange(self.players) - to_play[:, None]) % self.players
        return np.take_along_axis(values, places, axis=1)


_SIGNS = np.array([[1, -1], [-1, 1]], np.float32)


class Status(NamedTuple):
    to_play: Integers  # [B], or OVER
    legal: Mask  # [B, A]; none once the game is over
    returns: Floats  # [B, P]; zero until the game is over


class Wins(NamedTuple):
    """The moves that end the game with the best possible result for the mover."""

    moves: Mask  # [B, A]
    returns: Floats  # [B, P], after the last of them


class Game(ABC):
    """No method alters its arguments. The move limit is applied by `Positions` and by search."""

    spec: GameSpec

    @abstractmethod
    def initial(self, count: int) -> States: ...

    @abstractmethod
    def step(self, states: States, actions: Integers) -> States: ...

    @abstractmethod
    def status(self, states: States) -> Status: ...

    @abstractmethod
    def observe(self, states: States) -> Floats:
        """The mover's view: [B, *observation_shape]."""

    def wins(self, states: States, status: Status) -> Wins:
        rows, actions = np.nonzero(status.legal)
        after = self.status(self.step(states[rows], actions))
        won = after.returns[np.arange(len(rows)), status.to_play[rows]] >= BEST_RESULT
        wins = Wins(np.zeros_like(status.legal), np.zeros_like(status.returns))
        wins.moves[rows[won], actions[won]] = True
        wins.returns[rows[won]] = after.returns[won]
        return wins

    def playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        """The result of one random game from each position: [B, P]."""
        returns = np.zeros((len(states), self.spec.players), np.float32)
        rows, made = np.arange(len(states)), 0
        while len(rows):
            status = self.status(states)
            returns[rows] = status.returns
            live = (status.to_play != OVER) & (plies[rows] + made < self.spec.max_moves)
            rows = rows[live]
            moves = pick_all(status.legal[live], derive_all(seeds[rows], made))
            states, made = self.step(states[live], moves), made + 1
        return returns

    def move_name(self, move: int) -> str:
        return self.spec.layout.move_name(move) if self.spec.layout else str(move)

    @cached_property
    def moves_by_name(self) -> dict[str, int]:
        """Names are in lower case."""
        return {self.move_name(move).lower(): move for move in range(self.spec.actions)}

    @cached_property
    def symmetries(self) -> Symmetries:
        if self.spec.layout:
            return derive_symmetries(self.spec.layout, self.spec.turns)
        return Symmetries(np.zeros((1, 1), np.int64), np.arange(self.spec.actions)[None])
