"""Gomoku: take turns to place a stone. The first with five or more in a row wins.

With `exact`, six or more in a row do not win. There are no forbidden moves and no opening rule.
"""

import azero
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options
from azero.game.spec import Mask

from .stones import EMPTY, GoBoard, StoneGame, cells_in_line, place_for_line

LINE = 5


class Gomoku(StoneGame):
    name, engine_game, look = "gomoku", "Gomoku", "stones"
    symmetries = ("mirror", "flip", "transpose")

    def __init__(self, size: int = 15, exact: bool = False) -> None:
        check_option("size", size, LINE, len(GoBoard.LETTERS))
        if not isinstance(exact, bool):
            raise azero.InputError(f"The option 'exact' must be true or false, not {exact!r}.")
        self.set_board(size, size, LINE, exact)
        self.max_moves, self.layout = size * size, azero.Cells(size, size)
        self.engine_options = {"rule": int(exact)}  # as the Gomocup protocol numbers them

    def engine_move(self, move: int) -> str:
        return GoBoard(*self.options[:2]).move_name(move)

    def winning_cells(self, state: Numbers) -> list[int]:
        return cells_in_line(state, *self.options)

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        place_for_line(position, options, move // options[1], move % options[1], options[3] == 1)

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        for cell in range(len(allowed)):
            allowed[cell] = position[cell] == EMPTY
