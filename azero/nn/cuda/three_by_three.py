"""The kernels for a tower's convolutions: 3x3, of the same size, with channels in sixteens."""

import math
from typing import NamedTuple

from azero.nn.arrays import Array, Shape
from azero.nn.cuda import launching
from azero.nn.cuda.kernels import sum_of_parts
from azero.nn.cuda.launching import launch, source
from azero.nn.layers.linear import Conv2D, Linear

_AMPERE = 8
_SIDE = 16  # of the squares that tensor cores multiply
_WARP = 32
_SHARED_HALVES = 23_000  # that fit in a block's shared memory, beside its zeros
_MOST_HELD = 160  # numbers of a tile in a thread's registers
_WIDEST_BOARD = 31
_PACKING_THREADS = 1024
_GRADIENT_THREADS = 384  # on a multiprocessor
_GRADIENT_PIXELS = 64


class Packed(NamedTuple):
    """A kernel as 16-bit floats. Each 16 filters have a unit, in which their weights are given."""

    words: Array
    units: Array


def suits(layer: Linear, input_shape: Shape) -> bool:
    if not (isinstance(layer, Conv2D) and layer.window.size == (3, 3) and layer.window.same):
        return False
    width = input_shape[2]
    channels, filters = layer.kernel.shape[2:]
    if channels % _SIDE or filters % _SIDE or width > _WIDEST_BOARD:
        return False
    fits = _tile_pixels(width, channels, filters) and _tile_pixels(width, filters, channels)
    return bool(fits) and launching.card().generation >= _AMPERE


def _largest_divisor(number: int, *choices: int) -> int:
    return next(choice for choice in choices if number % choice == 0)


def _filter_tiles(filters: int) -> tuple[int, int]:
    """Return the filters of a block and of a warp."""
    tile = _largest_divisor(filters, 128, 96, 64, 48, 32, 16)
    return tile, 64 if tile == 64 else _largest_divisor(tile, 32, 48, 16)


def _tile_pixels(width: int, channels: int, filters: int) -> int:
    """Return the pixels of a block, or 0 if no tile fits. The order is from timing an H200."""
    for pixels in (128, 64) if _filter_tiles(filters)[0] == 64 else (64, 128):
        rows = pixels + 2 * (width + 1)
        threads = _threads(pixels, filters)
        if rows * (channels + 8) <= _SHARED_HALVES and rows * channels <= _MOST_HELD * threads:
            return pixels
    return 0


def _warp_pixels(filters: int) -> int:
    return 64 if filters >= 64 else 32


def _threads(pixels: int, filters: int) -> int:
    tile_filters, warp_filters = _filter_tiles(filters)
    return _WARP * (pixels // _warp_pixels(filters)) * (tile_filters // warp_filters)


def pack(kernel: Array, turned: bool = False) -> Packed:
    """With `turned`, pack the kernel whose convolution gives the gradient of the input."""
    channels, filters = kernel.shape[:1:-1] if turned else kernel.shape[2:]
    text = source(
        "halves.cu",
        "pack3x3.cu",
        height=1,
        width=1,
        channels=channels,
        filters=filters,
        turned=turned,
        threads=_PACKING_THREADS,
    )
    words = launching.empty(kernel, kernel.size // 2)
    units = launching.empty(kernel, filters // _SIDE)
    grid = (len(units),)
    launch(text, "pack3x3", grid, (_PACKING_THREADS,), launching.aligned(kernel), words, units)
    return Packed(words, units)


def convolve(
    x: Array,  # [batch, height, width, channels]
    kernel: Packed,
    bias: Array | None = None,
    skip: Array | None = None,
    relu: bool = False,
) -> Array:
    batch, height, width, channels = x.shape
    filters = _SIDE * len(kernel.units)
    tile_filters, warp_filters = _filter_tiles(filters)
    tile_pixels = _tile_pixels(width, channels, filters)
    threads = _threads(tile_pixels, filters)
    text = source(
        "halves.cu",
        "convolve3x3.cu",
        height=height,
        width=width,
        channels=channels,
        filters=filters,
        tile_pixels=tile_pixels,
        tile_filters=tile_filters,
        warp_pixels=_warp_pixels(filters),
        warp_filters=warp_filters,
        threads=threads,
    )
    y = launching.empty(x, batch, height, width, filters)
    pixels = batch * height * width
    grid = math.ceil(pixels / tile_pixels), filters // tile_filters
    arrays = map(launching.aligned, (x, *kernel, bias, skip))
    launch(text, "convolve3x3", grid, (threads,), *arrays, y, pixels, relu)
    return y


def kernel_gradient(x: Array, dy: Array) -> Array:
    """Blocks take a stretch of the pixels each. Their sums are added in a fixed order."""
    batch, height, width, channels = x.shape
    filters = dy.shape[-1]
    tile_channels = _largest_divisor(channels, 64, 48, 32, 16)
    tile_filters = _largest_divisor(filters, 64, 48, 32, 16)
    warp_channels = _largest_divisor(tile_channels, 32, 16) if channels > 32 else _SIDE
    warp_filters = _largest_divisor(tile_filters, 48, 32, 16)
    if warp_filters == 48:  # its sums must fit in registers
        warp_channels = _SIDE
    threads = 3 * _WARP * (tile_channels // warp_channels) * (tile_filters // warp_filters)
    text = source(
        "halves.cu",
        "gradient3x3.cu",
        height=height,
        width=width,
        channels=channels,
        filters=filters,
        tile_pixels=_GRADIENT_PIXELS,
        tile_channels=tile_channels,
        tile_filters=tile_filters,
        warp_channels=warp_channels,
        warp_filters=warp_filters,
        threads=threads,
    )
    down = channels // tile_channels
    across = filters // tile_filters
    resident = max(1, _GRADIENT_THREADS // threads)
    stretches = max(1, launching.card().multiprocessors * resident // (down * across))
    pixels = batch * height * width
    stretch = _GRADIENT_PIXELS * math.ceil(pixels / (stretches * _GRADIENT_PIXELS))
    parts = launching.empty(x, math.ceil(pixels / stretch), 3, 3, channels, filters)
    arrays = map(launching.aligned, (x, dy))
    grid = down, across, len(parts)
    launch(text, "gradient3x3", grid, (threads,), *arrays, parts, pixels, stretch)
    return sum_of_parts(parts)
