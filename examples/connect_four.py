"""Connect Four in plain Python. Try: azero train examples/connect_four.py"""

import numpy as np
from numpy.typing import NDArray

import azero

ROWS, COLUMNS = 6, 7
EMPTY = -1

State = tuple[tuple[int, ...], int, bool]  # each cell's owner, the seat to play, whether it is won


def makes_four(cells: tuple[int, ...], row: int, column: int, seat: int) -> bool:
    for down, right in (0, 1), (1, 0), (1, 1), (1, -1):
        length = 1
        for sign in 1, -1:
            r, c = row + sign * down, column + sign * right
            while 0 <= r < ROWS and 0 <= c < COLUMNS and cells[r * COLUMNS + c] == seat:
                length, r, c = length + 1, r + sign * down, c + sign * right
        if length >= 4:
            return True
    return False


class ConnectFour(azero.Rules):
    max_moves = ROWS * COLUMNS
    layout = azero.Columns(ROWS, COLUMNS)
    symmetries = ("mirror",)

    def start(self) -> State:
        return (EMPTY,) * (ROWS * COLUMNS), 0, False

    def to_play(self, state: State) -> int:
        return state[1]

    def legal(self, state: State) -> list[int]:
        return [column for column in range(COLUMNS) if state[0][column] == EMPTY]

    def play(self, state: State, move: int) -> State:
        cells, seat, _ = state
        row = cells[move::COLUMNS].count(EMPTY) - 1
        cell = row * COLUMNS + move
        return (
            (*cells[:cell], seat, *cells[cell + 1 :]),
            1 - seat,
            makes_four(cells, row, move, seat),
        )

    def result(self, state: State) -> list[int] | None:
        cells, seat, is_won = state
        return ([1, -1] if seat else [-1, 1]) if is_won else None if EMPTY in cells else [0, 0]

    def observe(self, state: State) -> NDArray[np.bool_]:
        board, seat = np.array(state[0]).reshape(ROWS, COLUMNS, 1), state[1]
        return np.asarray(board == (seat, 1 - seat, EMPTY))
