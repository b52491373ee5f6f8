"""Connect Four: drop a stone into one of seven columns. The first with four in a row wins.

 1  2  3  4  5  6  7
 0  1  2  3  4  5  6
 .  .  .  .  .  .  .
35 36 37 38 39 40 41
"""

import azero
from azero.game.rules import Numbers, Options
from azero.game.spec import Mask

from .stones import EMPTY, StoneGame, cells_in_line, place_for_line

ROWS, COLUMNS, LINE = 6, 7, 4


class ConnectFour(StoneGame):
    name = "connect4"
    max_moves = ROWS * COLUMNS
    layout = azero.Columns(ROWS, COLUMNS)
    symmetries = ("mirror",)

    def __init__(self) -> None:
        self.set_board(ROWS, COLUMNS, LINE)

    def winning_cells(self, state: Numbers) -> list[int]:
        return cells_in_line(state, *self.options)

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        row = ROWS - 1
        while row > 0 and position[row * COLUMNS + move] != EMPTY:
            row -= 1
        place_for_line(position, options, row, move)

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        for column in range(COLUMNS):
            allowed[column] = position[column] == EMPTY
