"""What a game's moves mean on its grid. Move names and symmetries follow from that."""

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.errors import InputError, look_up

Indices = NDArray[np.int64]
Rearrange = Callable[[Indices], Indices]

TRANSFORMS: dict[str, Rearrange] = {
    "same": np.asarray,
    "mirror": np.fliplr,
    "flip": np.flipud,
    "half-turn": np.flip,
    "transpose": np.transpose,
    "anti-transpose": lambda grid: np.flip(grid).T,
    "quarter-turn": np.rot90,
    "three-quarter-turn": lambda grid: np.rot90(grid, 3),
}
_COMPASS = ("NW", "N", "NE", "W", "", "E", "SW", "S", "SE")
_WORD = re.compile(r"[^\s,-]+")
_END = "end"
_PART_PLANES = (
    "1 on the first cell of the move so far",
    "1 on its last cell",
    "1 on all its cells",
    "1 on the cells that may come next",
    "the number of its parts",
)
FIRST_CELL, LAST_CELL, ALL_CELLS, NEXT_CELLS, PART_COUNT, FIRST_WORD = range(len(_PART_PLANES) + 1)


@dataclass(frozen=True)
class Layout:
    """The moves on the grid come first, and then the `extra` ones, such as `pass`."""

    rows: int
    columns: int
    _: KW_ONLY
    extra: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not all(isinstance(side, int) and side > 0 for side in (self.rows, self.columns)):
            raise InputError(f"The sides of a layout must be whole numbers above 0: {self}.")
        if isinstance(self.extra, str):
            raise InputError(f"`extra` must be a list of names, as in extra=[{self.extra!r}].")

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @property
    def grid_moves(self) -> int:
        raise NotImplementedError

    @property
    def actions(self) -> int:
        return self.grid_moves + len(self.extra)

    @property
    def planes(self) -> list[str]:
        """What azero adds to the observation."""
        return []

    def move_name(self, move: int) -> str:
        return self._name(move) if move < self.grid_moves else self.extra[move - self.grid_moves]

    @property
    def column_names(self) -> list[str]:
        return list(map(_letters, range(self.columns)))

    @property
    def row_names(self) -> list[str]:
        """From the top down."""
        return [str(row + 1) for row in range(self.rows)]

    def cell_name(self, cell: int) -> str:
        row, column = divmod(cell, self.columns)
        return self._names[0][column] + self._names[1][row]

    @cached_property
    def _names(self) -> tuple[list[str], list[str]]:
        return self.column_names, self.row_names

    def path(self, move: int) -> list[int]:
        """Return the cells that a person picks to make the move, or none if it is off the grid."""
        return [move] if move < self.grid_moves else []

    def transformed(self, name: str) -> tuple[Indices, Indices]:
        """Return where each cell and each move of the transformed board comes from."""
        transform = look_up("transform", name, TRANSFORMS)
        grid = transform(np.arange(self.cells).reshape(self.rows, self.columns))
        if grid.shape != (self.rows, self.columns):
            raise InputError(f"'{name}' needs a square board, not {self.rows}x{self.columns}.")
        extra = np.arange(self.grid_moves, self.actions)
        moves = np.r_[self._transformed_moves(grid, transform), extra]
        if sorted(moves) != list(range(self.actions)):
            raise InputError(f"'{name}' does not transform the moves of {self} into each other.")
        return grid.ravel(), moves

    def _name(self, move: int) -> str:
        raise NotImplementedError

    def _transformed_moves(self, grid: Indices, transform: Rearrange) -> Indices:
        raise NotImplementedError


class Cells(Layout):
    """A move is a cell, counted row by row from the top left: `a1`, `b1`, ..."""

    @property
    def grid_moves(self) -> int:
        return self.cells

    def _name(self, move: int) -> str:
        return self.cell_name(move)

    def _transformed_moves(self, grid: Indices, transform: Rearrange) -> Indices:
        return grid.ravel()


class Columns(Layout):
    """A move is a column: `1`, `2`, ..."""

    @property
    def grid_moves(self) -> int:
        return self.columns

    @property
    def column_names(self) -> list[str]:
        return list(map(self._name, range(self.columns)))

    def _name(self, move: int) -> str:
        return str(move + 1)

    def _transformed_moves(self, grid: Indices, transform: Rearrange) -> Indices:
        return grid.ravel()[: self.columns] % self.columns


@dataclass(frozen=True)
class Steps(Layout):
    """A move is `cell * len(directions) + direction`, written as column, row, direction: `13E`."""

    directions: Sequence[str] = ("N", "E", "S", "W")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.directions or not set(self.directions) <= set(_COMPASS) - {""}:
            raise InputError(f"Directions must be among N, NE, E, SE, S, SW, W and NW: {self}.")

    @property
    def grid_moves(self) -> int:
        return self.cells * len(self.directions)

    @property
    def column_names(self) -> list[str]:
        """With two digits, 111E could be either of two cells."""
        digits = [str(column + 1) for column in range(self.columns)]
        return digits if self.columns < 10 else super().column_names

    def path(self, move: int) -> list[int]:
        cell, direction = divmod(move, len(self.directions))
        down, right = divmod(_COMPASS.index(self.directions[direction]), 3)
        row = cell // self.columns + down - 1
        column = cell % self.columns + right - 1
        is_on_grid = cell < self.cells and 0 <= row < self.rows and 0 <= column < self.columns
        return [cell, row * self.columns + column] if is_on_grid else []

    def _name(self, move: int) -> str:
        cell, direction = divmod(move, len(self.directions))
        return self.cell_name(cell) + self.directions[direction]

    def _transformed_moves(self, grid: Indices, transform: Rearrange) -> Indices:
        points = [_COMPASS.index(direction) for direction in self.directions]
        compass = np.full(len(_COMPASS), -self.grid_moves)  # no move has a direction left out
        compass[points] = np.arange(len(points))
        directions = transform(compass.reshape(3, 3)).ravel()[points]
        return (len(points) * grid.reshape(-1, 1) + directions).ravel()


@dataclass(frozen=True)
class Paths(Layout):
    """A move is a tuple of cells `(row, column)` and of words from `extra`: `c3-d4-e5`.

    Search and the network choose it one part at a time. Their actions are the cells, the words,
    and last one that ends a move which a longer one goes on from.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        taken = {_END, *map(self.cell_name, range(self.cells))}
        for word in self.extra:
            if not isinstance(word, str) or not _WORD.fullmatch(word) or word.lower() in taken:
                raise InputError(
                    f"`extra` cannot have {word!r}. Give each a word of its own, such as 'queen', "
                    f"that is not '{_END}' or the name of a cell."
                )
            taken.add(word.lower())

    @property
    def grid_moves(self) -> int:
        return self.cells

    @property
    def actions(self) -> int:
        return self.cells + len(self.extra) + 1

    @cached_property
    def parts(self) -> dict[object, int]:
        """The action of each cell and word, and of None for the end of a move."""
        cells = (divmod(cell, self.columns) for cell in range(self.cells))
        return {part: action for action, part in enumerate([*cells, *self.extra, None])}

    @property
    def planes(self) -> list[str]:
        """They show the move that is under way."""
        return [*_PART_PLANES, *(f"1 if the move so far has '{word}'" for word in self.extra)]

    def actions_of(self, move: Any) -> list[int]:
        """A fast game's move is `from * cells + to`, or `cells * cells` plus a word's index."""
        if not isinstance(move, Integral):
            return [self.parts[part] for part in move]
        start, end = divmod(int(move), self.cells)
        if start >= self.cells:
            return [int(move) - self.cells**2 + self.cells]
        return [start] if start == end else [start, end]

    def move_name(self, move: Any) -> str:
        return "-".join(map(self.part_name, self.actions_of(move)))

    def part_name(self, action: int) -> str:
        words = *self.extra, _END
        return self.cell_name(action) if action < self.cells else words[action - self.cells]

    def path(self, move: Any) -> list[int]:
        return [action for action in self.actions_of(move) if action < self.cells]

    def _transformed_moves(self, grid: Indices, transform: Rearrange) -> Indices:
        return grid.ravel()


def _letters(column: int) -> str:
    """Name a column as a spreadsheet does: a to z, and then aa."""
    laps, letter = divmod(column, len(ascii_lowercase))
    return (_letters(laps - 1) if laps else "") + ascii_lowercase[letter]


class Transforms(NamedTuple):
    """Rotations and reflections. Row `t` maps an example to `board[cells[t]]`, `pi[moves[t]]`."""

    cells: Indices  # [transform, cell]
    moves: Indices  # [transform, action]
    names: Sequence[str]

    @classmethod
    def of(cls, layout: Layout, names: Sequence[str]) -> "Transforms":
        cells, moves = zip(*map(layout.transformed, names), strict=True)
        return cls(np.array(cells), np.array(moves), names)

    @classmethod
    def none(cls, actions: int) -> "Transforms":
        """Return the identity alone. The whole observation counts as one cell."""
        return cls(np.zeros((1, 1), np.int64), np.arange(actions)[None], ["same"])

    def sources(self, size: int) -> NDArray[np.uint32]:
        """For each transform, say where each number of a flat board of that size comes from."""
        places = np.arange(size, dtype=np.uint32).reshape(self.cells.shape[1], -1)
        return places[self.cells].reshape(len(self.cells), size)

    def seen_by(self, views: "Transforms | None", seat: int) -> "Transforms":
        """Return these transforms of the real board as they act on a seat's view of it."""
        if views is None or len(self.names) == 1:  # the identity is the same in every view
            return self
        cells = views.cells[seat]
        moves = views.moves[seat]
        return Transforms(
            cells=np.argsort(cells)[self.cells[:, cells]],
            moves=np.argsort(moves)[self.moves[:, moves]],
            names=self.names,
        )


def derive_symmetries(layout: Layout, names: Sequence[str]) -> Transforms:
    """Return every combination of the named transforms. Row 0 is the identity."""
    group = list(dict.fromkeys(["same", *Transforms.of(layout, names).names]))
    square = np.arange(4).reshape(2, 2)
    name_of = {transform(square).tobytes(): name for name, transform in TRANSFORMS.items()}
    for first in group:  # grows while it is walked
        for second in names:
            both = name_of[TRANSFORMS[second](TRANSFORMS[first](square)).tobytes()]
            if both not in group:
                group.append(both)
    return Transforms.of(layout, group)
