"""Fits a model's network to rules that have changed: to a new plane, move or size of board."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero import nn
from azero.agent.networks import NetworkSettings, untrained_network
from azero.core.settings import convert
from azero.errors import InputError
from azero.game.base import Game, require_same_moves
from azero.game.spec import GameSpec, Integers
from azero.game.values import as_word
from azero.nn.arrays import overwrite

_NEW = -1  # in place of where a plane or a move was
_FIRST_KERNELS = "stem/kernel", "conv0/kernel"
_LOGIT_LAYERS = "logits", "dense_logits"  # one layer, whose name depends on the head's other parts


class Refit(NamedTuple):
    network: nn.Model
    is_whole: bool  # whether every weight has found a place
    notes: list[str]  # what the user should know


def refit(network: nn.Model, header: Mapping[str, Any], game: Game, origin: str) -> Refit:
    """`origin` says which model it is and what for, in messages."""
    spec = game.spec
    settings = convert(header["config"]["network"], NetworkSettings)
    shape = network.input.shape[1:]
    actions = network.outputs[0].shape[1]
    _require_fit(network, settings, header["game"], spec, origin)
    is_same_board = shape[:-1] == spec.observation_shape[:-1]
    moves = _move_sources(header, actions, game) if is_same_board else None
    keeps_moves = moves is not None and np.array_equal(moves, np.arange(actions))
    keeps_values = network.outputs[1].shape[1] == spec.value_count
    if keeps_moves and keeps_values and shape == spec.observation_shape:
        return Refit(network, True, [])
    if settings.is_own:
        raise InputError(
            f"{origin}, and a network of your own keeps its board, its moves and `zero_sum`."
        )
    target = untrained_network(game, settings, seed=0)
    known = {name: weight.numpy() for name, weight in network.named_weights.items()}
    planes = _plane_sources(shape[-1], spec)
    for name, weight in target.named_weights.items():
        layer, _, part = name.partition("/")
        is_logits = layer in _LOGIT_LAYERS
        names = [f"{each}/{part}" for each in _LOGIT_LAYERS] if is_logits else [name]
        for old_name in known.keys() & names:
            old = known[old_name]
            value = np.array(weight.numpy())
            if name in _FIRST_KERNELS:
                value[...] = 0  # so that a new plane changes nothing yet
                fits = _copy(old, value, -2, planes)
            elif layer == "value" and not keeps_values:
                value[...] = old[..., :1] * np.array([1, -1])[: spec.value_count]
                fits = True
            elif layer == "board_norm":
                fits = _copy(old, value, -1, planes)
            elif is_logits and moves is not None:
                fits = _copy(old, value, -1, moves)
            elif layer == "extra_logits":
                fits = _copy(old, value, -1, _appended(old.shape[-1], value.shape[-1], spec))
            elif layer == "cell_logits" and moves is not None and not _is_in_order(moves, spec):
                fits = False
            else:
                fits = old.shape == value.shape and _copy(old, value, 0, np.arange(len(old)))
            if fits:
                overwrite(weight.value, value)
                del known[old_name]
    notes = []
    if shape[-1] < len(planes):
        notes.append("The network takes the new planes for the last ones, and has not learnt them.")
    if moves is not None and _NEW in moves:
        notes.append("The network has not learnt the new moves.")
    return Refit(target, not known, notes)


def _require_fit(
    network: nn.Model, settings: NetworkSettings, name: str, spec: GameSpec, origin: str
) -> None:
    shape = network.input.shape[1:]
    own = spec.observation_shape
    values = network.outputs[1].shape[1]
    is_renamed = name.partition("(")[0] != spec.name.partition("(")[0]
    if shape[:-1] != own[:-1] and is_renamed:
        raise InputError(f"{origin}.")
    # For two players, `zero_sum` only says whether the second value is implied.
    do_values_fit = values == spec.value_count or (spec.players == 2 and values <= 2)
    if len(shape) != len(own) or shape[-1] > own[-1] or not do_values_fit:
        raise InputError(
            f"{origin}. It takes observations of shape {shape} and gives {values} values, where "
            f"the rules have {own} and {spec.value_count}. They may add planes, but not drop any."
        )
    if shape[:-1] != own[:-1] and settings.kind == "classic":
        raise InputError(f"{origin}, and only a 'resnet' can move to another size of board.")


def _plane_sources(planes: int, spec: GameSpec) -> Integers:
    """Return where each plane was. Those that show a path stay last, and a new word adds one."""
    sources = np.full(spec.observation_shape[-1], _NEW)
    shown = min(len(spec.added_planes), planes - 1)
    sources[: planes - shown] = np.arange(planes - shown)
    sources[len(sources) - shown :] = np.arange(planes - shown, planes)
    return sources


def _move_sources(header: Mapping[str, Any], actions: int, game: Game) -> Integers | None:
    """Return the action that each move was. Listed moves go by name, and others keep theirs."""
    spec = game.spec
    if not (spec.moves and "moves" in header):
        if spec.moves and actions == spec.actions and "moves_crc32" in header:
            require_same_moves(game, header["moves_crc32"], "of the model")
        return _appended(actions, spec.actions, spec) if actions <= spec.actions else None
    names = list(map(as_word, spec.moves))
    places = {name: action for action, name in enumerate(header["moves"])}
    if len(places) < actions:  # only `move_name` tells them apart
        return _appended(actions, spec.actions, spec)
    sources = np.array([places.get(name, _NEW) for name in names])
    for action in set(range(min(actions, spec.actions))) - set(sources.tolist()):
        if sources[action] == _NEW:  # it has been renamed
            sources[action] = action
    return sources


def _appended(old: int, new: int, spec: GameSpec) -> Integers:
    """New moves come last, but before the action that ends a path."""
    sources = np.where(np.arange(new) < old, np.arange(new), _NEW)
    if spec.has_parts and old <= new:
        sources[old - 1] = _NEW
        sources[-1] = old - 1
    return sources


def _is_in_order(moves: Integers, spec: GameSpec) -> bool:
    """A head that all cells share knows a move by its place."""
    on_grid = moves[: spec.layout.grid_moves] if spec.layout else moves
    return bool(np.all((on_grid == _NEW) | (on_grid == np.arange(len(on_grid)))))


def _copy(old: NDArray[Any], new: NDArray[Any], axis: int, sources: Integers) -> bool:
    """Fill `new` along an axis from those places of `old`, unless their other axes differ."""
    old = np.moveaxis(old, axis, 0)
    new = np.moveaxis(new, axis, 0)
    if old.shape[1:] != new.shape[1:]:
        return False
    new[sources != _NEW] = old[sources[sources != _NEW]]
    return True
