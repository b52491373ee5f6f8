"""Four in a row on 5x5. Change it into your own game, and run `azero check` as you go.

numba compiles the static methods. A position is a flat array: each cell's owner (EMPTY, or
1 + the seat), row by row, and then the two numbers named below.
"""

import numpy as np
from numpy.typing import NDArray

import azero

SIDE, LINE, PLANES = 5, 4, 3
CELLS = SIDE * SIDE
EMPTY = 0
MOVER, WINNER = CELLS, CELLS + 1  # WINNER is coded like a cell

Position = NDArray[np.int16]
Options = NDArray[np.int64]
Floats = NDArray[np.float32]


@azero.compiled
def run_length(position: Position, cell: int, down: int, right: int) -> int:
    """How many more of the cell's marks follow it in one direction."""
    length, row, column = 0, cell // SIDE + down, cell % SIDE + right
    while (
        0 <= row < SIDE and 0 <= column < SIDE and position[row * SIDE + column] == position[cell]
    ):
        length, row, column = length + 1, row + down, column + right
    return length


class NewGame(azero.FastRules):
    players = 2
    actions = CELLS  # moves are 0 to actions - 1
    max_moves = CELLS  # a game that is still running then is a draw
    observation_shape = (SIDE, SIDE, PLANES)

    # Optional. A layout names the moves (a1, b1, ...), and both speed up learning.
    layout = azero.Cells(SIDE, SIDE)
    symmetries = ("mirror", "flip", "transpose")

    def start(self) -> list[int]:
        return [EMPTY] * CELLS + [0, EMPTY]

    @staticmethod
    def play(position: Position, options: Options, move: int) -> None:
        """Changes the position in place."""
        position[move] = 1 + position[MOVER]
        position[MOVER] = 1 - position[MOVER]
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead = run_length(position, move, down, right)
            if ahead + 1 + run_length(position, move, -down, -right) >= LINE:
                position[WINNER] = position[move]

    @staticmethod
    def judge(position: Position, options: Options, result: Floats) -> int:
        """The seat to play, or OVER with a number from -1 to 1 in `result` for each seat."""
        if position[WINNER] != EMPTY:
            result[:] = -1
            result[position[WINNER] - 1] = 1
            return azero.OVER
        return int(position[MOVER]) if EMPTY in position[:CELLS] else azero.OVER

    @staticmethod
    def legal(position: Position, options: Options, allowed: NDArray[np.bool_]) -> None:
        for cell in range(CELLS):
            allowed[cell] = position[cell] == EMPTY

    @staticmethod
    def observe(position: Position, options: Options, view: Floats) -> None:
        """What the network sees, flattened: the mover's marks, the other's, and empty cells."""
        for cell in range(CELLS):
            plane = 2 if position[cell] == EMPTY else int(position[cell] != 1 + position[MOVER])
            view[cell * PLANES + plane] = 1
