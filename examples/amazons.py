"""The Game of the Amazons on 6x6. Try: azero train examples/amazons.py

An amazon moves like a chess queen, and then shoots an arrow in the same way, which blocks its cell
for good. Whoever cannot move has lost.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import azero

SIDE = 6
EMPTY, ARROW = -1, 2  # on the board, beside the seats 0 and 1
FIRST_AMAZONS = [(4, 0), (4, 5), (5, 1), (5, 4)]
CELLS = [(row, column) for row in range(SIDE) for column in range(SIDE)]
DIRECTIONS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]

Cell = tuple[int, int]
Move = tuple[Cell, Cell, Cell]


@dataclass
class State:
    board: NDArray[np.int8]
    seat: int = 0


def ray(row: int, column: int, down: int, right: int) -> list[Cell]:
    cells = ((row + step * down, column + step * right) for step in range(1, SIDE))
    return [cell for cell in cells if cell in CELLS]


RAYS = {cell: [line for way in DIRECTIONS if (line := ray(*cell, *way))] for cell in CELLS}


def reachable(board: NDArray[np.int8], start: Cell, vacated: Cell) -> Iterator[Cell]:
    for line in RAYS[start]:
        for cell in line:
            if board[cell] != EMPTY and cell != vacated:
                break
            yield cell


class Amazons(azero.Rules):
    max_moves = SIDE * SIDE
    zero_sum = True
    layout = azero.Paths(SIDE, SIDE)
    symmetries = "mirror", "quarter-turn"

    def start(self) -> State:
        board = np.full((SIDE, SIDE), EMPTY, np.int8)
        for row, column in FIRST_AMAZONS:
            board[row, column] = 0
            board[SIDE - 1 - row, column] = 1
        return State(board)

    def to_play(self, state: State) -> int:
        return state.seat

    def legal(self, state: State) -> list[Move]:
        return [
            (start, to, arrow)
            for start in CELLS
            if state.board[start] == state.seat
            for to in reachable(state.board, start, start)
            for arrow in reachable(state.board, to, start)
        ]

    def play(self, state: State, move: Move) -> None:
        start, to, arrow = move
        state.board[start] = EMPTY
        state.board[to] = state.seat
        state.board[arrow] = ARROW
        state.seat = 1 - state.seat

    def result(self, state: State) -> list[int] | None:
        board = state.board
        for cell in CELLS:
            if board[cell] == state.seat and any(board[line[0]] == EMPTY for line in RAYS[cell]):
                return None
        return [1, -1] if state.seat else [-1, 1]

    def observe(self, state: State) -> NDArray[np.bool_]:
        """The mover's amazons, the other's, and the empty cells."""
        board = state.board
        return np.stack([board == state.seat, board == 1 - state.seat, board == EMPTY], axis=-1)

    def pieces(self, state: State) -> list[int | str | None]:
        labels: dict[int, int | str] = {0: 0, 1: 1, ARROW: "#"}
        return [labels.get(owner) for owner in state.board.ravel().tolist()]
