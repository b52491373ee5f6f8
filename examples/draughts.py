"""English draughts. Try: azero train examples/draughts.py"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

import azero

SIDE, QUIET_LIMIT = 8, 40  # that many moves with no capture are a draw
EMPTY, MAN, KING = 0, 1, 2  # on the board, those of seat 1 are negative
DARK = [(row, column) for row in range(SIDE) for column in range(SIDE) if (row + column) % 2]
DIAGONALS = [(-1, -1), (-1, 1), (1, -1), (1, 1)]
Path = tuple[tuple[int, int], ...]


@dataclass
class State:
    board: np.ndarray
    seat: int = 0
    quiet_moves: int = 0


def may_go(piece: int, row: int, column: int, down: int) -> bool:
    return 0 <= row < SIDE and 0 <= column < SIDE and (abs(piece) == KING or piece * down < 0)


def jumps(board: np.ndarray, path: Path, taken: Path = ()) -> Iterator[Path]:
    """A chain of jumps goes on for as long as it can."""
    row, column = path[-1]
    has_ended = len(taken) > 0
    for down, right in DIAGONALS:
        over, to = (row + down, column + right), (row + 2 * down, column + 2 * right)
        is_capture = may_go(board[path[0]], *to, down) and board[over] * board[path[0]] < 0
        if is_capture and over not in taken and (board[to] == EMPTY or to == path[0]):
            yield from jumps(board, (*path, to), (*taken, over))
            has_ended = False
    if has_ended:
        yield path


class Draughts(azero.Rules):
    max_moves, zero_sum = 1000, True
    layout = azero.Paths(SIDE, SIDE)
    views = "same", "half-turn"

    def start(self) -> State:
        board = np.zeros((SIDE, SIDE), np.int8)
        for row, column in DARK:
            board[row, column] = -MAN if row < 3 else MAN if row > 4 else EMPTY
        return State(board)

    def to_play(self, state: State) -> int:
        return state.seat

    def legal(self, state: State) -> list[Path]:
        """A player who can capture must do so."""
        board = state.board
        own = [cell for cell in DARK if board[cell] * (1 - 2 * state.seat) > 0]
        return [move for cell in own for move in jumps(board, (cell,))] or [
            ((row, column), (row + down, column + right))
            for row, column in own
            for down, right in DIAGONALS
            if may_go(board[row, column], row + down, column + right, down)
            and board[row + down, column + right] == EMPTY
        ]

    def play(self, state: State, move: Path) -> None:
        piece = state.board[move[0]]
        is_crowned = move[-1][0] == (0, SIDE - 1)[state.seat]
        state.board[move[0]] = EMPTY
        state.board[move[-1]] = KING * np.sign(piece) if is_crowned else piece
        state.quiet_moves += 1
        for (row, column), (to_row, to_column) in pairwise(move):
            if abs(row - to_row) == 2:
                state.board[(row + to_row) // 2, (column + to_column) // 2] = EMPTY
                state.quiet_moves = 0
        state.seat = 1 - state.seat

    def result(self, state: State) -> list[int] | None:
        if not self.legal(state):
            return [1, -1] if state.seat else [-1, 1]
        return [0, 0] if state.quiet_moves >= QUIET_LIMIT else None

    def observe(self, state: State) -> np.ndarray:
        """The mover's men and kings, the other's, and how near a draw is."""
        view = np.zeros((SIDE, SIDE, 5), np.float32)
        for row, column in DARK:
            if piece := state.board[row, column] * (1 - 2 * state.seat):
                view[row, column, abs(piece) - 1 + 2 * (piece < 0)] = 1
        view[..., 4] = state.quiet_moves / QUIET_LIMIT
        return view

    def pieces(self, state: State) -> list[tuple[int, str] | None]:
        labels = {MAN: (0, ""), KING: (0, "K"), -MAN: (1, ""), -KING: (1, "K")}
        return [labels.get(piece) for piece in state.board.flat]
