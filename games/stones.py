"""What the games of two colours on a grid have in common.

A position is the cells, row by row (EMPTY, or 1 + the owner's seat), and then three counters.
Options start with the numbers of rows and columns, and the length of a winning line.
"""

import numpy as np

from azero.game.base import OVER, Floats
from azero.game.fast import Options, Position
from azero.jit import inlined, kernel

EMPTY = 0
STONES, WINNER, MOVER = -3, -2, -1  # WINNER is coded like a cell
PLANES = 3


def empty_position(cells: int) -> Position:
    return np.zeros(cells + 3, np.int16)


@inlined
def place(position: Position, options: Options, row: int, column: int) -> None:
    """Put the mover's stone on a cell, see whether it wins, and pass the turn."""
    rows, columns, line = options[0], options[1], options[2]
    stone = 1 + position[MOVER]
    position[row * columns + column] = stone
    position[STONES] += 1
    position[MOVER] = 1 - position[MOVER]
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        length = 1
        for sign in (1, -1):
            r, c = row + sign * down, column + sign * right
            while 0 <= r < rows and 0 <= c < columns and position[r * columns + c] == stone:
                length, r, c = length + 1, r + sign * down, c + sign * right
        if length >= line:
            position[WINNER] = stone


@kernel
def judge(position: Position, options: Options, returns: Floats) -> int:
    """A full board with no winner is a draw."""
    winner = position[WINNER]
    if winner == EMPTY and position[STONES] < options[0] * options[1]:
        return int(position[MOVER])
    returns[0] = 0 if winner == EMPTY else 1 if winner == 1 else -1
    returns[1] = 0 - returns[0]
    return OVER


@kernel
def observe(position: Position, options: Options, planes: Floats) -> None:
    """The mover's stones, the other's, and the empty cells."""
    own = 1 + position[MOVER]
    for cell in range(options[0] * options[1]):
        planes[PLANES * cell] = position[cell] == own
        planes[PLANES * cell + 1] = position[cell] == 3 - own
        planes[PLANES * cell + 2] = position[cell] == EMPTY
