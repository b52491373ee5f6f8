"""Dynamic Connect-4: step one of your six pieces to an empty neighbour. Four in a row wins.

  1 2 3 4 5 6 7
1 . . . . . . X     O moves first.
2 X . . . . . O     A move is column, row and direction: 13E.
3 O . . . . . X     A player with no move loses.
4 X . . . . . O     The game is drawn after `max_moves` moves.
5 O . . . . . X
6 X . . . . . O
7 O . . . . . .
"""

import azero
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options
from azero.game.spec import Mask

from .stones import ADDED, EMPTY, MOVER, WINNER, StoneGame, cells_in_line, place_for_line

SIDE, LINE = 7, 4
CELLS = SIDE * SIDE
DIRECTIONS = ((-1, 0), (0, 1), (1, 0), (0, -1))  # N, E, S, W
START = "......X X.....O O.....X X.....O O.....X X.....O O......"


class XO7Slide(StoneGame):
    name = "xo7-slide"
    look, marks = "marks", "OX"
    layout = azero.Steps(SIDE, SIDE)
    symmetries = ("mirror", "flip", "transpose")

    def __init__(self, max_moves: int = 120) -> None:
        check_option("max_moves", max_moves, 1, 10_000)
        self.set_board(SIDE, SIDE, LINE)
        self.max_moves = max_moves

    def start(self) -> Numbers:
        position = super().start()
        position[:CELLS] = [".OX".index(mark) for mark in START.replace(" ", "")]
        return position

    def winning_cells(self, state: Numbers) -> list[int]:
        return cells_in_line(state, *self.options)

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        cell, (down, right) = move // 4, DIRECTIONS[move % 4]
        stone, position[cell] = position[cell], EMPTY
        position[ADDED] -= 1
        place_for_line(position, options, cell // SIDE + down, cell % SIDE + right)
        if is_stuck(position):
            position[WINNER] = stone

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        for cell in range(CELLS):
            if position[cell] == 1 + position[MOVER]:
                for direction in range(4):
                    allowed[4 * cell + direction] = can_step(position, cell, direction)


@azero.compiled
def can_step(position: Numbers, cell: int, direction: int) -> bool:
    row, column = cell // SIDE + DIRECTIONS[direction][0], cell % SIDE + DIRECTIONS[direction][1]
    return bool(0 <= row < SIDE and 0 <= column < SIDE and position[row * SIDE + column] == EMPTY)


@azero.compiled
def is_stuck(position: Numbers) -> bool:
    for cell in range(CELLS):
        if position[cell] == 1 + position[MOVER]:
            for direction in range(4):
                if can_step(position, cell, direction):
                    return False
    return True
