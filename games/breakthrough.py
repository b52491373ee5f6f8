"""Breakthrough: step a piece forward, straight or diagonally. Only a diagonal step captures.

  a b c d       X moves first, and upward: a2a3.
6 O O O O       Whoever reaches the far row, or captures every piece, wins.
5 O O O O       Each side starts with two rows of pieces, or one if the board has under six.
4 . . . .
3 . . . .
2 X X X X
1 X X X X
"""

from string import ascii_lowercase

import azero
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options
from azero.game.spec import Mask

from .stones import EMPTY, LARGEST_SIDE, MOVER, WINNER, StoneGame

DIRECTIONS = "NW", "N", "NE", "SW", "S", "SE"  # three for each seat


class Chessboard(azero.Steps):
    @property
    def column_names(self) -> list[str]:
        return list(ascii_lowercase[: self.columns])

    @property
    def row_names(self) -> list[str]:
        return super().row_names[::-1]

    def move_name(self, move: int) -> str:
        """A step off the board is never legal, and keeps a name such as `a1SW`."""
        return "".join(map(self.cell_name, self.path(move))) or super().move_name(move)


class Breakthrough(StoneGame):
    name = "breakthrough"
    symmetries = ("mirror",)
    views = ("same", "flip")  # so the network always plays upward

    def __init__(self, rows: int = 8, cols: int = 8) -> None:
        check_option("rows", rows, 3, LARGEST_SIDE)
        check_option("cols", cols, 2, LARGEST_SIDE)
        self.set_board(rows, cols)
        self.layout = Chessboard(rows, cols, DIRECTIONS)
        self.max_moves = 2 * cols * (2 * rows - 5 if rows >= 6 else rows - 2) + 1
        self.engine_game = self.name + ("" if rows == cols == 8 else f"{rows}x{cols}")

    def start(self) -> Numbers:
        position, (rows, columns) = super().start(), self.options
        pieces, cells = columns * (2 if rows >= 6 else 1), rows * columns
        position[cells - pieces : cells], position[:pieces] = 1, 2
        return position

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        rows, columns, seat = options[0], options[1], position[MOVER]
        target = move // 6 + (columns if seat else -columns) + move % 3 - 1
        captures = position[target] != EMPTY
        position[move // 6], position[target], position[MOVER] = EMPTY, 1 + seat, 1 - seat
        has_arrived = target // columns == (rows - 1 if seat else 0)
        if has_arrived or (captures and 2 - seat not in position[: rows * columns]):
            position[WINNER] = 1 + seat

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        """The foremost piece can always step diagonally, so nobody is ever stuck."""
        columns, seat = options[1], position[MOVER]
        for cell in range(options[0] * columns):
            if position[cell] == 1 + seat:
                ahead, straight = cell + (columns if seat else -columns), 6 * cell + 3 * seat + 1
                allowed[straight] = position[ahead] == EMPTY
                for side in (-1, 1):
                    if 0 <= cell % columns + side < columns:
                        allowed[straight + side] = position[ahead + side] != 1 + seat
