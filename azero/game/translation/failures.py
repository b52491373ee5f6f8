"""Turns numba's errors into obstacles.

Inference may try a call again with wider types, so a failure has to be a TypingError at first.
numba keeps only the text of those, and so the text holds the number of the obstacle.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import types
from numba.core.errors import NumbaError, TypingError
from numba.core.utils import OPERATORS_TO_BUILTINS

from azero.game.translation.obstacles import (
    AS_A_LOOP,
    FieldError,
    NarrowListError,
    ObstacleError,
    current_line,
)
from azero.game.translation.value_types import Lookup, Table, Word, describe

ONLY_THE_STATE = "Keep all that changes in the state, or in a local variable"
NO_TEXT = "Strings can only be stored and compared, so use a number or a tuple here"

_NUMBER = re.compile(r"<obstacle (\d+)>")
_OWN_FOLDER = Path(__file__).parents[2]
_KNOWN = {
    r"Cannot unify|Can't unify": (
        "A variable or a result here holds unlike values in turn",
        "Give it one kind of value on every path, such as arrays of one type and shape",
    ),
    r"unpack|wrong tuple length": (
        "It unpacks a value that does not always have that many items",
        "Read the items by their places, as in `move[0]`",
    ),
    r"Cannot infer the type|imprecise type": (
        "It makes an empty dict that nothing in this function fills",
        "Use a list or a numpy array in its place",
    ),
    r"runaway recursion": (
        "It calls itself before it is clear what it returns",
        "Begin the function with the case that returns without such a call",
    ),
}
_obstacles = list[ObstacleError]()


def is_users(file: str) -> bool:
    return not Path(file).is_relative_to(_OWN_FOLDER)


def typing_error(obstacle: ObstacleError) -> TypingError:
    _obstacles.append(obstacle)
    return TypingError(f"<obstacle {len(_obstacles) - 1}>")


def obstacle_in(error: BaseException | None) -> ObstacleError | None:
    found = _NUMBER.search(str(error))
    return error if isinstance(error, ObstacleError) else found and _obstacles[int(found[1])]


@contextmanager
def as_typing_errors() -> Iterator[None]:
    try:
        yield
    except ObstacleError as obstacle:
        raise typing_error(obstacle) from None


@contextmanager
def placed_in(function: FunctionType) -> Iterator[None]:
    """Give any failure to compile the function an obstacle, with its line if that is the user's."""
    code = function.__code__
    token = current_line.set((code.co_filename, code.co_firstlineno))
    if not is_users(code.co_filename):
        current_line.reset(token)
        token = current_line.set(current_line.get())
    try:
        yield
    except Exception as error:
        obstacle = obstacle_in(error) or _from_the_text(error)
        place: Any = getattr(error, "loc", None) if isinstance(error, NumbaError) else None
        is_here = place is not None and place.filename == code.co_filename
        if is_users(code.co_filename) and not isinstance(obstacle, NarrowListError):
            obstacle = obstacle.at(
                code.co_filename, place.line if is_here else current_line.get()[1]
            )
        raise typing_error(obstacle) from error
    finally:
        current_line.reset(token)


def _from_the_text(error: Exception) -> ObstacleError:
    for pattern, texts in _KNOWN.items():
        if re.search(pattern, str(error)):
            return ObstacleError(*texts)
    return ObstacleError("It uses a part of Python that azero cannot compile")


def no_attribute(kind: Any, name: str) -> ObstacleError:
    is_constant = isinstance(kind, Table | Lookup)
    advice = f"{ONLY_THE_STATE}, which may start as `list(...)`" if is_constant else AS_A_LOOP
    reason = f"Compiled code has no `.{name}` for {describe(kind)}"
    return ObstacleError(reason, NO_TEXT if isinstance(kind, Word) else advice)


def no_call(function: Any, arguments: Sequence[Any], error: Exception | None) -> TypingError:
    known = obstacle_in(error)
    if known and (known.file or isinstance(known, FieldError | NarrowListError)):
        return typing_error(known)
    key = getattr(function, "typing_key", function)
    name = key[1] if isinstance(key, tuple) else getattr(key, "__name__", str(key))
    steps = {
        "getitem": "reading an item",
        "setitem": "changing an item",
        "getiter": "a loop",
        "contains": "`in`",
    }
    symbol = OPERATORS_TO_BUILTINS.get(key, name) if callable(key) else name.rpartition(".")[2]
    kinds = " and ".join(map(describe, arguments))
    reason = f"Compiled code lacks {steps.get(name, f'`{symbol}`')}" + (kinds and f" for {kinds}")
    first = arguments[0] if arguments else None
    is_constant = isinstance(first, Table | Lookup) or (
        isinstance(first, types.Array) and not first.mutable
    )
    if name == "setitem" and is_constant:
        return typing_error(ObstacleError("It changes a constant", ONLY_THE_STATE))
    has_text = any(isinstance(kind, Word) for kind in arguments)
    return typing_error(ObstacleError(reason, NO_TEXT if has_text else AS_A_LOOP))
