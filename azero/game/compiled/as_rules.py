"""`FastRules` as ordinary `Rules`, through which Python explains a fault and names moves."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.game.compiled.fast_rules import FastProgram
from azero.game.layout import Paths
from azero.game.plain.paths import NumberedPath
from azero.game.rules import Numbers, Rules
from azero.game.spec import OVER, Floats, GameSpec


class AsRules(Rules):
    def __init__(self, program: FastProgram, spec: GameSpec) -> None:
        self._program = program
        self._rules = program.rules
        self._spec = spec
        self._move = cache(self._new_move)

    def start(self) -> Numbers:
        return self._program.start.copy()

    def result(self, state: Numbers) -> Sequence[float] | None:
        result = np.zeros(self._rules.players, np.float32)
        if self._call("judge", state, result) != OVER:
            return None
        ends = {float(np.float32(end)): end for end in self._rules.result_range}  # undo rounding
        return [ends.get(number, number) for number in result.tolist()]

    def to_play(self, state: Numbers) -> int:
        return int(self._call("judge", state, np.zeros(self._rules.players, np.float32)))

    def legal(self, state: Numbers) -> Iterable[Any]:
        layout = self._spec.layout
        count = layout.cells**2 + len(layout.extra) if isinstance(layout, Paths) else None
        allowed = np.zeros(count or self._spec.actions, np.bool_)
        self._call("legal", state, allowed)
        return map(self._move, allowed.nonzero()[0].tolist())

    def play(self, state: Numbers, move: Any) -> Numbers:
        after = state.copy()
        is_listed = self._spec.moves and self.to_play(state) >= 0
        self._call("play", after, self._spec.moves.index(move) if is_listed else int(move))
        return after

    def observe(self, state: Numbers) -> Floats:
        view = np.zeros(self._rules.observation_shape, np.float32)
        self._call("observe", state, view.ravel())
        return view

    def chance(self, state: Numbers) -> Iterable[tuple[int, float]]:
        probabilities = np.zeros(self._program.outcomes, np.float32)
        self._call("chance", state, probabilities)
        return enumerate(probabilities.tolist())

    def _new_move(self, number: int) -> Any:
        if not isinstance(layout := self._spec.layout, Paths):
            return self._spec.moves[number] if self._spec.moves else number
        parts = list(layout.parts)
        path = NumberedPath(number)
        path.parts = tuple(parts[action] for action in layout.actions_of(number))
        return path

    def _call(self, method: str, state: Numbers, last: NDArray[Any] | int) -> Any:
        before = state.copy() if method == "play" else state
        options = self._program.options()
        _ = self._program.code  # compiles each function for the types that the loops need
        try:
            return self._program.compiled[method](state, options, last)
        except Exception as error:
            try:
                self._program.functions[method](before, options, last)
            except type(error):
                raise  # Python's own tells the line
            except Exception:
                pass
            raise
