"""From the facts that a game states to its spec, with a clear refusal of those that are wrong."""

import inspect
import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from azero.core.limits import MAX_ACTIONS, MAX_MOVES, MAX_OBSERVATION, MAX_PLAYERS
from azero.errors import InputError, brief, suggestion
from azero.game.base import GameSpec
from azero.game.layout import Layout, Transforms, derive_symmetries
from azero.game.rules import BaseRules

HIDDEN_INFORMATION = (
    "azero cannot play games of hidden information: its search looks ahead from the true state, "
    "so it would see what the player may not."
)
SIMULTANEOUS_MOVES = (
    "azero cannot play simultaneous moves: its search lets each player answer the move before."
)
_LOOKS = "discs", "stones", "marks", "hexagons", "edges"


def whole_number(what: str, value: Any, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= value <= highest:  # type: ignore[operator]
        raise InputError(
            f"{what} must be a whole number from {lowest} to {highest}, not {value!r}."
        )
    return int(value)


def check_option(name: str, value: object, lowest: int, highest: int) -> None:
    whole_number(f"The option '{name}'", value, lowest, highest)


def require_methods(rules: BaseRules, base: type, names: Sequence[str]) -> None:
    for name in names:
        if inspect.getattr_static(rules, name) is inspect.getattr_static(base, name):
            raise InputError(f"{type(rules).__name__} has no method `{name}`.")


def counts(rules: BaseRules) -> tuple[int, int, int]:
    """Return the numbers of actions, of moves in the longest game, and of players."""

    def stated(name: str, highest: int, default: int | None = None) -> int:
        if (value := getattr(rules, name, default)) is None:
            raise InputError(f"{type(rules).__name__} does not set `{name}`.")
        return whole_number(f"{type(rules).__name__}.{name}", value, 1, highest)

    layout = rules.layout
    if layout is not None and not isinstance(layout, Layout):
        raise InputError(f"`layout` must be azero.Cells, Columns or Steps, not {layout!r}.")
    actions = stated("actions", MAX_ACTIONS, layout.actions if layout else None)
    if layout and actions != layout.actions:
        raise InputError(
            f"`actions` is {actions}, but the layout has {layout.actions} moves. "
            "A layout names any further ones, as in extra=['pass']."
        )
    return actions, stated("max_moves", MAX_MOVES), stated("players", MAX_PLAYERS)


def result_range(rules: BaseRules) -> tuple[float, float]:
    given: Any = rules.result_range
    with suppress(TypeError, ValueError, OverflowError):
        low, high = map(float, () if isinstance(given, str) else given)
        if -1e30 < low < high < 1e30 and np.float32(low) < np.float32(high):
            return low, high
    raise InputError(
        f"`result_range` must be the worst and the best result, as in (0, 200), not {brief(given)}."
    )


def describe(rules: BaseRules, observed: Sequence[int]) -> GameSpec:
    """Build the spec from the rules' attributes and the shape of their observations."""
    (actions, max_moves, players), layout = counts(rules), rules.layout
    shape = _network_shape(tuple(observed))
    symmetries, views = (_transform_names(rules, fact, shape) for fact in ("symmetries", "views"))
    if views and len(views) != players:
        raise InputError(f"`views` must name a transform for each of the {players} seats.")
    _require_sound_looks(rules, players, shape[-1])
    group = (
        derive_symmetries(layout, symmetries) if layout and symmetries else Transforms.none(actions)
    )
    view_transforms = Transforms.of(layout, views) if layout and views else None
    if view_transforms and symmetries:
        _require_same_in_every_view(group, view_transforms)
    return GameSpec(
        name=(rules.name or type(rules).__name__) + written_options(rules),
        actions=actions,
        observation_shape=shape,
        max_moves=max_moves,
        players=players,
        zero_sum=bool(rules.zero_sum),
        result_range=result_range(rules),
        rules_version=whole_number("`rules_version`", rules.rules_version, 0, 10**9),
        layout=layout,
        symmetries=group,
        views=view_transforms,
        stone_planes=rules.stone_planes,
        final_moves=_final_moves(rules, actions),
    )


def _final_moves(rules: BaseRules, actions: int) -> list[int]:
    if not isinstance(moves := rules.final_moves, list | tuple | range):
        raise InputError(f"`final_moves` must be a list of moves, not {brief(moves)}.")
    return [whole_number("Each of `final_moves`", move, 0, actions - 1) for move in moves]


def _require_sound_looks(rules: BaseRules, players: int, planes: int) -> None:
    if rules.look not in _LOOKS:
        raise InputError(f"`look` cannot be {rules.look!r}. {suggestion(str(rules.look), _LOOKS)}")
    if not (_is_texts(rules.marks) and len(rules.marks) >= players):
        raise InputError(f"`marks` must have a letter for each of the {players} seats, as in 'XO'.")
    if not (_is_texts(rules.planes) and len(rules.planes) in (0, planes)):
        raise InputError(f"`planes` must be a list of {planes} texts: one for each plane.")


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
    (positional, named), signature = rules._arguments, inspect.signature(type(rules).__init__)
    given, options = signature.bind(rules, *positional, **named).arguments, dict[str, Any]()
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
    names, layout = getattr(rules, fact), rules.layout
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"`{fact}` must be a list of names such as 'mirror', not {names!r}.")
    if names and not layout:
        raise InputError(f"`{fact}` needs a `layout`, such as azero.Cells(rows, columns).")
    if names and layout and shape[:-1] != (layout.rows, layout.columns):
        raise InputError(
            f"`{fact}` needs an observation of shape ({layout.rows}, {layout.columns}, planes), "
            f"with the planes last, and not {shape}."
        )
    return [name.lower() for name in names]
