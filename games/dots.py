"""Dots and boxes: draw a line. Whoever closes a box scores it and moves again. The most boxes win.

  a b c d e
1 + - + - +     The grid has a cell for each dot, line and box, so a line is named like any cell.
2 | X |   |     b1 is the top of the first box, and a2 is its left side.
3 + - + - +     Lines are the cells with odd numbers.

A position is those cells (1 for a drawn line, 1 + the owner's seat for a box) and three counters.
"""

import numpy as np

import azero
from azero import OVER
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options
from azero.game.spec import Floats, Mask

DRAWN, LEAD, MOVER = -3, -2, -1  # LEAD is the first player's, in boxes
FREE_LINE, OPEN_BOX, AHEAD, BEHIND = range(4)
PLANES = 4
MOST_BOXES = 12  # on a side, so that columns are named by one letter


class DotsAndBoxes(azero.FastRules):
    name = "dots"
    zero_sum = True
    look = "edges"
    planes = (
        "1 on a line that is not drawn yet",
        "1 on a box that is not closed yet",
        "on every cell, the boxes by which the mover is ahead, or 0",
        "on every cell, the boxes by which the mover is behind, or 0",
    )

    def __init__(self, rows: int = 3, cols: int = 3) -> None:
        check_option("rows", rows, 1, MOST_BOXES)
        check_option("cols", cols, 1, MOST_BOXES)
        self.options = height, width = 2 * rows + 1, 2 * cols + 1
        self.observation_shape, self.layout = (height, width, PLANES), azero.Cells(height, width)
        self.max_moves = height * width // 2
        self.symmetries = ("mirror", "flip", "transpose") if rows == cols else ("mirror", "flip")

    def start(self) -> Numbers:
        return np.zeros(self.options[0] * self.options[1] + 3, np.int16)

    def pieces(self, state: Numbers) -> list[int | str | None]:
        def piece(cell: int) -> int | str | None:
            row, column = divmod(cell, self.options[1])
            if not (row % 2 or column % 2):
                return "+"
            if not state[cell]:
                return None
            return "-|"[row % 2] if cell % 2 else int(state[cell]) - 1

        return list(map(piece, range(self.options[0] * self.options[1])))

    def scores(self, state: Numbers) -> list[int]:
        return [self.pieces(state).count(seat) for seat in (0, 1)]

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        height, width, seat = options[0], options[1], position[MOVER]
        position[move], position[MOVER] = 1, 1 - seat
        position[DRAWN] += 1
        row, column = divmod(move, width)
        for side in (-1, 1):
            r, c = (row, column + side) if row % 2 else (row + side, column)
            if 0 <= r < height and 0 <= c < width and is_closed(position, width, r * width + c):
                position[r * width + c], position[MOVER] = 1 + seat, seat
                position[LEAD] += -1 if seat else 1

    @staticmethod
    def judge(position: Numbers, options: Options, result: Floats) -> int:
        if position[DRAWN] < options[0] * options[1] // 2:
            return int(position[MOVER])
        result[0], result[1] = np.sign(position[LEAD]), np.sign(-position[LEAD])
        return OVER

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        for line in range(1, len(allowed), 2):
            allowed[line] = not position[line]

    @staticmethod
    def observe(position: Numbers, options: Options, view: Floats) -> None:
        """Who took which box no longer matters, so the view has only the mover's lead."""
        lead = -position[LEAD] if position[MOVER] else position[LEAD]
        for row in range(options[0]):
            for column in range(options[1]):
                cell = row * options[1] + column
                if not position[cell] and (row % 2 or column % 2):
                    view[PLANES * cell + (FREE_LINE if cell % 2 else OPEN_BOX)] = 1
                view[PLANES * cell + (AHEAD if lead > 0 else BEHIND)] = abs(lead)


@azero.compiled
def is_closed(position: Numbers, width: int, box: int) -> bool:
    return bool(
        position[box - 1] & position[box + 1] & position[box - width] & position[box + width]
    )
