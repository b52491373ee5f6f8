"""Looks into states, whose types only their author knows."""

import dataclasses
from functools import cached_property
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from azero.game.base import CHANCE, Floats, Game, Integers, Mask, States
from azero.game.layout import Layout
from azero.game.plain import Node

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


def contents(states: States) -> Any:
    """Copy the plain parts of a batch of one, so that they can be compared later."""
    return _plain(states[0].state if isinstance(states[0], Node) else states[0], _DEEPEST)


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
    return [_plain(getattr(value, name), depth - 1) for name in _attributes(value)]


def _attributes(value: Any) -> list[str]:
    """List an object's attributes, without private and cached ones, which may be lazy."""
    is_record = dataclasses.is_dataclass(value)
    names = (
        [f.name for f in dataclasses.fields(value)] if is_record else getattr(value, "__dict__", ())
    )
    return [
        name
        for name in names
        if name[0] != "_" and not isinstance(getattr(type(value), name, None), cached_property)
    ]


def transformed_state(states: States, layout: Layout, cells: Integers) -> States | None:
    """Guess the state with its board transformed, if it holds only boards and small flags."""

    def transform(value: Any) -> Any:
        if value is None or (isinstance(value, int | np.integer) and abs(int(value)) <= 1):
            return value
        if isinstance(value, np.ndarray) and value.size == layout.cells:
            return value.ravel()[cells].reshape(value.shape)
        if isinstance(value, str) and len(value) == layout.cells:
            return "".join(value[cell] for cell in cells)
        if type(value) not in (list, tuple):
            raise TypeError
        if len(value) == layout.cells:
            return type(value)(value[cell] for cell in cells)
        if [len(row) for row in value if isinstance(row, list | tuple | str)] == rows:
            flat, kind = transform([item for row in value for item in row]), type(value[0])
            lines = (flat[start : start + rows[0]] for start in range(0, len(flat), rows[0]))
            return type(value)(map("".join if kind is str else kind, lines))
        return type(value)(map(transform, value))

    rows, state, transformed = [layout.columns] * layout.rows, states[0], states.copy()
    try:
        if isinstance(state, Node):
            transformed[0] = state._replace(state=transform(state.state))
        else:  # a fast game's board usually comes first
            transformed[0] = np.r_[
                transform(state[: layout.cells]), transform(state[layout.cells :].tolist())
            ]
    except (TypeError, ValueError):
        return None
    return transformed
