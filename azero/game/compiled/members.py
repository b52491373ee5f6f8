"""Reads and checks what a subclass of `FastRules` has to state."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from azero.core.limits import MAX_ACTIONS
from azero.errors import InputError, RulesError, brief
from azero.game import declaration, error_location
from azero.game.compiled.loops import CALLBACKS
from azero.game.rules import FastRules, Numbers, Options

Functions = dict[str, Callable[..., Any]]


class Members(NamedTuple):
    functions: Functions  # not yet compiled
    options: Options
    start: Numbers
    outcomes: int


def read_members(rules: FastRules) -> Members:
    outcomes = declaration.whole_number("`outcomes`", rules.outcomes, 0, MAX_ACTIONS)
    names = [name for name in CALLBACKS if name != "chance" or outcomes]
    declaration.require_methods(rules, FastRules, ["start", *names])
    functions = {name: _python_function(rules, name) for name in names}
    if not isinstance(getattr(rules, "observation_shape", None), tuple | list):
        title = type(rules).__name__
        raise InputError(f"{title} must set `observation_shape`, as in (rows, columns, planes).")
    options = _flat_integers("`options`", rules.options, np.int64)
    try:
        start = rules.start()
    except Exception as error:
        raise RulesError("start", error_location.raised(error), error_location.after([])) from error
    position = _flat_integers("The position from `start`", start, np.int16)
    return Members(functions=functions, options=options, start=position, outcomes=outcomes)


def as_position(state: Any, size: int, game: str) -> Numbers:
    position: Numbers = _flat_integers("A position", state, np.int16)
    if len(position) != size:
        raise InputError(f"A position of {game} has {size} numbers, not {len(position)}.")
    return position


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
