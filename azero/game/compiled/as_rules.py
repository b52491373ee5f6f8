"""`FastRules` with `azero.Paths`, as the ordinary `Rules` that the one game of paths calls."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numba.core.errors import NumbaError
from numpy.typing import NDArray

from azero.core.jit import compiled
from azero.errors import InputError
from azero.game.compiled.members import as_position, read_members
from azero.game.layout import Paths
from azero.game.rules import FastRules, Numbers, Rules
from azero.game.spec import OVER, Floats

_compiled_once = cache(compiled)


class NumberedPath(int):
    """The number that fast rules know a move by, which can also be read as its parts."""

    parts: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: int) -> Any:
        return self.parts[index]


class AsRules(Rules):
    def __init__(self, rules: FastRules, layout: Paths) -> None:
        self._rules = rules
        self._layout = layout
        self._members = read_members(rules)
        self._compiled = {name: _compiled_once(f) for name, f in self._members.functions.items()}
        self._path = cache(self._new_path)

    def start(self) -> Numbers:
        return self._members.start.copy()

    def checked(self, state: Any) -> Numbers:
        return as_position(state, len(self._members.start), type(self._rules).__name__)

    def result(self, state: Numbers) -> Sequence[float] | None:
        result = np.zeros(self._rules.players, np.float32)
        if self._call("judge", state, result) != OVER:
            return None
        ends = {float(np.float32(end)): end for end in self._rules.result_range}  # undo rounding
        return [ends.get(number, number) for number in result.tolist()]

    def to_play(self, state: Numbers) -> int:
        return int(self._call("judge", state, np.zeros(self._rules.players, np.float32)))

    def legal(self, state: Numbers) -> Iterable[NumberedPath]:
        allowed = np.zeros(self._layout.cells**2 + len(self._layout.extra), np.bool_)
        self._call("legal", state, allowed)
        return map(self._path, allowed.nonzero()[0].tolist())

    def play(self, state: Numbers, move: int) -> Numbers:
        after = state.copy()
        self._call("play", after, int(move))
        return after

    def observe(self, state: Numbers) -> Floats:
        view = np.zeros(self._rules.observation_shape, np.float32)
        self._call("observe", state, view.ravel())
        return view

    def chance(self, state: Numbers) -> Iterable[tuple[int, float]]:
        probabilities = np.zeros(self._members.outcomes, np.float32)
        if self._members.outcomes:
            self._call("chance", state, probabilities)
        return enumerate(probabilities.tolist())

    def _new_path(self, number: int) -> NumberedPath:
        parts = list(self._layout.parts)
        path = NumberedPath(number)
        path.parts = tuple(parts[action] for action in self._layout.actions_of(number))
        return path

    def _call(self, method: str, state: Numbers, last: NDArray[Any] | int) -> Any:
        before = state.copy() if method == "play" else state
        try:
            return self._compiled[method](state, self._members.options, last)
        except NumbaError as error:
            raise InputError(f"numba cannot compile `{method}`. {error}") from None
        except Exception:
            self._members.functions[method](before, self._members.options, last)  # tells the line
            raise
