"""The kernels for any convolution, for batch norm, for reductions and for copies."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from azero.nn.arrays import Array, namespace
from azero.nn.cuda import launching
from azero.nn.cuda.launching import address, launch, source
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.window import Pair

MOST_NUMBERS = 2**30  # in an array, since indices have 32 bits

_THREADS, _DEPTH = 128, 16  # as in `convolution.cu`
_TILE_ROWS, _GRADIENT_TILE_ROWS, _TILE_COLUMNS = 64, 128, (32, 64, 128)  # the fastest on an H100
_BLOCKS = 512  # enough to fill a large card
_FEWEST_TERMS = 64  # for a block of a kernel's gradient
_SMALLEST_TF32_KERNEL = 128, 16  # rows and columns; a smaller one gains little from it
_BLOCK = 32, 8  # columns and rows, in `normalization.cu` and `arrays.cu`
_MOST_NORM_PARTS = 256
_LARGEST_PIECE = 2048  # numbers that one block copies


def _convolution(
    x: Array, kernel_shape: tuple[int, ...], out: Pair, padding: Pair, kernel_gradient: bool
) -> tuple[str, int]:
    """Return the kernel's text for these sizes, and the number of its tiles across the filters."""
    filters = kernel_shape[-1]
    columns = next((size for size in _TILE_COLUMNS if filters <= size), _TILE_COLUMNS[-1])
    fewest_rows, fewest_columns = _SMALLEST_TF32_KERNEL
    text = source(
        "convolution.cu",
        height=x.shape[1],
        width=x.shape[2],
        channels=x.shape[3],
        filters=filters,
        window_height=kernel_shape[0],
        window_width=kernel_shape[1],
        out_height=out[0],
        out_width=out[1],
        top=padding[0],
        left=padding[1],
        tile_rows=_GRADIENT_TILE_ROWS if kernel_gradient else _TILE_ROWS,
        tile_columns=columns,
        kernel_gradient=kernel_gradient,
        tf32=math.prod(kernel_shape[:3]) >= fewest_rows and filters >= fewest_columns,
    )
    return text, math.ceil(filters / columns)


def convolve(
    x: Array,  # [batch, height, width, channels]
    kernel: Array,  # [window height, window width, channels, filters]
    out: Pair,  # the output's height and width
    padding: Pair,  # above and to the left
    bias: Array | None = None,
    skip: Array | None = None,
    relu: bool = False,
) -> Array:
    text, across = _convolution(x, kernel.shape, out, padding, False)
    y = launching.empty(x, len(x), *out, kernel.shape[-1])
    pixels = len(x) * math.prod(out)
    grid = math.ceil(pixels / _TILE_ROWS), across
    arrays = map(launching.aligned, (x, kernel, bias, skip))
    terms = math.prod(kernel.shape[:3])
    launch(text, "convolve", grid, (_THREADS,), *arrays, y, pixels, terms, relu)
    return y


def kernel_gradient(x: Array, dy: Array, window: Pair, padding: Pair) -> Array:
    """Blocks take a stretch of the pixels each. Their sums are added in a fixed order."""
    shape = *window, x.shape[-1], dy.shape[-1]
    pixels = math.prod(dy.shape[:3])
    text, across = _convolution(x, shape, dy.shape[1:3], padding, True)
    down = math.ceil(math.prod(shape[:3]) / _GRADIENT_TILE_ROWS)
    terms = max(_FEWEST_TERMS, _DEPTH * math.ceil(pixels * down * across / (_BLOCKS * _DEPTH)))
    parts = launching.empty(x, math.ceil(pixels / terms), *shape)
    grid = down, across, len(parts)
    arrays = map(launching.aligned, (x, dy))
    launch(text, "convolve", grid, (_THREADS,), *arrays, None, None, parts, pixels, terms, False)
    return sum_of_parts(parts)


def sum_of_parts(parts: Array) -> Array:
    """Sum over the first axis."""
    return reduce(parts.reshape(1, len(parts), -1)).reshape(parts.shape[1:])


def reduce(x: Array, largest: bool = False, factor: float = 1.0) -> Array:
    """Return the sums or the maxima over the rows of [groups, rows, columns], times a factor."""
    y = launching.empty(x, x.shape[0], x.shape[2])
    _over_rows("reduce", x, y, largest, factor)
    return y


def maximum_gradient(x: Array, y: Array, dy: Array) -> Array:
    dx = launching.empty(x, *x.shape)
    _over_rows("maximum_gradient", x, y, launching.aligned(dy), dx)
    return dx


def _over_rows(name: str, x: Array, *arguments: Any) -> None:
    groups, rows, columns = x.shape
    grid = (groups * math.ceil(columns / _BLOCK[0]),)
    launch(source("arrays.cu"), name, grid, _BLOCK, rows, columns, launching.aligned(x), *arguments)


def copier(pairs: Sequence[tuple[Array, Array]]) -> Callable[[], None]:
    """Return what copies each contiguous source to its target, in one launch for all."""
    pieces = []
    for origin, target in pairs:
        for first in range(0, origin.size, _LARGEST_PIECE):
            offset = first * origin.itemsize
            size = min(_LARGEST_PIECE, origin.size - first)
            pieces.append((address(origin) + offset, address(target) + offset, size))
    xp = namespace(pairs[0][0])
    table = xp.asarray(pieces, dtype=xp.int64)
    return partial(launch, source("arrays.cu"), "copy_pieces", (len(pieces),), _BLOCK, table)


def _normalization(x: Array, *calls: tuple[Any, ...]) -> None:
    """Launch the two kernels of a pass. Each call is a name and the arguments after `x`."""
    channels = x.shape[-1]
    rows = x.size // channels
    down = min(math.ceil(rows / _BLOCK[1]), _MOST_NORM_PARTS)
    grid = math.ceil(channels / _BLOCK[0]), down
    parts = launching.empty(x, down, channels, 2)
    for name, *arguments in calls:
        launch(source("normalization.cu"), name, grid, _BLOCK, rows, channels, parts, x, *arguments)


def normalize(
    layer: BatchNormalization, x: Array, skip: Array | None, relu: bool
) -> tuple[Array, Array]:
    """Return the output and the batch's statistics, and update the moving averages."""
    y = launching.empty(x, *x.shape)
    statistics = launching.empty(x, x.shape[-1], 2)
    weights = (weight.value for weight in layer.weights)
    settings = float(layer.epsilon), float(1 - layer.momentum), relu
    second = "normalize", launching.aligned(skip), y, statistics, *weights, *settings
    _normalization(launching.aligned(x), ("moments",), second)
    return y, statistics


def normalize_backward(
    gamma: Array, x: Array, statistics: Array, rectified: Array | None, dy: Array
) -> list[Array]:
    """Return the gradients of the input, of the skip connection, of gamma and of beta."""
    dx, gated, dgamma, dbeta = (launching.empty(x, *like.shape) for like in (x, x, gamma, gamma))
    first = "gradient_sums", rectified, launching.aligned(dy), gated, statistics
    second = "input_gradient", gated, dx, statistics, gamma, dgamma, dbeta
    _normalization(launching.aligned(x), first, second)
    return [dx, gated, dgamma, dbeta]
