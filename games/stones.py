"""What the games of two colours on a grid have in common.

A position is the cells, row by row (EMPTY, or 1 + the owner's seat), and last three counters.
Options start with the numbers of rows and columns.
"""

from itertools import product

import numpy as np

import azero
from azero import OVER
from azero.game.rules import Numbers, Options, Pieces
from azero.game.spec import Floats

EMPTY, DRAW = 0, 3
ADDED, WINNER, MOVER = -3, -2, -1  # ADDED counts stones; WINNER is coded like a cell, or is DRAW
PLANES = 3
LARGEST_SIDE = 26  # columns are named by one letter
_DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)


class GoBoard(azero.Cells):
    """Points are named as in the Go Text Protocol: there is no column I, and row 1 is lowest."""

    LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"

    @property
    def column_names(self) -> list[str]:
        return list(self.LETTERS[: self.columns])

    @property
    def row_names(self) -> list[str]:
        return super().row_names[::-1]


class StoneGame(azero.FastRules):
    zero_sum = stone_planes = True

    def set_board(self, rows: int, columns: int, *options: int) -> None:
        self.observation_shape, self.options = (rows, columns, PLANES), (rows, columns, *options)

    def start(self) -> Numbers:
        return np.zeros(self.options[0] * self.options[1] + 3, np.int16)

    def set_up(self, pieces: Pieces, to_play: int) -> Numbers:
        position = self.start()
        position[: len(pieces)] = [1 + seat if seat in (0, 1) else EMPTY for seat in pieces]
        position[ADDED], position[MOVER] = np.count_nonzero(position[: len(pieces)]), to_play
        if position[ADDED] == len(pieces):
            position[WINNER] = DRAW
        return position

    def pieces(self, state: Numbers) -> Pieces:
        cells = state[: self.options[0] * self.options[1]].tolist()
        return [None if cell == EMPTY else cell - 1 for cell in cells]

    @staticmethod
    def judge(position: Numbers, options: Options, result: Floats) -> int:
        winner = position[WINNER]
        if winner == EMPTY:
            return int(position[MOVER])
        if winner != DRAW:
            result[winner - 1], result[2 - winner] = 1, -1
        return OVER

    @staticmethod
    def observe(position: Numbers, options: Options, view: Floats) -> None:
        """The mover's stones, the other's, and the empty cells."""
        own = 1 + position[MOVER]
        for cell in range(options[0] * options[1]):
            stone = position[cell]
            view[PLANES * cell + (stone != own) + (stone == EMPTY)] = 1


@azero.compiled
def place_for_line(
    position: Numbers, options: Options, row: int, column: int, exact: bool = False
) -> None:
    """Put the mover's stone on a cell, see whether it makes a line, and pass the turn."""
    rows, columns, line = options[0], options[1], options[2]
    stone = 1 + position[MOVER]
    position[row * columns + column] = stone
    position[ADDED] += 1
    position[MOVER] = 1 - position[MOVER]
    if position[ADDED] == rows * columns:
        position[WINNER] = DRAW
    for down, right in _DIRECTIONS:
        length = 1
        for sign in (1, -1):
            r, c = row + sign * down, column + sign * right
            while 0 <= r < rows and 0 <= c < columns and position[r * columns + c] == stone:
                length, r, c = length + 1, r + sign * down, c + sign * right
        if length == line or (length > line and not exact):
            position[WINNER] = stone


def cells_in_line(
    position: Numbers, rows: int, columns: int, line: int, exact: int = False
) -> list[int]:
    """Return the winner's stones that are part of a winning line."""
    stones = np.flatnonzero(position[: rows * columns] == position[WINNER]).tolist()
    own, found = {divmod(cell, columns) for cell in stones}, set[int]()
    for (row, column), (down, right) in product(own, _DIRECTIONS):
        before, *cells, after = ((row + n * down, column + n * right) for n in range(-1, line + 1))
        if own.issuperset(cells) and not (exact and own & {before, after}):
            found.update(r * columns + c for r, c in cells)
    return sorted(found)
