"""Small games in the form that compiles, between them with every kind of move and state."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

import azero


@dataclass
class Pile:
    stones: int = 9
    seat: int = 0


class Take(azero.Rules):
    """Take one or two stones. Whoever takes the last wins."""

    actions = 2
    max_moves = 20

    def start(self):
        return Pile()

    def to_play(self, state):
        return state.seat

    def legal(self, state):
        return range(min(2, state.stones))

    def play(self, state, move):
        state.stones -= 1 + move
        state.seat = 1 - state.seat

    def result(self, state):
        return None if state.stones else [2 * state.seat - 1, 1 - 2 * state.seat]


class Stage(Enum):
    ROLLING = "r"
    BIDDING = "b"


@dataclass
class Purse:
    coins: list = field(default_factory=lambda: [4, 4, 4])
    lead: tuple | None = None


@dataclass
class Table:
    purse: Purse
    points: np.ndarray
    stage: Stage = Stage.ROLLING
    mood: str = "calm"
    prize: float = 0.0
    turn: int = 0


class Auction(azero.Rules):
    """Three seats bid for rolled prizes. Moves and outcomes are of several kinds."""

    players = 3
    max_moves = 60
    result_range = (0, 40)
    moves = ["pass", Stage.ROLLING, *(("bid", n) for n in (1, 2, 3)), ("give", 1, 2)]  # noqa: RUF012

    def start(self):
        return Table(Purse(), np.zeros(3, np.float32))

    def to_play(self, state):
        return azero.CHANCE if state.stage is Stage.ROLLING else state.turn % 3

    def chance(self, state):
        if state.turn < 5:
            return [((1, 2), 0.5), ("blank", 0.25), (3, 0.25)]
        return [(n, 1 / state.turn) for n in range(state.turn)]

    def legal(self, state):
        coins = state.purse.coins[state.turn % 3]
        moves = ["pass"] + [("bid", n) for n in range(1, min(coins, 3) + 1)]
        if state.mood == "tense":
            moves += [Stage.ROLLING, ("give", 1, 2)]
        return moves

    def play(self, state, move):
        seat = state.turn % 3
        if state.stage is Stage.ROLLING:
            is_pair = isinstance(move, tuple)
            state.prize = 0 if move == "blank" else sum(move) / 2 if is_pair else move / 4
            state.stage = Stage.BIDDING
            return
        match move:
            case ("bid", amount):
                state.purse.coins[seat] -= amount
                state.purse.lead = seat, amount
                state.points[seat] += amount * state.prize
                state.mood = "tense"
            case ("give", other, amount):
                state.purse.coins[other] += amount
            case _:
                state.purse.lead = None
                state.mood = "calm"
        state.turn += 1
        state.stage = Stage.ROLLING

    def result(self, state):
        return np.minimum(state.points, 40) if state.turn == 9 else None


class Field(NamedTuple):
    marks: np.ndarray
    seat: int
    is_rolling: bool


class Snakes(azero.Rules):
    """Draw a snake of any length on free cells, or pass. Chance then blocks a cell."""

    max_moves = 12
    layout = azero.Paths(3, 3, extra=["pass", "gold"])
    symmetries = ("mirror", "transpose")

    def start(self):
        return Field(np.zeros((3, 3), np.int8), 0, False)

    def to_play(self, state):
        return azero.CHANCE if state.is_rolling else state.seat

    def chance(self, state):
        free = [(row, column) for row, column in np.argwhere(state.marks == 0)]
        return [(cell, 1 / len(free)) for cell in free]

    def grow(self, marks, path, moves):
        moves.append(path)
        if len(path) == 2:
            moves.append((*path, "gold"))
        row, column = path[-1]
        for cell in (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1):
            is_free = min(cell) >= 0 and max(cell) < 3 and not marks[cell]
            if is_free and cell not in path and len(path) < 4:
                self.grow(marks, (*path, cell), moves)

    def legal(self, state):
        moves = []
        for cell in np.ndindex(3, 3):
            if not state.marks[cell]:
                self.grow(state.marks, (cell,), moves)
        return [*moves, ("pass",)]

    def play(self, state, move):
        if state.is_rolling:
            state.marks[move] = 3
            return state._replace(is_rolling=False)
        for part in move:
            if not isinstance(part, str):
                state.marks[part] = 1 + state.seat
        return Field(state.marks, 1 - state.seat, move[-1] != "gold")

    def result(self, state):
        if np.count_nonzero(state.marks) < 8:
            return None
        lead = np.sign((state.marks == 1).sum() - (state.marks == 2).sum())
        return lead, -lead
