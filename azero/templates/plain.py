"""Four in a row on 5x5. Change it into your own game, and run `azero check` as you go."""

import numpy as np
from numpy.typing import NDArray

import azero

SIDE, LINE = 5, 4
EMPTY = -1

State = tuple[tuple[int, ...], int]  # each cell's owner, row by row, and the seat to play


def every_line() -> list[list[int]]:
    return [
        [(row + i * down) * SIDE + column + i * right for i in range(LINE)]
        for row in range(SIDE)
        for column in range(SIDE)
        for down, right in [(0, 1), (1, 0), (1, 1), (1, -1)]
        if row + (LINE - 1) * down < SIDE and 0 <= column + (LINE - 1) * right < SIDE
    ]


LINES = every_line()


class NewGame(azero.Rules):
    players = 2
    actions = SIDE * SIDE  # moves are 0 to actions - 1
    max_moves = SIDE * SIDE  # a game that is still running then is a draw

    # Optional. A layout names the moves (a1, b1, ...), and both speed up learning.
    layout = azero.Cells(SIDE, SIDE)
    symmetries = ("mirror", "flip", "transpose")

    def start(self) -> State:
        return (EMPTY,) * (SIDE * SIDE), 0

    def to_play(self, state: State) -> int:
        return state[1]

    def legal(self, state: State) -> list[int]:
        return [cell for cell, owner in enumerate(state[0]) if owner == EMPTY]

    def play(self, state: State, move: int) -> State:
        """Returns a new state, and leaves the old one as it is."""
        cells, seat = state
        return (*cells[:move], seat, *cells[move + 1 :]), 1 - seat

    def result(self, state: State) -> list[int] | None:
        """None while the game goes on, and then a number from -1 to 1 for each seat."""
        cells, last_mover = state[0], 1 - state[1]
        own = {cell for cell, owner in enumerate(cells) if owner == last_mover}
        if any(map(own.issuperset, LINES)):
            return [1, -1] if last_mover == 0 else [-1, 1]
        return None if EMPTY in cells else [0, 0]

    def observe(self, state: State) -> NDArray[np.bool_]:
        """What the network sees, as [rows, columns, planes]: the mover's, the other's, empty."""
        cells, seat = state
        board = np.reshape(cells, (SIDE, SIDE))
        return np.stack([board == seat, board == 1 - seat, board == EMPTY], axis=-1)
