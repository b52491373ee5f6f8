"""`FastRules` in batched form."""

import inspect
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from azero.core.jit import compiled
from azero.core.limits import MAX_ACTIONS
from azero.core.seeds import Seeds
from azero.errors import InputError, RulesError, brief
from azero.game import declaration, error_location
from azero.game.base import OVER, Floats, Game, Integers, Mask, Status, Wins
from azero.game.execution import COMPILED
from azero.game.fast import loops
from azero.game.rules import FastRules, Numbers, Options

Functions = dict[str, Callable[..., Any]]

_compiled_once = cache(compiled)


class FastGame(Game):
    """A loop that fails does not say where. The work is then done again, in smaller steps."""

    execution = COMPILED
    _plies_a_move = 1

    def __init__(self, rules: FastRules) -> None:
        self.rules, title = rules, type(rules).__name__
        self._outcomes = declaration.whole_number("`outcomes`", rules.outcomes, 0, MAX_ACTIONS)
        names = [name for name in loops.CALLBACKS if name != "chance" or self._outcomes]
        declaration.require_methods(rules, FastRules, ["start", *names])
        self._functions = {name: _python_function(rules, name) for name in names}
        if not isinstance(getattr(rules, "observation_shape", None), tuple | list):
            raise InputError(
                f"{title} must set `observation_shape`, as in (rows, columns, planes)."
            )
        self.spec = declaration.describe(
            rules, rules.observation_shape, declaration.listed_moves(rules)
        )
        self._options = _flat_integers("`options`", rules.options, np.int64)
        try:
            start = rules.start()
        except Exception as error:
            raise RulesError(
                "start", error_location.raised(error), error_location.after([])
            ) from error
        self._start = _flat_integers("The position from `start`", start, np.int16)

    @cached_property
    def _compiled(self) -> Functions:
        return {name: _compiled_once(function) for name, function in self._functions.items()}

    @cached_property
    def _code(self) -> Integers:
        addresses = []
        for name, code in self._compiled.items():
            try:
                if name == "judge" and self.spec.result_range != (-1, 1):
                    code = _normalizing(code, *self.spec.result_range)
                addresses.append(loops.CALLBACKS[name].address_of(code))
            except (NumbaError, TypeError) as error:
                raise InputError(f"numba cannot compile `{name}`. {error}") from None
        return np.array(addresses)

    def initial(self, count: int) -> Numbers:
        return np.tile(self._start, (count, 1))

    def from_own_state(self, state: Any) -> Numbers:
        position: Numbers = _flat_integers("A position", state, np.int16)
        if len(position) != (size := len(self.own_state(self.initial(1)))):
            raise InputError(
                f"A position of {self.spec.name} has {size} numbers, not {len(position)}."
            )
        return position[None]

    def own_state(self, states: Numbers) -> Numbers:
        return np.array(states[0])

    def step(self, states: Numbers, actions: Integers) -> Numbers:
        code, after = self._code, states.copy()
        try:
            loops.step_all(code, self._options, after, np.ascontiguousarray(actions, np.int64))
        except Exception:
            for state, action in zip(states, actions.tolist(), strict=True):
                self._retrace("play", state, action)
            raise
        return after

    def status(self, states: Numbers) -> Status:
        code = self._code
        status = Status(np.empty(len(states), np.int64), *self._blank(len(states)))
        try:
            row = loops.status_all(code, self._options, states, *status)
        except Exception:
            for state, legal, result in zip(states, *self._blank(len(states)), strict=True):
                if self._retrace("judge", state, result) >= 0:
                    self._retrace("legal", state, legal)
            raise
        if row < 0:
            return status
        if (mover := status.to_play[row]) == OVER:
            result = self.spec.in_units(status.returns[row]).tolist()
            wrong = error_location.outside_range(result, *self.spec.result_range)
        elif not 0 <= mover < self.spec.players:
            wrong = f"gives neither a seat, azero.CHANCE nor azero.OVER ({mover})"
        else:
            raise self.fault("legal", error_location.NO_MOVE, states[row])
        raise self.fault("judge", wrong, states[row])

    def wins(self, states: Numbers, status: Status) -> Wins:
        code, wins = self._code, Wins.none(status)
        scratch = self._start.copy(), np.zeros(self.spec.players, np.float32)
        tried = self._may_win(status.legal)
        with suppress(Exception):
            loops.wins_all(code, self._options, states, status.to_play, tried, *scratch, *wins)
            return wins
        return super().wins(states, status)

    def _playouts(self, states: Numbers, plies: Integers, seeds: Seeds) -> Floats:
        code, moves_left = self._code, self._plies_a_move * self.spec.max_moves - plies
        if not self._outcomes:
            legal, returns = self._blank(1)[0][0], self._blank(len(states))[1]
            with suppress(Exception):
                loops.play_out(
                    code, self._options, states.copy(), moves_left, seeds, legal, returns
                )
                return returns
        return self.batched_playouts(states, plies, seeds)

    def fault(self, method: str, wrong: str, state: Numbers) -> RulesError:
        """A position does not know its moves, but `locating` may find them."""
        error = RulesError(method, wrong, f"in the position {state.tolist()}")
        error.position = state.copy()
        return error

    def _observe(self, states: Numbers) -> Floats:
        shape = self.spec.observation_shape
        return self._fill("observe", loops.OBSERVE, states, math.prod(shape)).reshape(-1, *shape)

    def _chances(self, states: Numbers) -> Floats:
        if not self._outcomes:
            raise self.fault("judge", "gives azero.CHANCE, but `outcomes` is 0,", states[0])
        return self._fill("chance", loops.CHANCES, states, self._outcomes)

    def _fill(self, method: str, index: int, states: Numbers, size: int) -> Floats:
        code, rows = self._code, np.zeros((len(states), size), np.float32)
        try:
            loops.fill_all(code[index], self._options, states, rows)
        except Exception:
            for state in states:
                self._retrace(method, state, np.zeros(size, np.float32))
            raise
        return rows

    def _retrace(self, method: str, state: Numbers, last: Any) -> Any:
        """Make one call. If it fails, make it in Python too, which can tell the line."""
        function = self._functions[method]
        try:
            return self._compiled[method](state.copy(), self._options, last)
        except Exception as error:
            cause = error
        try:
            function(state.copy(), self._options, last)
        except Exception as error:
            cause = error if type(error) is type(cause) else cause
        fault = self.fault(method, error_location.raised(cause), state)
        if method == "play":
            fault.move, fault.place = last, f"for the move {last} {fault.place}"
        raise fault from cause

    def _blank(self, count: int) -> tuple[Mask, Floats]:
        legal = np.zeros((count, self.spec.actions), np.bool_)
        return legal, np.zeros((count, self.spec.players), np.float32)


@cache
def _normalizing(judge: Callable[..., int], low: float, high: float) -> Callable[..., int]:
    """Wrap `judge`, so that its results run from -1 to 1."""
    low, high = float(np.float32(low)), float(np.float32(high))  # as `result` holds them

    def normalized(position: Numbers, options: Options, result: Floats) -> int:
        mover = judge(position, options, result)
        for seat in range(len(result)):
            result[seat] = (2.0 * result[seat] - (low + high)) / (high - low)
        return mover

    return compiled(normalized)


def _python_function(rules: FastRules, name: str) -> Callable[..., Any]:
    function = getattr(type(rules), name)
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function) or function.__code__.co_argcount != 3:
        arguments = ", ".join(inspect.signature(getattr(FastRules, name)).parameters)
        raise InputError(f"`{name}` must be a static method that takes ({arguments}).")
    return function


def _flat_integers(what: str, values: Sequence[int] | Any, kind: type[np.integer]) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        array = np.array(values, kind)
        if array.ndim == 1 and np.array_equal(array, values):
            return array
    bits = np.iinfo(kind).bits
    raise InputError(f"{what} must be a flat list of {bits}-bit integers: {brief(values)}.")
