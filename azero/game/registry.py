"""Games by name. Packages register theirs under the entry-point group `azero.games`."""

import ast
import inspect
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from azero.errors import InputError, suggestion
from azero.game.base import Game


@cache
def installed_games() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group="azero.games"))}


def split_name(text: str) -> tuple[str, str]:
    name, bracket, options = text.strip().lower().partition("(")
    return name.strip(), bracket + options


def load_game(text: str) -> Game:
    """From a name, with or without options: `xo7`, `xo(rows=5,cols=5,line=4)` or `xo(5,5,4)`."""
    (name, options), games = split_name(text), installed_games()
    if name not in games:
        raise InputError(f"Unknown game '{text}'. {suggestion(name, games)}")
    make: Callable[..., Game] = games[name].load()
    positional, named = _parse_options(options or "()", text)
    signature = inspect.signature(make)
    for option in named.keys() - signature.parameters.keys():
        hint = suggestion(option, signature.parameters) if signature.parameters else "It has none."
        raise InputError(f"The game '{name}' has no option '{option}'. {hint}")
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        raise InputError(f"Wrong options in '{text}': {error}.") from None
    return make(*positional, **named)


def check_option(name: str, value: object, lowest: int, highest: int) -> None:
    if type(value) is not int or not lowest <= value <= highest:
        raise InputError(
            f"The option '{name}' must be a whole number from {lowest} to {highest}, not {value!r}."
        )


def _parse_options(options: str, text: str) -> tuple[list[Any], dict[str, Any]]:
    try:
        call = ast.parse(f"game{options}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError(options)
        named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        if len(named) < len(call.keywords):
            raise ValueError(options)
        return [ast.literal_eval(argument) for argument in call.args], named
    except (SyntaxError, ValueError):
        raise InputError(
            f"Cannot read the options in '{text}'. Give each once, as in xo(rows=5,cols=5,line=4)."
        ) from None
