"""Looks into states, whose types only their author knows."""

from enum import Enum
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from azero.game.base import Game
from azero.game.rules import FastRules
from azero.game.spec import CHANCE, Floats, Integers, Mask, States
from azero.game.state.schema import field_values, is_record_class, with_fields
from azero.game.values import attributes

_DEEPEST = 6


class StateInfo(NamedTuple):
    """All that the rules say about one state."""

    to_play: int
    legal: Mask  # as the mover sees them
    numbers: Floats  # the mover's view, the chances, or the result

    @classmethod
    def at(cls, game: Game, states: States) -> "StateInfo":
        to_play, legal, returns = game.status(states)
        if (mover := int(to_play[0])) < 0:
            return cls(mover, legal[0], (game.chances(states) if mover == CHANCE else returns)[0])
        seen = legal[0, game.spec.views.moves[mover]] if game.spec.views else legal[0]
        return cls(mover, seen, game.observe(states, to_play)[0])

    def same(self, other: "StateInfo") -> bool:
        return (
            self.to_play == other.to_play
            and np.array_equal(self.legal, other.legal)
            and np.array_equal(self.numbers, other.numbers)
        )


def contents(game: Game, states: States) -> Any:
    """Copy the plain parts of a batch of one, so that they can be compared later."""
    return _plain(game.decoder.state(states), _DEEPEST)


def _plain(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, int | str | bytes):
        return value
    if isinstance(value, Number | np.generic):
        return repr(value)  # so that NaN equals itself
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.tobytes()
    if not depth:
        return None
    if isinstance(value, set | frozenset):
        return len(value)
    if isinstance(value, list | tuple | bytearray | np.ndarray):
        return [_plain(item, depth - 1) for item in value]
    if isinstance(value, dict):
        return [_plain(item, depth - 1) for item in value.values()]
    return [_plain(getattr(value, name), depth - 1) for name in attributes(value)]


def transformed_state(game: Game, cells: Integers) -> States | None:
    """Guess the first state with its board transformed, if it holds only boards and small flags."""
    if not (layout := game.spec.layout):
        return None

    def transform(value: Any) -> Any:
        if (
            value is None
            or isinstance(value, Enum)
            or (isinstance(value, int | np.integer) and abs(int(value)) <= 1)
        ):
            return value
        if isinstance(value, np.ndarray) and value.size == layout.cells:
            return value.ravel()[cells].reshape(value.shape)
        if isinstance(value, str) and len(value) == layout.cells:
            return "".join(value[cell] for cell in cells)
        if type(value) in (set, frozenset) and value <= places.keys():
            return type(value)(map(places.get, value))
        if type(value) is dict and value.keys() <= places.keys():
            return {places[cell]: piece for cell, piece in value.items()}
        if is_record_class(type(value)):
            return with_fields(type(value), map(transform, field_values(value)))
        if type(value) not in (list, tuple):
            raise TypeError
        if len(value) == layout.cells:
            return type(value)(value[cell] for cell in cells)
        if [len(row) for row in value if isinstance(row, list | tuple | str)] == rows:
            flat = transform([item for row in value for item in row])
            kind = type(value[0])
            lines = (flat[start : start + rows[0]] for start in range(0, len(flat), rows[0]))
            return type(value)(map("".join if kind is str else kind, lines))
        return type(value)(map(transform, value))

    places = {
        divmod(int(old), layout.columns): divmod(new, layout.columns)
        for new, old in enumerate(cells)
    }
    rows = [layout.columns] * layout.rows
    state = game.decoder.state(game.initial(1))
    try:
        if not isinstance(game.rules, FastRules):
            return game.decoder.encode(transform(state))
        board = state[: layout.cells]  # the board usually comes first
        rest = state[layout.cells :]
        return game.decoder.encode(np.r_[transform(board), transform(rest.tolist())])
    except (TypeError, ValueError):
        return None
