"""Connect Four. Try: azero train examples/connect_four.py"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import azero

ROWS, COLUMNS = 6, 7
EMPTY = -1


@dataclass
class State:
    board: NDArray[np.int8]  # each cell's owner
    seat: int = 0
    winner: int | None = None


def run_length(board: NDArray[np.int8], row: int, column: int, down: int, right: int) -> int:
    """Count the stones of a cell's owner that follow it in one direction."""
    length = 0
    r, c = row + down, column + right
    while 0 <= r < ROWS and 0 <= c < COLUMNS and board[r, c] == board[row, column]:
        length += 1
        r, c = r + down, c + right
    return length


class ConnectFour(azero.Rules):
    max_moves = ROWS * COLUMNS
    zero_sum = True
    layout = azero.Columns(ROWS, COLUMNS)
    symmetries = ("mirror",)

    def start(self) -> State:
        return State(np.full((ROWS, COLUMNS), EMPTY, np.int8))

    def to_play(self, state: State) -> int:
        return state.seat

    def legal(self, state: State) -> list[int]:
        return [column for column in range(COLUMNS) if state.board[0, column] == EMPTY]

    def play(self, state: State, column: int) -> None:
        row = ROWS - 1
        while state.board[row, column] != EMPTY:
            row -= 1
        state.board[row, column] = state.seat
        for down, right in (0, 1), (1, 0), (1, 1), (1, -1):
            ahead = run_length(state.board, row, column, down, right)
            behind = run_length(state.board, row, column, -down, -right)
            if ahead + 1 + behind >= 4:
                state.winner = state.seat
        state.seat = 1 - state.seat

    def result(self, state: State) -> list[int] | None:
        if state.winner is not None:
            return [1, -1] if state.winner == 0 else [-1, 1]
        return None if EMPTY in state.board[0] else [0, 0]

    def observe(self, state: State) -> NDArray[np.bool_]:
        """The mover's stones, the other's, and the empty cells."""
        board = state.board
        return np.stack([board == state.seat, board == 1 - state.seat, board == EMPTY], axis=-1)
