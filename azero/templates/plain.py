"""Four in a row on 5x5. Change it into your own game, and run `azero check` as you go."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import azero

SIDE, LINE = 5, 4
EMPTY = -1
LINES = [
    [(row + i * down, column + i * right) for i in range(LINE)]
    for row in range(SIDE)
    for column in range(SIDE)
    for down, right in [(0, 1), (1, 0), (1, 1), (1, -1)]
    if row + (LINE - 1) * down < SIDE and 0 <= column + (LINE - 1) * right < SIDE
]
LINES_THROUGH = [
    [line for line in LINES if divmod(cell, SIDE) in line] for cell in range(SIDE * SIDE)
]


@dataclass
class State:
    """azero compiles the rules if each field is a number, a flag or an array of a fixed size."""

    board: NDArray[np.int8]  # each cell's owner
    seat: int = 0
    winner: int | None = None


class NewGame(azero.Rules):
    players = 2
    actions = SIDE * SIDE  # moves are 0 to actions - 1
    max_moves = SIDE * SIDE  # a game that is still running then is a draw

    # Optional. A layout names the moves (a1, b1, ...), and both speed up learning.
    layout = azero.Cells(SIDE, SIDE)
    symmetries = ("mirror", "flip", "transpose")

    def start(self) -> State:
        return State(np.full((SIDE, SIDE), EMPTY, np.int8))

    def to_play(self, state: State) -> int:
        return state.seat

    def legal(self, state: State) -> list[int]:
        return [cell for cell, owner in enumerate(state.board.flat) if owner == EMPTY]

    def play(self, state: State, move: int) -> None:
        """Changes the state in place. azero has made a copy."""
        state.board[divmod(move, SIDE)] = state.seat
        for line in LINES_THROUGH[move]:
            if all(state.board[cell] == state.seat for cell in line):
                state.winner = state.seat
        state.seat = 1 - state.seat

    def result(self, state: State) -> list[int] | None:
        """None while the game goes on, and then a number from -1 to 1 for each seat."""
        if state.winner is not None:
            return [1, -1] if state.winner == 0 else [-1, 1]
        return None if EMPTY in state.board else [0, 0]
