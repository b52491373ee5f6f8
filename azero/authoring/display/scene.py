"""What a person sees of a position, in the terminal and in the browser alike."""

import pprint
from collections.abc import Callable
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np

from azero.authoring.display.move_list import MoveList
from azero.authoring.display.stones import NOBODY, StoneEncoding, find_encoding
from azero.errors import RulesError, brief
from azero.game import error_location
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, move_names, place
from azero.game.declaration import has_method
from azero.game.layout import Cells, Columns, Layout, Paths
from azero.game.moves import choices, legal_moves
from azero.game.openings import sample_start
from azero.game.rules import BaseRules

Answer = TypeVar("Answer")
UNSHOWN = object()  # in place of a state that the rules may not draw


class Piece(NamedTuple):
    seat: int | None
    label: str = ""


NO_CELL = Piece(None, " ")  # a hole in the board, or a corner of a hexagonal one


class Option(NamedTuple):
    name: str
    path: list[int]  # its cells, if it has any
    explanation: str | None


class Scene(NamedTuple):
    pieces: list[Piece | None] | None  # for each cell of the layout, if they are known
    text: str  # the rules' own drawing; or else the bare state, if the pieces are not known
    scores: list[str] | None
    last: list[int]  # the cells of the last move
    winning: list[int]  # the cells that have won the game


class Renderer:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.marks = list(game.rules.marks[: game.spec.players])

    @cached_property
    def layout(self) -> Layout | None:
        """The game's own, or else a grid of the size that `pieces` gives."""
        if self.game.spec.layout or not has_method(self.game.rules, BaseRules, "pieces"):
            return self.game.spec.layout
        return self._ask("pieces", sample_start(self.game), _grid_of)

    @cached_property
    def holes(self) -> list[int]:
        """The cells of the grid that are not on the board."""
        pieces = self._ask("pieces", sample_start(self.game), self._checked) if self.layout else []
        return [cell for cell, piece in enumerate(pieces or ()) if piece == NO_CELL]

    @cached_property
    def has_coordinates(self) -> bool:
        """Whether the names of rows and columns are what the names of moves are made of."""
        if isinstance(layout := self.game.spec.layout, Paths):
            start = sample_start(self.game)
            actions, move = next(iter(legal_moves(start).items()))
            return move_names(self.game, actions, start.states) == [layout.move_name(move)]
        return bool(layout and self.game.names.move(0) == layout.move_name(0))

    def scene(self, record: MoveList) -> Scene:
        position = record.position
        pieces = self._pieces(record)
        text = self._ask("draw", position, str)
        if text is None and pieces is None:
            text = self._bare(position)
        scores = self._ask("scores", position, lambda scores: list(map(str, scores)))
        is_won = self.layout and not position.live[0] and position.status.returns.any()
        winning = self._ask("winning_cells", position, self._cells) if is_won else None
        return Scene(pieces, text or "", scores, self._last_cells(record, pieces), winning or [])

    def _state(self, position: PositionBatch) -> Any:
        """Return what the rules' methods for people get, or UNSHOWN."""
        return self.game.decoder.state(position.states)

    def _bare(self, position: PositionBatch) -> str:
        return pprint.pformat(self._state(position), width=48, compact=True)

    def must_pass(self, position: PositionBatch) -> bool:
        """Whether the only legal move of a batch of one is a pass."""
        if position.status.legal.sum() != 1 or len(moves := legal_moves(position)) != 1:
            return False
        (move,) = moves.values()
        names = self.game.names.by("move_name", move), self._ask("explain", position, str, move)
        return any(str(name).lower() == "pass" for name in names)

    def options(self, record: MoveList) -> list[Option]:
        """Return the legal moves, or the outcomes of chance."""
        if (position := record.position).rolling[0]:
            return [Option(name, [], None) for name in choices(position)]
        return [
            Option(
                self.game.names.by("move_name", move),
                self._path(position, actions, move),
                self._ask("explain", position, str, move),
            )
            for actions, move in legal_moves(position).items()
        ]

    def reasons(self, record: MoveList, options: list[Option]) -> dict[int, str]:
        """Return why no move begins on a cell, where the rules say so."""
        is_explained = has_method(self.game.rules, BaseRules, "explain_illegal")
        if not (self.layout and is_explained and record.to_play >= 0):
            return {}
        closed = set(range(self.layout.cells)) - {own.path[0] for own in options if own.path}
        reasons = {
            cell: self._ask("explain_illegal", record.position, str, cell) for cell in closed
        }
        return {cell: reason for cell, reason in reasons.items() if reason}

    def _path(self, position: PositionBatch, actions: History, move: Any) -> list[int]:
        cells = self._ask("move_cells", position, self._numbered, move) if self.layout else None
        if cells is not None or not (layout := self.game.spec.layout):
            return cells or []
        return layout.path(move if isinstance(layout, Paths) else actions[0])

    def _numbered(self, cells: Any) -> list[int]:
        assert self.layout
        shape = self.layout.rows, self.layout.columns
        return [int(np.ravel_multi_index(cell, shape)) for cell in cells]

    def _pieces(self, record: MoveList) -> list[Piece | None] | None:
        if not self.layout:
            return None
        pieces = self._ask("pieces", record.position, self._checked)
        if pieces is None and self._encoding:
            return self._checked(self._encoding.pieces(record))
        return pieces

    @cached_property
    def _encoding(self) -> StoneEncoding | None:
        return find_encoding(self.game)

    def _last_cells(self, record: MoveList, pieces: list[Piece | None] | None) -> list[int]:
        if not (self.layout and record.decision):
            return []
        since = record.position.histories[0][len(record.decision.histories[0]) :]
        moves = legal_moves(record.decision).items()
        made = next((actions, move) for actions, move in moves if since[: len(actions)] == actions)
        path = self._path(record.decision, *made)
        if not (path and isinstance(self.layout, Columns)):
            return path
        before = self._pieces(MoveList((), (), record.decision, None))
        column = range(path[0], self.layout.cells, self.layout.columns)
        return [cell for cell in column if pieces and before and pieces[cell] != before[cell]]

    def _checked(self, cells: Any) -> list[Piece | None]:
        assert self.layout
        cells = list(cells)
        pieces = list(map(self._piece, chain.from_iterable(cells) if _are_rows(cells) else cells))
        if len(pieces) != self.layout.cells:
            raise ValueError(f"{len(pieces)} cells, where the layout has {self.layout.cells}")
        return pieces

    def _cells(self, cells: Any) -> list[int]:
        assert self.layout
        if wrong := set(numbers := list(map(int, cells))) - set(range(self.layout.cells)):
            raise ValueError(f"the layout has no cell {min(wrong)}")
        return numbers

    def _piece(self, cell: Any) -> Piece | None:
        if isinstance(cell, str):
            return Piece(None, cell)
        seat, label = cell if isinstance(cell, tuple) and len(cell) == 2 else (cell, "")
        if seat is None or np.array_equal(seat, NOBODY):
            return None
        if not (isinstance(seat, Integral) and 0 <= int(seat) < len(self.marks)):
            raise ValueError(f"{brief(cell)} is not None, a seat, a label or (seat, label)")
        return Piece(int(seat), str(label))

    def _ask(
        self, method: str, position: PositionBatch, convert: Callable[[Any], Answer], *move: Any
    ) -> Answer | None:
        state = self._state(position)
        return None if state is UNSHOWN else self._call(method, position, convert, state, *move)

    def _call(
        self, method: str, position: PositionBatch, convert: Callable[[Any], Answer], *given: Any
    ) -> Answer | None:
        try:
            answer = getattr(self.game.rules, method)(*given)
            return None if answer is None else convert(answer)
        except Exception as error:
            is_raised = error_location.users_line(error)
            wrong = error_location.raised(error) if is_raised else f"gives a wrong answer ({error})"
            raise RulesError(method, wrong, place(position.game, position.histories[0])) from error


def _are_rows(cells: list[Any]) -> bool:
    return all(isinstance(row, list | np.ndarray) for row in cells)


def _grid_of(cells: Any) -> Layout | None:
    rows = list(cells)
    return Cells(len(rows), len(rows[0])) if rows and _are_rows(rows) else None


def winners(record: MoveList) -> list[int]:
    """Return the seats with the best result of a finished game. A draw has all of them."""
    (result,) = record.position.status.returns
    return list(np.flatnonzero(result == result.max()).tolist())
