"""Ties a `resnet`'s weights so that turning a board turns its policy, and keeps its value.

Each example then teaches all its symmetries at once (Cohen and Welling 2016). The network has its
ordinary layers, so nothing changes in how it runs or is stored. Batch norm's statistics are not
tied, and agree only as far as the examples are symmetric.

Of every 16 channels, eight stand for the directions of the compass, and a symmetry permutes them as
it does the directions. It leaves the other eight alone.
"""

import math

import numpy as np

from azero import nn
from azero.game.layout import TRANSFORMS, Columns
from azero.game.spec import GameSpec, Integers
from azero.nn.arrays import overwrite
from azero.nn.layer import Weight
from azero.nn.ties import Ties

_GROUP = 16  # channels
_CENTRE = 4  # of a 3x3 kernel
_HIDDEN = "stem", "block", "pooled_norm", "policy_cells", "policy_board", "value_hidden"
_OUTPUTS = "cell_logits", "extra_logits", "value", "outlook", "changes"


def make_equivariant(network: nn.Model, spec: GameSpec) -> None:
    """Do so to an untrained network, if it has weights that can be tied."""
    for weight, ties in _ties(network, spec).items():
        overwrite(weight.value, ties.equalized(weight.value))


def ties_of(network: nn.Model, spec: GameSpec) -> dict[Weight, Ties]:
    """Return none for a network that is not equivariant, which would forget what it knows."""
    found = _ties(network, spec)
    return found if all(ties.hold_for(weight.value) for weight, ties in found.items()) else {}


def _ties(network: nn.Model, spec: GameSpec) -> dict[Weight, Ties]:
    if network.name != "resnet" or len(spec.observation_shape) == 1:
        return {}
    taps, moves = _symmetries(spec)
    if len(taps) < 2:
        return {}
    found = {}
    for path, weight in network.named_weights.items():
        layer = path.partition("/")[0]
        if weight.has_gradient and (layer.startswith(_HIDDEN) or layer in _OUTPUTS):
            if not (axes := _axes(layer, weight.shape, taps, moves, spec)):
                return {}
            found[weight] = Ties(_orbits(axes).reshape(weight.shape))
    return found


def _symmetries(spec: GameSpec) -> tuple[Integers, Integers]:
    """For each rotation or reflection, say where each tap and each move comes from."""
    rows, columns, _ = spec.observation_shape
    grid = np.arange(rows * columns).reshape(rows, columns)
    taps = []
    moves = []
    for cells, own_moves in zip(spec.symmetries.cells, spec.symmetries.moves, strict=True):
        for transform in TRANSFORMS.values():
            if transform(grid).shape == grid.shape and np.array_equal(transform(grid).flat, cells):
                taps.append(transform(np.arange(9).reshape(3, 3)).ravel())
                moves.append(own_moves)
                break
    return np.array(taps), np.array(moves)


def _axes(
    layer: str, shape: tuple[int, ...], taps: Integers, moves: Integers, spec: GameSpec
) -> list[Integers]:
    """Return [symmetry, place] for each axis of a weight, or nothing if its width does not suit."""

    def unchanged(size: int) -> Integers:
        return np.tile(np.arange(size), (len(taps), 1))

    def moves_of_a_cell(size: int) -> Integers:
        return unchanged(size) if isinstance(spec.layout, Columns) else moves[:, :size] % size

    def hidden(size: int) -> Integers:
        return _channels(taps, size)

    outputs = moves_of_a_cell if layer == "cell_logits" else unchanged
    axes = [(outputs if layer in _OUTPUTS else hidden)(shape[-1])]
    if len(shape) > 1:
        axes.insert(0, (unchanged if layer == "stem" else hidden)(shape[-2]))
    if len(shape) > 2:
        axes.insert(0, taps)
    return axes if math.prod(axis.shape[1] for axis in axes) == math.prod(shape) else []


def _channels(taps: Integers, count: int) -> Integers:
    """Return [symmetry, channel], for as many channels as fill whole groups."""
    directions = np.delete(taps, _CENTRE, axis=1)
    directions -= directions > _CENTRE
    others = np.broadcast_to(np.arange(8), directions.shape)
    if len(taps) == 2:  # a lone symmetry ties too few of the directions
        others = directions
    group = np.hstack([directions, 8 + others])
    starts = np.arange(count // _GROUP) * _GROUP
    return np.reshape(starts[:, None] + group[:, None], (len(taps), len(starts) * _GROUP))


def _orbits(axes: list[Integers]) -> Integers:
    """Label each entry with the lowest place to which a symmetry takes it."""
    places = np.arange(math.prod(axis.shape[1] for axis in axes))
    places = places.reshape([axis.shape[1] for axis in axes])
    return np.asarray(np.min([places[np.ix_(*own)] for own in zip(*axes, strict=True)], axis=0))
