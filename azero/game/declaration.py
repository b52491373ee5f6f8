"""From the facts that a game states to its spec, with a clear refusal of those that are wrong."""

import inspect
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import EnumType
from numbers import Integral
from typing import Any

import numpy as np

from azero.core.files import without_folders
from azero.core.limits import MAX_ACTIONS, MAX_MOVES, MAX_OBSERVATION, MAX_PLAYERS
from azero.errors import DeclarationError, InputError, brief, suggestion
from azero.game.layout import Layout, Paths, Transforms, derive_symmetries
from azero.game.results import number_teams
from azero.game.rules import BaseRules
from azero.game.spec import GameSpec
from azero.game.values import as_word

_LOOKS = "discs", "stones", "marks", "hexagons", "edges", "walls"
WAYS_TO_STATE_MOVES = (
    'list them all, as in `moves = ["pass", ("bid", 3)]`, or make each a tuple of cells with '
    "`layout = azero.Paths(rows, columns)`"
)
_HOW_TO_STATE = {
    "actions": f"Set it to the number of moves, or {WAYS_TO_STATE_MOVES}.",
    "max_moves": "Set it to the length at which a game is cut off, as in `max_moves = 200`.",
    "players": "Set it to the number of seats.",
}


def whole_number(what: str, value: Any, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= value <= highest:  # type: ignore[operator]
        raise InputError(
            f"{what} must be a whole number from {lowest} to {highest}, not {value!r}."
        )
    return int(value)


def check_option(name: str, value: object, lowest: int, highest: int) -> None:
    whole_number(f"The option '{name}'", value, lowest, highest)


@contextmanager
def about(member: str) -> Iterator[None]:
    """Mark a refusal with the member of the rules that it concerns."""
    try:
        yield
    except InputError as error:
        raise DeclarationError(member, str(error)) from None


def has_method(rules: BaseRules, base: type, name: str) -> bool:
    return inspect.getattr_static(rules, name) is not inspect.getattr_static(base, name)


def require_methods(rules: BaseRules, base: type, names: Sequence[str], title: str = "") -> None:
    title = title or type(rules).__name__

    def refusal(name: str) -> str:
        arguments = ", ".join(inspect.signature(getattr(base, name)).parameters)
        return f"{title} has no method `{name}`. Write `def {name}({arguments})`."

    if missing := [name for name in names if not has_method(rules, base, name)]:
        raise DeclarationError(missing[0], " ".join(map(refusal, missing)))


def stated(rules: BaseRules, name: str, highest: int, default: int | None = None) -> int:
    with about(name):
        if (value := getattr(rules, name, default)) is None:
            raise InputError(f"{type(rules).__name__} does not set `{name}`. {_HOW_TO_STATE[name]}")
        return whole_number(f"{type(rules).__name__}.{name}", value, 1, highest)


def listed_moves(rules: BaseRules, gives_values: bool = False) -> list[Any]:
    """Return `moves`, or nothing if the moves are numbers or paths.

    A game that numbers its moves may use that name for a table of its own. So beside `actions` or
    a layout, it counts only if `legal` gives something other than numbers.
    """
    moves = getattr(rules, "moves", None)
    is_numbered = hasattr(rules, "actions") or rules.layout
    if moves is None or isinstance(rules.layout, Paths) or (is_numbered and not gives_values):
        return []
    with about("moves"):
        if isinstance(moves, EnumType):
            raise InputError(f"`moves` must be a list. Write moves = list({moves.__name__}).")
        if not isinstance(moves, list | tuple | range) or not 1 <= len(moves) <= MAX_ACTIONS:
            raise InputError(
                f"`moves` must be a list of 1 to {MAX_ACTIONS:,} moves in a fixed order, as in "
                f'moves = ["pass", ("bid", 3)], not {brief(moves)}.'
            )
        seen = set[Any]()
        for move in moves:
            try:
                is_new = move not in seen
                seen.add(move)
            except TypeError:
                raise InputError(
                    f"`moves` has {brief(move)}, which cannot be hashed. Write a tuple for a list, "
                    "and `frozen=True` for a dataclass."
                ) from None
            if not is_new:
                raise InputError(f"`moves` has {brief(move)} twice. List each move once.")
    if not (rules.layout or has_method(rules, BaseRules, "move_name")):
        _require_distinct_names(moves)
    return list(moves)


def _require_distinct_names(moves: Sequence[Any]) -> None:
    """Players answer with names, so a shared one would play the wrong move."""
    named = dict[str, Any]()
    for move in moves:
        if (first := named.setdefault(as_word(move).lower(), move)) != move:
            raise DeclarationError(
                "moves",
                f"`moves` has {brief(first)} and {brief(move)}, which would both be called "
                f"'{as_word(move)}'. Write a method `move_name` that tells them apart.",
            )


def count_actions(rules: BaseRules, moves: Sequence[Any]) -> int:
    layout = rules.layout
    if layout is not None and not isinstance(layout, Layout):
        raise DeclarationError(
            "layout", f"`layout` must be azero.Cells, Columns, Steps or Paths, not {layout!r}."
        )
    implied = len(moves) or (layout.actions if layout else None)
    actions = stated(rules, "actions", MAX_ACTIONS, implied)
    with about("actions"):
        if isinstance(layout, Paths) and hasattr(rules, "actions"):
            raise InputError("With azero.Paths, moves have no numbers. Leave `actions` out.")
        if moves and actions != len(moves):
            raise InputError(f"`actions` is {actions}, but `moves` has {len(moves)}. Leave it out.")
        if layout and actions != layout.actions:
            fact = f"`moves` has {actions}" if moves else f"`actions` is {actions}"
            raise InputError(
                f"{fact}, but the layout has {layout.actions} moves. "
                "A layout names any further ones, as in extra=['pass']."
            )
    return actions


def result_range(rules: BaseRules) -> tuple[float, float]:
    given: Any = rules.result_range
    with suppress(TypeError, ValueError, OverflowError):
        low, high = map(float, () if isinstance(given, str) else given)
        if -1e30 < low < high < 1e30 and np.float32(low) < np.float32(high):
            return low, high
    raise DeclarationError(
        "result_range",
        f"`result_range` must be the worst and the best result, as in (0, 200), "
        f"not {brief(given)}.",
    )


def describe(rules: BaseRules, observed: Sequence[int], moves: list[Any]) -> GameSpec:
    """Build the spec from the rules' attributes, and the shape of their observations."""
    actions = count_actions(rules, moves)
    layout = rules.layout
    max_moves = stated(rules, "max_moves", MAX_MOVES)
    players = stated(rules, "players", MAX_PLAYERS)
    with about("observe"):
        shape = own_shape = _network_shape(tuple(observed))
        if isinstance(layout, Paths):
            _require_board("azero.Paths", layout, shape)
            shape = (*shape[:2], shape[2] + len(layout.planes))
    _require_sound_looks(rules, players, own_shape[-1])
    with about("symmetries"):
        names = _transform_names(rules, "symmetries", own_shape)
        symmetries = derive_symmetries(layout, names) if layout and names else None
    with about("views"):
        if (names := _transform_names(rules, "views", own_shape)) and len(names) != players:
            raise InputError(f"`views` must name a transform for each of the {players} seats.")
        views = Transforms.of(layout, names) if layout and names else None
        if views and symmetries:
            _require_same_in_every_view(symmetries, views)
    with about("rules_version"):
        rules_version = whole_number("`rules_version`", rules.rules_version, 0, 10**9)
    with about("final_moves"):
        final_moves = _final_moves(rules, actions, moves)
    return GameSpec(
        name=without_folders((rules.name or type(rules).__name__) + written_options(rules)),
        actions=actions,
        observation_shape=shape,
        max_moves=max_moves,
        usual_moves=max_moves,
        players=players,
        zero_sum=bool(rules.zero_sum),
        teams=_teams(rules, players),
        result_range=result_range(rules),
        rules_version=rules_version,
        layout=layout,
        symmetries=symmetries or Transforms.none(actions),
        views=views,
        stone_planes=rules.stone_planes and shape == own_shape,
        final_moves=final_moves,
        moves=moves,
    )


def _teams(rules: BaseRules, players: int) -> list[int] | None:
    """A game may use that name for something of its own, which has another form."""
    teams = rules.teams
    if not isinstance(teams, list | tuple) or len(teams) != players:
        return None
    if not all(isinstance(team, Integral) for team in teams):
        return None
    return number_teams(teams)


def _final_moves(rules: BaseRules, actions: int, listed: list[Any]) -> list[int]:
    if not isinstance(moves := rules.final_moves, list | tuple | range):
        raise InputError(f"`final_moves` must be a list of moves, not {brief(moves)}.")
    if moves and isinstance(rules.layout, Paths):
        raise InputError("`final_moves` does not go with azero.Paths. Leave it out.")
    if not listed:
        return [whole_number("Each of `final_moves`", move, 0, actions - 1) for move in moves]
    for move in moves:
        if move not in listed:
            raise InputError(f"`final_moves` has {brief(move)}. Give only values from `moves`.")
    return list(map(listed.index, moves))


def _require_sound_looks(rules: BaseRules, players: int, planes: int) -> None:
    if rules.look not in _LOOKS:
        hint = suggestion(str(rules.look), _LOOKS)
        raise DeclarationError("look", f"`look` cannot be {rules.look!r}. {hint}")
    if not (_is_texts(rules.marks) and len(rules.marks) >= players):
        message = f"`marks` must have a letter for each of the {players} seats, as in 'XO'."
        raise DeclarationError("marks", message)
    if not (_is_texts(rules.planes) and len(rules.planes) in (0, planes)):
        message = f"`planes` must be a list of {planes} texts: one for each plane."
        raise DeclarationError("planes", message)


def _is_texts(value: Any) -> bool:
    return isinstance(value, Sequence) and all(isinstance(item, str) for item in value)


def _require_same_in_every_view(symmetries: Transforms, views: Transforms) -> None:
    """The network's symmetries apply to what it sees, whichever seat it is in."""
    known = {cells.tobytes() for cells in symmetries.cells}
    for seat, view in enumerate(views.names):
        for cells, name in zip(
            symmetries.seen_by(views, seat).cells, symmetries.names, strict=True
        ):
            if cells.tobytes() not in known:
                raise InputError(
                    f"In the view '{view}', the symmetry '{name}' becomes one that is not in "
                    "`symmetries`. Add that one if it holds, or else leave this one out."
                )


def written_options(rules: BaseRules) -> str:
    """Write out the arguments that made the rules, with those defaults that are literals."""
    if type(rules).__init__ is object.__init__:
        return ""
    positional, named = rules._arguments
    signature = inspect.signature(type(rules).__init__)
    given = signature.bind(rules, *positional, **named).arguments
    options = dict[str, Any]()
    for name, parameter in list(signature.parameters.items())[1:]:
        if parameter.kind is parameter.VAR_KEYWORD:
            options |= given.get(name, {})
        elif name in given or _is_literal(parameter.default):
            options[name] = given.get(name, parameter.default)
    written = ",".join(f"{name}={_written(value)}" for name, value in options.items())
    return written and f"({written})"


def _written(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    return repr(value) if _is_literal(value) else f"<{type(value).__name__}>"


def _is_literal(value: Any) -> bool:
    """Whether its `repr` can be read back, and is the same in every process."""
    if type(value) in (list, tuple, dict):
        return all(map(_is_literal, value.items() if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str)


def _network_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    if not 1 <= len(shape) <= 3 or not 1 <= math.prod(shape) <= MAX_OBSERVATION:
        raise InputError(
            f"The observation has shape {shape}. It must be [rows, columns, planes], "
            f"[rows, columns] or [features], with 1 to {MAX_OBSERVATION} numbers."
        )
    return (*shape, 1) if len(shape) == 2 else shape


def _transform_names(rules: BaseRules, fact: str, shape: tuple[int, ...]) -> list[str]:
    names = getattr(rules, fact)
    layout = rules.layout
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"`{fact}` must be a list of names such as 'mirror', not {names!r}.")
    if names and not layout:
        raise InputError(f"`{fact}` needs a `layout`, such as azero.Cells(rows, columns).")
    if names and layout:
        _require_board(f"`{fact}`", layout, shape)
    return [name.lower() for name in names]


def _require_board(needed_by: str, layout: Layout, shape: tuple[int, ...]) -> None:
    if shape[:-1] != (layout.rows, layout.columns):
        raise InputError(
            f"{needed_by} needs an observation of shape ({layout.rows}, {layout.columns}, planes), "
            f"with the planes last, and not {shape}."
        )
