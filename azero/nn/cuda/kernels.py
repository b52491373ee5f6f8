"""Launches the kernels of the `.cu` files. CuPy compiles them on first use, and keeps them."""

import math
from functools import cache
from importlib import import_module, resources
from typing import Any

import numpy as np

from azero.nn.arrays import Array, namespace
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.window import Pair

MOST_NUMBERS = 2**30  # in an array, since indices have 32 bits

_THREADS, _DEPTH = 128, 16  # as in `convolution.cu`
_TILE_ROWS, _GRADIENT_TILE_ROWS, _TILE_COLUMNS = 64, 128, (32, 64, 128)  # the fastest on an H100
_BLOCKS = 512  # enough to fill a large card
_FEWEST_TERMS = 128  # for a block of a kernel's gradient
_SMALLEST_TF32_KERNEL = 128, 16  # rows and columns; a smaller one gains little from it
_NORM_BLOCK, _MOST_NORM_PARTS = (32, 8), 256


@cache
def _source(file: str, **constants: int) -> str:
    lines = [f"constexpr int {key.upper()} = {value:d};\n" for key, value in constants.items()]
    return "".join(lines) + resources.files(__package__).joinpath(file).read_text("utf-8")


@cache
def _compile(source: str, name: str) -> Any:
    return import_module("cupy").RawKernel(source, name)


def _launch(kernel: Any, grid: tuple[int, ...], block: tuple[int, ...], *arguments: Any) -> None:
    kernel(grid, block, tuple(map(_as_argument, arguments)))


def _as_argument(value: Any) -> Any:
    """The kernels take numbers of 32 bits, and None as a null pointer."""
    if isinstance(value, int | float):
        return np.int32(value) if isinstance(value, int) else np.float32(value)
    return np.uint64(0) if value is None else value


def _empty(like: Array, *shape: int) -> Array:
    return namespace(like).empty(shape, dtype=like.dtype)


def _packed(array: Array | None) -> Any:
    """Kernels read aligned vectors of four, and a view may start between two of those."""
    if array is None or (array.flags.c_contiguous and array.data.ptr % 16 == 0):
        return array
    return array.copy(order="C")


def _convolution(
    x: Array, kernel_shape: tuple[int, ...], out: Pair, padding: Pair, kernel_gradient: bool
) -> tuple[Any, int]:
    """Return the kernel for these sizes, and the number of its tiles across the filters."""
    (_, height, width, channels), (*window, _, filters) = x.shape, kernel_shape
    columns = next((size for size in _TILE_COLUMNS if filters <= size), _TILE_COLUMNS[-1])
    fewest_rows, fewest_columns = _SMALLEST_TF32_KERNEL
    sizes = {"height": height, "width": width, "channels": channels, "filters": filters}
    sizes |= {"window_height": window[0], "window_width": window[1]}
    sizes |= {"out_height": out[0], "out_width": out[1], "top": padding[0], "left": padding[1]}
    rows = _GRADIENT_TILE_ROWS if kernel_gradient else _TILE_ROWS
    sizes |= {"tile_rows": rows, "tile_columns": columns, "kernel_gradient": kernel_gradient}
    sizes["tf32"] = math.prod(kernel_shape[:3]) >= fewest_rows and filters >= fewest_columns
    return _compile(_source("convolution.cu", **sizes), "convolve"), math.ceil(filters / columns)


def convolve(
    x: Array,  # [batch, height, width, channels]
    kernel: Array,  # [window height, window width, channels, filters]
    out: Pair,  # the output's height and width
    padding: Pair,  # above and to the left
    bias: Array | None = None,
    skip: Array | None = None,
    relu: bool = False,
) -> Array:
    compiled, across = _convolution(x, kernel.shape, out, padding, False)
    y, pixels = _empty(x, len(x), *out, kernel.shape[-1]), len(x) * math.prod(out)
    grid, arrays = (math.ceil(pixels / _TILE_ROWS), across), map(_packed, (x, kernel, bias, skip))
    _launch(compiled, grid, (_THREADS,), *arrays, y, pixels, math.prod(kernel.shape[:3]), relu)
    return y


def kernel_gradient(x: Array, dy: Array, window: Pair, padding: Pair) -> Array:
    """Blocks take a stretch of the pixels each. Their sums are added in a fixed order."""
    shape, pixels = (*window, x.shape[-1], dy.shape[-1]), math.prod(dy.shape[:3])
    compiled, across = _convolution(x, shape, dy.shape[1:3], padding, True)
    down = math.ceil(math.prod(shape[:3]) / _GRADIENT_TILE_ROWS)
    terms = max(_FEWEST_TERMS, _DEPTH * math.ceil(pixels * down * across / (_BLOCKS * _DEPTH)))
    parts, arrays = _empty(x, math.ceil(pixels / terms), *shape), map(_packed, (x, dy))
    grid = down, across, len(parts)
    _launch(compiled, grid, (_THREADS,), *arrays, None, None, parts, pixels, terms, False)
    return parts.sum(axis=0)


def _normalization(x: Array, *calls: tuple[Any, ...]) -> None:
    """Launch the two kernels of a pass. Each call is a name and the arguments after `x`."""
    rows, channels = x.size // x.shape[-1], x.shape[-1]
    across, down = math.ceil(channels / _NORM_BLOCK[0]), math.ceil(rows / _NORM_BLOCK[1])
    parts = _empty(x, min(down, _MOST_NORM_PARTS), channels, 2)
    for name, *arguments in calls:
        kernel, grid = _compile(_source("normalization.cu"), name), (across, len(parts))
        _launch(kernel, grid, _NORM_BLOCK, rows, channels, parts, x, *arguments)


def normalize(
    layer: BatchNormalization, x: Array, skip: Array | None, relu: bool
) -> tuple[Array, Array]:
    """Return the output and the batch's statistics, and update the moving averages."""
    y, statistics = _empty(x, *x.shape), _empty(x, x.shape[-1], 2)
    weights = (weight.value for weight in layer.weights)
    settings = float(layer.epsilon), float(1 - layer.momentum), relu
    second = "normalize", _packed(skip), y, statistics, *weights, *settings
    _normalization(_packed(x), ("moments",), second)
    return y, statistics


def normalize_backward(
    gamma: Array, x: Array, statistics: Array, rectified: Array | None, dy: Array
) -> list[Array]:
    """Return the gradients of the input, of the skip connection, of gamma and of beta."""
    dx, gated, dgamma, dbeta = (_empty(x, *like.shape) for like in (x, x, gamma, gamma))
    first = "gradient_sums", rectified, _packed(dy), gated, statistics
    _normalization(
        _packed(x), first, ("input_gradient", gated, dx, statistics, gamma, dgamma, dbeta)
    )
    return [dx, gated, dgamma, dbeta]
