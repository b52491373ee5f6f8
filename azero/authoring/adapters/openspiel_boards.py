"""Boards for some of OpenSpiel's games, which has only text and the names of moves."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Rows = list[list[Any]]  # as `pieces` gives them
Cells = list[tuple[int, int]]

_CHECKERS = {"o": 0, "8": (0, "K"), "+": 1, "*": (1, "K")}


class Board(NamedTuple):
    look: str
    pieces: Callable[[Any], Rows]
    move_cells: Callable[[Any, str], Cells]  # from a state and a move's name
    scores: Callable[[Any], list[str] | None] = lambda state: None


def _cells(state: Any, name: str) -> Cells:
    """`b3` is in the second column and the third row."""
    return [
        (int(row) - 1, ord(column) - ord("a")) for column, row in re.findall(r"([a-z])(\d+)", name)
    ]


def _planes(state: Any) -> Any:
    return np.reshape(state.observation_tensor(0), state.get_game().observation_tensor_shape())


def _quoridor_pieces(state: Any) -> Rows:
    """The first planes are each seat's pawn. The walls are only in the text."""
    planes = _planes(state)
    lines = str(state).splitlines()[2:]
    side = planes.shape[-1]
    rows: Rows = [
        ["#" if mark in "|-+" else None for mark in line[3::2].ljust(side)[:side]]
        for line in lines[:side]
    ]
    for seat, row, column in np.argwhere(planes[: state.num_players()]).tolist():
        rows[row][column] = seat
    return rows


def _quoridor_cells(state: Any, name: str) -> Cells:
    """A wall is picked by its left or upper half."""
    ((row, column),) = _cells(state, name)
    return [(2 * row + name.endswith("h"), 2 * column + name.endswith("v"))]


def _walls_in_hand(state: Any) -> list[str]:
    return [f"{count} in hand" for count in re.findall(r"\d+", str(state).splitlines()[0])[1:]]


def _stones(state: Any, marks: str) -> Rows:
    rows = (re.findall(f"[.{marks}]", line) for line in str(state).splitlines())
    return [[None if mark == "." else marks.index(mark) for mark in row] for row in rows if row]


def _hex_pieces(state: Any) -> Rows:
    """In its explicit text, the first player's stones are x, y, z and X."""
    lines = str(state).lower().splitlines()
    return [[None if m == "." else int(m not in "xyz") for m in line.split()] for line in lines]


def _y_pieces(state: Any) -> Rows:
    rows = _stones(state, "O@")
    return [row + [" "] * (len(rows) - len(row)) for row in rows]


def _havannah_pieces(state: Any) -> Rows:
    rows = _stones(state, "O@")
    holes = ([" "] * (len(rows) - len(row)) for row in rows)
    return [
        gap + row if 2 * number < len(rows) else row + gap
        for number, (row, gap) in enumerate(zip(rows, holes, strict=True))
    ]


def _havannah_cells(state: Any, name: str) -> Cells:
    """Its columns lean the other way."""
    side = state.get_game().get_parameters()["board_size"]
    return [(row, column - row + side - 1) for row, column in _cells(state, name)]


def _checkers_pieces(state: Any) -> Rows:
    columns = state.get_game().get_parameters()["columns"]
    return [list(map(_CHECKERS.get, line[-columns:])) for line in str(state).splitlines()[:-1]]


def _checkers_cells(state: Any, name: str) -> Cells:
    rows = state.get_game().get_parameters()["rows"]
    return [(rows - 1 - row, column) for row, column in _cells(state, name)]


BOARDS = {
    "checkers": Board("discs", _checkers_pieces, _checkers_cells),
    "havannah": Board("hexagons", _havannah_pieces, _havannah_cells),
    "hex": Board("hexagons", _hex_pieces, _cells),
    "quoridor": Board("walls", _quoridor_pieces, _quoridor_cells, _walls_in_hand),
    "y": Board("hexagons", _y_pieces, _cells),
}
