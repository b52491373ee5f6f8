"""What a person sees of a position, in the terminal and in the browser alike."""

import pprint
from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np

from azero.errors import RulesError, brief
from azero.game import error_location
from azero.game.base import Game
from azero.game.layout import Columns
from azero.game.position import own_state
from azero.game.positions import Positions, choices, place
from azero.play.move_list import MoveList
from azero.play.stones import NOBODY, StoneEncoding, find_encoding

Answer = TypeVar("Answer")


class Piece(NamedTuple):
    seat: int | None
    label: str = ""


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
        self.game, self.layout = game, game.spec.layout
        self.marks = list(game.rules.marks[: game.spec.players])

    @cached_property
    def has_coordinates(self) -> bool:
        """Whether the names of rows and columns are what the names of moves are made of."""
        layout = self.layout
        return bool(layout and self.game.move_name(0) == layout.move_name(0))

    def scene(self, record: MoveList) -> Scene:
        position, pieces = record.position, self._pieces(record)
        text = self._ask("draw", position, str)
        if text is None and pieces is None:
            text = pprint.pformat(own_state(position), width=48, compact=True)
        scores = self._ask("scores", position, lambda scores: list(map(str, scores)))
        is_won = self.layout and not position.live[0] and position.status.returns.any()
        winning = self._ask("winning_cells", position, self._cells) if is_won else None
        return Scene(pieces, text or "", scores, self._last_cells(record, pieces), winning or [])

    def must_pass(self, position: Positions) -> bool:
        """Whether the only legal move of a batch of one is a pass."""
        if len(moves := np.flatnonzero(position.status.legal[0]).tolist()) != 1:
            return False
        names = self.game.move_name(moves[0]), self._ask("explain", position, str, moves[0])
        return any(str(name).lower() == "pass" for name in names)

    def options(self, record: MoveList) -> list[Option]:
        """Return the legal moves, or the outcomes of chance."""
        position, layout = record.position, self.layout
        if position.rolling[0]:
            return [Option(name, [], None) for name in choices(position)]
        return [
            Option(name, layout.path(m) if layout else [], self._ask("explain", position, str, m))
            for name, m in choices(position).items()
        ]

    def _pieces(self, record: MoveList) -> list[Piece | None] | None:
        if not self.layout:
            return None
        pieces = self._ask("pieces", record.position, self._checked)
        if pieces is None and self._encoding:
            return self._checked(self._encoding.stones(record).tolist())
        return pieces

    @cached_property
    def _encoding(self) -> StoneEncoding | None:
        return find_encoding(self.game)

    def _last_cells(self, record: MoveList, pieces: list[Piece | None] | None) -> list[int]:
        if not (self.layout and record.decision):
            return []
        path = self.layout.path(record.position.histories[0][len(record.decision.histories[0])])
        if not (path and isinstance(self.layout, Columns)):
            return path
        before = self._pieces(MoveList((), (), record.decision, None))
        column = range(path[0], self.layout.cells, self.layout.columns)
        return [cell for cell in column if pieces and before and pieces[cell] != before[cell]]

    def _checked(self, cells: Any) -> list[Piece | None]:
        assert self.layout
        pieces = list(map(self._piece, cells))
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
        self, method: str, position: Positions, convert: Callable[[Any], Answer], *move: int
    ) -> Answer | None:
        try:
            answer = getattr(self.game.rules, method)(own_state(position), *move)
            return None if answer is None else convert(answer)
        except Exception as error:
            is_raised = error_location.users_line(error)
            wrong = error_location.raised(error) if is_raised else f"gives a wrong answer ({error})"
            raise RulesError(method, wrong, place(self.game, position.histories[0])) from error


def winners(record: MoveList) -> list[int]:
    """Return the seats with the best result of a finished game. A draw has all of them."""
    (result,) = record.position.status.returns
    return list(np.flatnonzero(result == result.max()).tolist())
