"""A subclass of `FastRules` as a program: checks what it states, and compiles its methods."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from azero.core.jit import compiled
from azero.core.limits import MAX_ACTIONS
from azero.errors import InputError, RulesError, brief
from azero.game import declaration, error_location
from azero.game.compiled.loops import CALLBACKS
from azero.game.compiled.program import Program
from azero.game.layout import Paths
from azero.game.rules import FastRules, Numbers, Options
from azero.game.spec import Floats, Integers

Functions = dict[str, Callable[..., Any]]

_compiled_once = cache(compiled)


class FastProgram(Program):
    longest_path = 2
    without_chance = "gives azero.CHANCE, but `outcomes` is 0,"

    def __init__(self, rules: FastRules) -> None:
        self.rules = rules
        self.outcomes = declaration.whole_number("`outcomes`", rules.outcomes, 0, MAX_ACTIONS)
        names = ["play", "judge", "legal", "observe", *(["chance"] if self.outcomes else [])]
        declaration.require_methods(rules, FastRules, ["start", *names])
        self.functions = {name: _python_function(rules, name) for name in names}
        if not isinstance(getattr(rules, "observation_shape", None), tuple | list):
            title = type(rules).__name__
            raise InputError(
                f"{title} must set `observation_shape`, as in (rows, columns, planes)."
            )
        self._options: Options = _flat_integers("`options`", rules.options, np.int64)
        try:
            start = rules.start()
        except Exception as error:
            raise RulesError(
                "start", error_location.raised(error), error_location.after([])
            ) from error
        self.start = _flat_integers("The position from `start`", start, np.int16)

    @cached_property
    def compiled(self) -> Functions:
        return {name: _compiled_once(function) for name, function in self.functions.items()}

    @cached_property
    def code(self) -> Integers:
        functions = self.compiled.copy()
        if (ends := declaration.result_range(self.rules)) != (-1, 1):
            functions["judge"] = _normalizing(functions["judge"], *ends)
        if isinstance(layout := self.rules.layout, Paths):
            functions["list_paths"] = _listing(functions["legal"], layout.cells, len(layout.extra))
            functions["play_path"] = _following(functions["play"], layout.cells)
        addresses = dict.fromkeys(CALLBACKS, 0)
        for name, function in functions.items():
            try:
                addresses[name] = CALLBACKS[name].address_of(function)
            except (NumbaError, TypeError) as error:
                raise InputError(f"numba cannot compile `{name}`. {error}") from None
        return np.array(list(addresses.values()))

    def options(self) -> Options:
        return self._options

    def state(self, position: Numbers) -> Numbers:
        return position.copy()

    def position(self, state: Any) -> Numbers:
        position: Numbers = _flat_integers("A position", state, np.int16)
        if len(position) != len(self.start):
            game = self.rules.name or type(self.rules).__name__
            raise InputError(
                f"A position of {game} has {len(self.start)} numbers, not {len(position)}."
            )
        return position

    def own_name(self, method: str) -> str:
        return "judge" if method in ("result", "to_play") else method


@cache
def _normalizing(judge: Callable[..., int], low: float, high: float) -> Callable[..., int]:
    """Wrap `judge`, so that its results run from -1 to 1."""
    # As `result` holds them.
    low = float(np.float32(low))
    high = float(np.float32(high))

    def normalized(position: Numbers, options: Options, result: Floats) -> int:
        mover = judge(position, options, result)
        for seat in range(len(result)):
            result[seat] = (2.0 * result[seat] - (low + high)) / (high - low)
        return mover

    return compiled(normalized)


@cache
def _listing(legal: Callable[..., None], cells: int, words: int) -> Callable[..., int]:
    """Wrap `legal`, so that it gives the parts of each move as `Paths.actions_of` does."""

    def list_paths(position: Numbers, options: Options, paths: Integers) -> int:
        allowed = np.zeros(cells * cells + words, np.bool_)
        legal(position, options, allowed)
        used = 0
        for move in range(len(allowed)):
            if allowed[move]:
                start, end = divmod(move, cells)
                paths[used] = 1 + (start < cells and start != end)
                paths[used + 1] = start if start < cells else move - cells * cells + cells
                paths[used + 2] = end
                used += 1 + paths[used]
        return used

    return compiled(list_paths)


@cache
def _following(play: Callable[..., None], cells: int) -> Callable[..., None]:
    def play_path(position: Numbers, options: Options, path: Integers) -> None:
        move = path[0] * cells + path[-1] if path[0] < cells else path[0] - cells + cells * cells
        play(position, options, ~path[0] if path[0] < 0 else move)

    return compiled(play_path)


def _python_function(rules: FastRules, name: str) -> Callable[..., Any]:
    function = getattr(type(rules), name)
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function) or function.__code__.co_argcount != 3:
        arguments = ", ".join(inspect.signature(getattr(FastRules, name)).parameters)
        raise InputError(f"`{name}` must be a static method that takes ({arguments}).")
    return function


def _flat_integers(what: str, values: Any, kind: type[np.integer]) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        array = np.array(values, kind)
        if array.ndim == 1 and np.array_equal(array, values):
            return array
    bits = np.iinfo(kind).bits
    raise InputError(f"{what} must be a flat list of {bits}-bit integers: {brief(values)}.")
