"""The options in a game's name: `(rows=5,cols=5,line=4)` or `(5,5,4)`."""

import ast
import inspect
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from azero.errors import InputError, suggestion
from azero.game import error_location

_WORDS = {"true": True, "false": False, "none": None}


def make_with_options(
    make: Callable[..., Any], title: str, options: str, what: str = "game"
) -> Any:
    positional, named = parse_options(options or "()", title + options)
    signature = _signature(make)
    known = {name.lower(): name for name in signature.parameters}
    named = {known.get(name.lower(), name): value for name, value in named.items()}
    if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        for option in named.keys() - signature.parameters.keys():
            hint = suggestion(option, known.values()) if known else "It has none."
            raise InputError(f"The {what} '{title}' has no option '{option}'. {hint}")
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        raise InputError(f"Wrong options in '{title}{options}': {error}.") from None
    try:
        return make(*positional, **named)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Making {title}{options} {error_location.raised(error)}.") from error


def parse_options(options: str, text: str) -> tuple[list[Any], dict[str, Any]]:
    """Values are Python literals or bare words. Nothing is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(f"game{options}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError(options)
        named = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
        if len({name.lower() for name in named}) < len(call.keywords):
            raise ValueError(options)
        return [_value(argument) for argument in call.args], named
    except (SyntaxError, ValueError, TypeError, RecursionError):
        raise InputError(
            f"Cannot read the options in '{text}'. Give each once, as in xo(rows=5,cols=5,line=4)."
        ) from None


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)
    return ast.literal_eval(node)


def _signature(make: Any) -> inspect.Signature:
    """For a class, read `__init__`, since the `__new__` of `Rules` takes anything."""
    if not isinstance(make, type):
        return inspect.signature(make)
    initializer = inspect.getattr_static(make, "__init__")
    if initializer is object.__init__:
        return inspect.Signature()
    return inspect.signature(partial(initializer, None))
