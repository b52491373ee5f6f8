"""Othello: a stone must enclose a line of the other colour, which turns. The most stones win.

  a b c d
1 . . . .     X moves first.
2 . O X .     A player with no such move must pass.
3 . X O .     The game ends when neither has one.
4 . . . .
"""

from functools import partial

import azero
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options, Pieces
from azero.game.spec import Mask

from .stones import DRAW, EMPTY, LARGEST_SIDE, MOVER, WINNER, StoneGame

DIRECTIONS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


class Othello(StoneGame):
    name, engine_game = "othello", "Othello"
    symmetries = ("mirror", "flip", "transpose")

    def __init__(self, size: int = 8) -> None:
        check_option("size", size, 4, LARGEST_SIDE)
        if size % 2:
            raise azero.InputError(f"The option 'size' must be even, not {size}.")
        self.set_board(size, size)
        self.max_moves, self.layout = 2 * size * size, azero.Cells(size, size, extra=["pass"])

    def start(self) -> Numbers:
        position, size = super().start(), self.options[0]
        top_left = (size // 2 - 1) * (size + 1)
        position[[top_left + offset for offset in (0, 1, size, size + 1)]] = 2, 1, 1, 2
        return position

    def set_up(self, pieces: Pieces, to_play: int) -> Numbers:
        position = super().set_up(pieces, to_play)
        end_if_stuck(position, self.options[0])
        return position

    def margin(self, state: Numbers) -> float:
        black, white = self.scores(state)
        return black - white

    def scores(self, state: Numbers) -> list[int]:
        return [self.pieces(state).count(seat) for seat in (0, 1)]

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        size, stone = options[0], 1 + position[MOVER]
        position[MOVER] = 1 - position[MOVER]
        if move == size * size:
            return
        position[move], (row, column) = stone, divmod(move, size)
        for down, right in DIRECTIONS:
            for steps in range(enclosed(position, size, stone, row, column, down, right)):
                position[move + (steps + 1) * (down * size + right)] = stone
        end_if_stuck(position, size)

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        size, must_pass = options[0], True
        for row in range(size):
            for column in range(size):
                if can_place(position, size, 1 + position[MOVER], row, column):
                    allowed[row * size + column], must_pass = True, False
        allowed[size * size] = must_pass


@azero.compiled
def enclosed(
    position: Numbers, size: int, stone: int, row: int, column: int, down: int, right: int
) -> int:
    """How many of the other's stones turn in one direction."""
    count, row, column = 0, row + down, column + right
    while 0 <= row < size and 0 <= column < size:
        if position[row * size + column] != 3 - stone:
            return count if position[row * size + column] == stone else 0
        count, row, column = count + 1, row + down, column + right
    return 0


@azero.compiled
def can_place(position: Numbers, size: int, stone: int, row: int, column: int) -> bool:
    if position[row * size + column] == EMPTY:
        for down, right in DIRECTIONS:
            if enclosed(position, size, stone, row, column, down, right):
                return True
    return False


@azero.compiled
def can_move(position: Numbers, size: int, stone: int) -> bool:
    for row in range(size):
        for column in range(size):
            if can_place(position, size, stone, row, column):
                return True
    return False


@azero.compiled
def end_if_stuck(position: Numbers, size: int) -> None:
    stone = 1 + position[MOVER]
    if not can_move(position, size, stone) and not can_move(position, size, 3 - stone):
        cells = position[: size * size]
        lead = (cells == 1).sum() - (cells == 2).sum()
        position[WINNER] = 1 if lead > 0 else 2 if lead < 0 else DRAW


othello6 = partial(Othello, size=6)
