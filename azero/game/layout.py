"""What a game's moves mean on its grid. Move names and symmetries follow from that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Turn = Callable[[Indices], Indices]  # rearranges a grid

MIRROR: Turn = np.fliplr
FLIP: Turn = np.flipud
TRANSPOSE: Turn = np.transpose


@dataclass(frozen=True)
class Layout:
    rows: int
    columns: int

    def move_name(self, move: int) -> str:
        raise NotImplementedError

    def turned_moves(self, turn: Turn) -> Indices:
        """For each move on the turned board, the move that it was before."""
        raise NotImplementedError

    def turned_cells(self, turn: Turn) -> Indices:
        return turn(np.arange(self.rows * self.columns).reshape(self.rows, self.columns)).ravel()


class Cells(Layout):
    """A move is a cell, counted row by row from the top left: `a1`, `b1`, ..."""

    def move_name(self, move: int) -> str:
        row, column = divmod(move, self.columns)
        return f"{ascii_lowercase[column]}{row + 1}"

    def turned_moves(self, turn: Turn) -> Indices:
        return self.turned_cells(turn)


class Columns(Layout):
    """A move is a column: `1`, `2`, ..."""

    def move_name(self, move: int) -> str:
        return str(move + 1)

    def turned_moves(self, turn: Turn) -> Indices:
        return self.turned_cells(turn)[: self.columns] % self.columns


class Steps(Layout):
    """A move is `4 * cell + direction`, written as column, row and direction: `13E`."""

    def move_name(self, move: int) -> str:
        row, column = divmod(move // 4, self.columns)
        return f"{column + 1}{row + 1}{'NESW'[move % 4]}"

    def turned_moves(self, turn: Turn) -> Indices:
        compass = turn(np.array([[-1, 0, -1], [3, -1, 1], [-1, 2, -1]]))
        directions = compass[[0, 1, 2, 1], [1, 2, 1, 0]]
        return (4 * self.turned_cells(turn)[:, None] + directions).ravel()


class Symmetries(NamedTuple):
    """Row `s` turns an example: `board[cells[s]]` and `pi[moves[s]]`. Row 0 changes nothing."""

    cells: Indices  # [symmetry, cell]
    moves: Indices  # [symmetry, action]


def derive_symmetries(layout: Layout, turns: Sequence[Turn]) -> Symmetries:
    """Every combination of the turns."""
    generators = [(layout.turned_cells(turn), layout.turned_moves(turn)) for turn in turns]
    group = [(layout.turned_cells(np.asarray), layout.turned_moves(np.asarray))]
    for cells, moves in group:  # grows while it is walked
        for more_cells, more_moves in generators:
            if not any((cells[more_cells] == known).all() for known, _ in group):
                group.append((cells[more_cells], moves[more_moves]))
    return Symmetries(np.array([cells for cells, _ in group]), np.array([m for _, m in group]))
