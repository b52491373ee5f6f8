"""A network as the steps and the weights that `js/network.mjs` runs."""

from typing import Any

import numpy as np

from azero.errors import InputError
from azero.nn.arrays import Array
from azero.nn.layers.activation import Activation, Dropout
from azero.nn.layers.linear import Conv2D, Dense, Linear
from azero.nn.layers.merge import Concatenate, Elementwise, Multiply
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.layers.pooling import GlobalPooling, WindowPooling
from azero.nn.layers.reshaping import Reshape
from azero.nn.program import Program, Step

_TILE_COLUMNS = 8  # as in `js/kernel.mjs`


def describe_network(program: Program) -> tuple[dict[str, Any], bytes]:
    """Return the steps, and the weights as little-endian float32. Steps give places in those."""

    def folds(step: Step) -> bool:
        layer = step.layer
        shape = program.shapes[step.output]
        is_norm = isinstance(layer, BatchNormalization) and layer.is_channels_last(shape)
        return layer.is_built_in and (is_norm or isinstance(layer, Linear))

    steps = list[dict[str, Any]]()
    weights = bytearray()
    for step in program.fused(False, folds).steps:
        fields = _translate(step, program.shapes[step.inputs[0]][1:])
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                fields[name] = len(weights) // 4
                weights += value.astype("<f4").tobytes()
        steps.append({**fields, "inputs": step.inputs, "output": step.output})
    slots = [*program.inputs, *(step["output"] for step in steps)]
    shapes = {slot: program.shapes[slot][1:] for slot in slots}
    ends = {"input": program.inputs[0], "outputs": program.outputs}
    return {"shapes": shapes, **ends, "steps": steps}, bytes(weights)


def _translate(step: Step, shape: tuple[Any, ...]) -> dict[str, Any]:
    """`shape` is the first input's. Neither it nor any axis counts the batch."""
    layer = step.layer

    def axis(with_batch: int) -> int:
        return with_batch % (len(shape) + 1) - 1

    match layer if layer.is_built_in else None:
        case Conv2D() | Dense() as linear:
            kernel, bias = linear.folded(step.norm)
            window = _window(linear, shape) if isinstance(linear, Conv2D) else None
            return {"kind": "linear", "window": window, "kernel": _in_tiles(kernel), "bias": bias}
        case BatchNormalization() as norm:
            scale, shift = norm.scale_and_shift()
            return {
                "kind": "normalization",
                "axis": axis(norm.axis),
                "scale": scale,
                "shift": shift,
            }
        case Activation(activation="linear") | Dropout() | Reshape():
            return {"kind": "copy"}
        case Activation() as activation:
            return {"kind": activation.activation, "axis": axis(activation.axis)}
        case Elementwise():
            return {"kind": "merge", "multiplies": isinstance(layer, Multiply)}
        case Concatenate() as join:
            return {"kind": "concatenate", "axis": axis(join.axis)}
        case GlobalPooling() | WindowPooling() as pooling:
            window = _window(pooling, shape) if isinstance(pooling, WindowPooling) else None
            return {"kind": "pooling", "window": window, "largest": pooling.largest}
    raise InputError(
        f"The web player cannot run the layer '{layer.name}', of the kind {type(layer).__name__}."
    )


def _window(layer: Conv2D | WindowPooling, shape: tuple[int, ...]) -> dict[str, Any]:
    window = layer.window
    before = [window.padding(axis, shape[axis])[0] for axis in (0, 1)]
    steps = {"strides": window.strides, "dilation": window.dilation}
    return {"size": window.size, **steps, "before": before}


def _in_tiles(kernel: Array) -> Array:
    """Return [tile, tap and channel, 8], with zeros to fill the last tile."""
    rows = kernel.reshape(-1, kernel.shape[-1])
    padded = np.pad(rows, [(0, 0), (0, -rows.shape[1] % _TILE_COLUMNS)])
    return padded.reshape(len(rows), -1, _TILE_COLUMNS).transpose(1, 0, 2)
