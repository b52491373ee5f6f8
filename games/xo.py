"""XO: take turns to mark an empty cell. The first with `line` or more in a row wins.

  a b c
1 0 1 2
2 3 4 5
3 6 7 8
"""

from functools import partial

import azero
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options
from azero.game.spec import Mask

from .stones import EMPTY, LARGEST_SIDE, StoneGame, cells_in_line, place_for_line


class XO(StoneGame):
    name = "xo"
    look = "marks"

    def __init__(self, rows: int = 3, cols: int = 3, line: int = 3) -> None:
        check_option("rows", rows, 1, LARGEST_SIDE)
        check_option("cols", cols, 1, LARGEST_SIDE)
        check_option("line", line, 1, max(rows, cols))
        self.set_board(rows, cols, line)
        self.max_moves, self.layout = rows * cols, azero.Cells(rows, cols)
        self.symmetries = ("mirror", "flip", "transpose") if rows == cols else ("mirror", "flip")

    def winning_cells(self, state: Numbers) -> list[int]:
        return cells_in_line(state, *self.options)

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        place_for_line(position, options, move // options[1], move % options[1])

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        for cell in range(len(allowed)):
            allowed[cell] = position[cell] == EMPTY


tictactoe = partial(XO, rows=3, cols=3, line=3)
xo7 = partial(XO, rows=7, cols=7, line=4)
xo7_five = partial(XO, rows=7, cols=7, line=5)
