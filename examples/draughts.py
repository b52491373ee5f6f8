"""English draughts. Try: azero train examples/draughts.py"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

import azero

SIDE = 8
QUIET_LIMIT = 40  # that many moves with no capture are a draw
EMPTY, MAN, KING = 0, 1, 2  # on the board, those of seat 1 are negative
DARK = [(row, column) for row in range(SIDE) for column in range(SIDE) if (row + column) % 2]
DIAGONALS = [(-1, -1), (-1, 1), (1, -1), (1, 1)]

Board = NDArray[np.int8]
Cell = tuple[int, int]
Move = tuple[Cell, ...]


@dataclass
class State:
    board: Board
    seat: int = 0
    quiet_moves: int = 0

    def owns(self, cell: Cell) -> bool:
        return bool(self.board[cell] * (1 - 2 * self.seat) > 0)


def may_go(piece: int, row: int, column: int, down: int) -> bool:
    """A man moves only forwards, which is up for seat 0."""
    return 0 <= row < SIDE and 0 <= column < SIDE and (abs(piece) == KING or piece * down < 0)


def jumps(board: Board, path: Move, taken: tuple[Cell, ...] = ()) -> Iterator[Move]:
    """A chain of jumps goes on for as long as it can."""
    piece = board[path[0]]
    row, column = path[-1]
    has_ended = len(taken) > 0
    for down, right in DIAGONALS:
        over = row + down, column + right
        to = row + 2 * down, column + 2 * right
        is_capture = may_go(piece, to[0], to[1], down) and board[over] * piece < 0
        if is_capture and over not in taken and (board[to] == EMPTY or to == path[0]):
            yield from jumps(board, (*path, to), (*taken, over))
            has_ended = False
    if has_ended:
        yield path


def steps(board: Board, cell: Cell) -> Iterator[Move]:
    for down, right in DIAGONALS:
        to = cell[0] + down, cell[1] + right
        if may_go(board[cell], to[0], to[1], down) and board[to] == EMPTY:
            yield cell, to


class Draughts(azero.Rules):
    max_moves = 1000
    zero_sum = True
    layout = azero.Paths(SIDE, SIDE)
    views = "same", "half-turn"

    def start(self) -> State:
        board = np.zeros((SIDE, SIDE), np.int8)
        for row, column in DARK:
            board[row, column] = -MAN if row < 3 else MAN if row > 4 else EMPTY
        return State(board)

    def to_play(self, state: State) -> int:
        return state.seat

    def legal(self, state: State) -> list[Move]:
        """A player who can capture must do so."""
        own = [cell for cell in DARK if state.owns(cell)]
        captures = [move for cell in own for move in jumps(state.board, (cell,))]
        return captures or [move for cell in own for move in steps(state.board, cell)]

    def play(self, state: State, move: Move) -> None:
        board = state.board
        piece = board[move[0]]
        is_crowned = move[-1][0] == (0, SIDE - 1)[state.seat]
        board[move[0]] = EMPTY
        board[move[-1]] = KING * np.sign(piece) if is_crowned else piece
        state.quiet_moves += 1
        for (row, column), (to_row, to_column) in pairwise(move):
            if abs(row - to_row) == 2:
                board[(row + to_row) // 2, (column + to_column) // 2] = EMPTY
                state.quiet_moves = 0
        state.seat = 1 - state.seat

    def result(self, state: State) -> list[int] | None:
        can_step = any(any(steps(state.board, cell)) for cell in DARK if state.owns(cell))
        if not (can_step or self.legal(state)):
            return [1, -1] if state.seat else [-1, 1]
        return [0, 0] if state.quiet_moves >= QUIET_LIMIT else None

    def observe(self, state: State) -> NDArray[np.float32]:
        """The mover's men and kings, the other's, and how near a draw is."""
        view = np.zeros((SIDE, SIDE, 5), np.float32)
        for row, column in DARK:
            if piece := state.board[row, column]:
                view[row, column, abs(piece) - 1 + (0 if state.owns((row, column)) else 2)] = 1
        view[..., 4] = state.quiet_moves / QUIET_LIMIT
        return view

    def pieces(self, state: State) -> list[tuple[int, str] | None]:
        return [
            (int(piece < 0), "K" if abs(piece) == KING else "") if piece else None
            for piece in state.board.flat
        ]
