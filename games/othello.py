"""Othello: a stone must enclose a line of the other colour, which turns. The most stones win.

  a b c d
1 . . . .     X moves first.
2 . O X .     A player with no such move must pass.
3 . X O .     The game ends when neither has one.
4 . . . .
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import azero
from azero.game.declaration import check_option
from azero.game.rules import Pieces

from .stones import LARGEST_SIDE

EMPTY = -1
DIRECTIONS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


@dataclass
class State:
    board: NDArray[np.int8]  # each cell's owner
    seat: int = 0
    is_over: bool = False


class Othello(azero.Rules):
    name = "othello"
    engine_game = "Othello"
    zero_sum = stone_planes = True
    symmetries = ("mirror", "flip", "transpose")

    def __init__(self, size: int = 8) -> None:
        check_option("size", size, 4, LARGEST_SIDE)
        if size % 2:
            raise azero.InputError(f"The option 'size' must be even, not {size}.")
        self.size = size
        self.pass_move = size * size
        self.max_moves = 2 * size * size
        self.layout = azero.Cells(size, size, extra=["pass"])

    def start(self) -> State:
        board = np.full((self.size, self.size), EMPTY, np.int8)
        middle = slice(self.size // 2 - 1, self.size // 2 + 1)
        board[middle, middle] = [[1, 0], [0, 1]]
        return State(board)

    def to_play(self, state: State) -> int:
        return state.seat

    def legal(self, state: State) -> list[int]:
        moves = [
            row * self.size + column
            for row in range(self.size)
            for column in range(self.size)
            if self.can_place(state, state.seat, row, column)
        ]
        return moves or [self.pass_move]

    def play(self, state: State, move: int) -> None:
        seat = state.seat
        state.seat = 1 - seat
        if move == self.pass_move:
            return
        row, column = divmod(move, self.size)
        state.board[row, column] = seat
        for down, right in DIRECTIONS:
            for steps in range(1, 1 + self.enclosed(state, seat, row, column, down, right)):
                state.board[row + steps * down, column + steps * right] = seat
        state.is_over = self.is_stuck(state)

    def result(self, state: State) -> tuple[int, int] | None:
        if not state.is_over:
            return None
        winner = int(np.sign(self.margin(state)))
        return winner, -winner

    def observe(self, state: State) -> NDArray[np.bool_]:
        """The mover's stones, the other's, and the empty cells."""
        board = state.board
        return np.stack([board == state.seat, board == 1 - state.seat, board == EMPTY], axis=-1)

    def enclosed(
        self, state: State, seat: int, row: int, column: int, down: int, right: int
    ) -> int:
        """Count the other's stones that turn in one direction."""
        count = 0
        row += down
        column += right
        while 0 <= row < self.size and 0 <= column < self.size:
            if state.board[row, column] != 1 - seat:
                return count if state.board[row, column] == seat else 0
            count += 1
            row += down
            column += right
        return 0

    def can_place(self, state: State, seat: int, row: int, column: int) -> bool:
        if state.board[row, column] == EMPTY:
            for down, right in DIRECTIONS:
                if self.enclosed(state, seat, row, column, down, right):
                    return True
        return False

    def is_stuck(self, state: State) -> bool:
        """Whether neither seat can place a stone."""
        for seat in state.seat, 1 - state.seat:
            for row in range(self.size):
                for column in range(self.size):
                    if self.can_place(state, seat, row, column):
                        return False
        return True

    def set_up(self, pieces: Pieces, to_play: int) -> State:
        owners = [seat if seat in (0, 1) else EMPTY for seat in pieces]
        state = State(np.array(owners, np.int8).reshape(self.size, self.size), to_play)
        state.is_over = self.is_stuck(state)
        return state

    def pieces(self, state: State) -> Pieces:
        return [None if owner == EMPTY else owner for owner in state.board.ravel().tolist()]

    def scores(self, state: State) -> list[int]:
        return [int(np.sum(state.board == seat)) for seat in (0, 1)]

    def margin(self, state: State) -> int:
        black, white = self.scores(state)
        return black - white


othello6 = partial(Othello, size=6)
