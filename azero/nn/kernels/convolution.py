"""3x3 convolution: spread boards to Winograd points, multiply at each point, gather."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.jit import kernel
from azero.nn.kernels import memory, winograd
from azero.nn.kernels.matmul import PANEL, matmul, matrix, multiply, panels
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.simd import Pointer, start_of
from azero.nn.kernels.transforms import GATHER, SPREAD, Epilogue, gather_kernel, spread_kernel

LARGEST_SIDE = 32  # the transforms keep a whole line of the board in flight

_spread, _gather = SPREAD.call, GATHER.call
_NO_FLOOR = np.float32(-np.inf)


class Geometry(NamedTuple):
    """The sizes of one convolution. A pitch is a channel count, rounded up to whole vectors."""

    spread: int  # addresses of the transforms
    gather: int
    channels_in: int
    pitch_in: int
    pitch_out: int
    size_in: int  # values in one board
    size_out: int
    tiles: int
    points: int  # in each tile
    slot: int
    tile_step: int


@cache
def geometry(shape: tuple[int, ...], filters: int, padding: int) -> Geometry:
    """For boards of shape [height, width, channels]."""
    height, width, channels = shape
    rows, columns = winograd.axis(height, padding), winograd.axis(width, padding)
    pitch_in, pitch_out = memory.round_up(channels), memory.round_up(filters)
    points, slot = rows.points * columns.points, max(pitch_in, pitch_out)
    return Geometry(
        spread=SPREAD.address_of(spread_kernel(height, width, padding, "inputs")),
        gather=GATHER.address_of(gather_kernel(height, width, padding, "outputs")),
        channels_in=channels,
        pitch_in=pitch_in,
        pitch_out=pitch_out,
        size_in=height * width * pitch_in,
        size_out=rows.outputs.shape[1] * columns.outputs.shape[1] * pitch_out,
        tiles=rows.tiles * columns.tiles,
        points=points,
        slot=slot,
        tile_step=memory.odd_lines((points + 1) * slot),
    )


def group_size(sizes: Geometry) -> int:
    """Boards to take at once: few enough to stay in cache, enough to repay reading the filters."""
    return -(-(24 if sizes.slot <= 64 else 72) // sizes.tiles)


def transform_filters(taps: NDArray[Any], height: int, width: int, padding: int) -> Floats:
    """[3, 3, in, out] as [point, panel, in, PANEL]."""
    return matmul(_taps_to_points(height, width, padding), panels(taps).reshape(9, -1)).ravel()


@cache
def _taps_to_points(height: int, width: int, padding: int) -> Floats:
    rows, columns = winograd.axis(height, padding), winograd.axis(width, padding)
    return np.kron(rows.filters, columns.filters).astype(np.float32)


@cache
def _backward_transforms(height: int, width: int, padding: int) -> tuple[int, int]:
    return (
        SPREAD.address_of(spread_kernel(height, width, padding, "outputs")),
        GATHER.address_of(gather_kernel(height, width, padding, "inputs")),
    )


def convolve(x: Floats, taps: Floats, padding: int) -> Floats:
    """x: [batch, height, width, in]; taps: [3, 3, in, out]."""
    (batch, height, width, _), filters = x.shape, taps.shape[3]
    sizes = geometry(x.shape[1:], filters, padding)
    group = min(batch, group_size(sizes))
    out = memory.empty(batch, height + 2 * padding - 2, width + 2 * padding - 2, sizes.pitch_out)
    _forward(
        sizes,
        memory.flat(memory.padded(x)),
        transform_filters(taps, height, width, padding),
        memory.zeros(sizes.slot),
        out.ravel(),
        memory.empty(group * sizes.tiles * sizes.tile_step),
    )
    return memory.cropped(out, filters)


def convolve_backward(x: Floats, taps: Floats, padding: int, dy: Floats) -> tuple[Floats, Floats]:
    """The gradients of `x` and of `taps`."""
    (batch, height, width, channels), filters = x.shape, taps.shape[3]
    sizes = geometry(x.shape[1:], filters, padding)
    room = min(batch, group_size(sizes)) * sizes.tiles * sizes.tile_step
    dx = memory.empty(batch, height, width, sizes.pitch_in)
    at_points = memory.empty(sizes.points, channels * sizes.pitch_out)
    _backward(
        sizes,
        _backward_transforms(height, width, padding),
        memory.flat(memory.padded(x)),
        memory.flat(memory.padded(dy)),
        transform_filters(taps.swapaxes(2, 3), height, width, padding),
        filters,
        memory.zeros(sizes.slot),
        dx.ravel(),
        at_points.ravel(),
        memory.empty(2 * room),
    )
    dtaps = matmul(_taps_to_points(height, width, padding).T, at_points)
    return memory.cropped(dx, channels), memory.cropped(dtaps.reshape(3, 3, channels, -1), filters)


@kernel
def convolve_group(
    sizes: Geometry,
    count: int,
    x: Pointer,
    filters: Pointer,
    out: Pointer,
    finish: Epilogue,
    scratch: Pointer,
) -> None:
    """Convolve `count` boards. Each product goes where the last point's input was, still in cache."""
    slot, tile_step, board_step = sizes.slot, sizes.tile_step, sizes.tiles * sizes.tile_step
    for board in range(count):
        points = scratch + board * board_step + slot
        _spread(sizes.spread, (x + board * sizes.size_in, points, (sizes.pitch_in, slot, tile_step)))
    panel = sizes.channels_in * PANEL
    per_point = (sizes.pitch_out + PANEL - 1) // PANEL * panel
    for point in range(sizes.points):
        multiply(
            matrix(scratch + (point + 1) * slot, tile_step, 1),
            matrix(filters + point * per_point, PANEL, panel),
            matrix(scratch + point * slot, tile_step, PANEL),
            (count * sizes.tiles, sizes.channels_in, sizes.pitch_out),
            point < 0,
        )
    bias, skip, has_skip, floor = finish
    for board in range(count):
        at, steps = board * sizes.size_out, (sizes.pitch_out, slot, tile_step)
        points = scratch + board * board_step
        _gather(sizes.gather, (points, out + at, steps, (bias, skip + at, has_skip, floor)))


@kernel
def _forward(
    sizes: Geometry, x: Floats, filters: Floats, zeros: Floats, out: Floats, scratch: Floats
) -> None:
    batch, group = len(x) // sizes.size_in, len(scratch) // (sizes.tiles * sizes.tile_step)
    finish = (start_of(zeros), start_of(zeros), False, _NO_FLOOR)
    for first in range(0, batch, group):
        source, target = start_of(x) + first * sizes.size_in, start_of(out) + first * sizes.size_out
        count = min(group, batch - first)
        convolve_group(sizes, count, source, start_of(filters), target, finish, start_of(scratch))


@kernel
def _backward(
    sizes: Geometry,
    transforms: tuple[int, int],
    x: Floats,
    dy: Floats,
    transposed_filters: Floats,
    channels_out: int,
    zeros: Floats,
    dx: Floats,
    dfilters: Floats,  # [point, in, pitch_out]
    scratch: Floats,
) -> None:
    """The transpose of each forward step. Spreading `x` again is cheaper than keeping its points."""
    spread_dy, gather_dx = transforms
    slot, tile_step, board_step = sizes.slot, sizes.tile_step, sizes.tiles * sizes.tile_step
    steps_in, steps_out = (sizes.pitch_in, slot, tile_step), (sizes.pitch_out, slot, tile_step)
    batch, group = len(x) // sizes.size_in, len(scratch) // (2 * board_step)
    x_points, dy_points = start_of(scratch), start_of(scratch) + group * board_step
    panel = channels_out * PANEL
    per_point = (sizes.pitch_in + PANEL - 1) // PANEL * panel
    finish = (start_of(zeros), start_of(zeros), False, _NO_FLOOR)
    for first in range(0, batch, group):
        count = min(group, batch - first)
        rows = count * sizes.tiles
        for board in range(count):
            at, number = board * board_step, first + board
            _spread(sizes.spread, (start_of(x) + number * sizes.size_in, x_points + at, steps_in))
            _spread(spread_dy, (start_of(dy) + number * sizes.size_out, dy_points + at, steps_out))
        for point in range(sizes.points):
            inputs, gradients = x_points + point * slot, dy_points + point * slot
            sums = start_of(dfilters) + point * sizes.channels_in * sizes.pitch_out
            multiply(
                matrix(inputs, 1, tile_step),
                matrix(gradients, tile_step, PANEL),
                matrix(sums, sizes.pitch_out, PANEL),
                (sizes.channels_in, rows, sizes.pitch_out),
                first > 0,
            )
            multiply(
                matrix(gradients, tile_step, 1),
                matrix(start_of(transposed_filters) + point * per_point, PANEL, panel),
                matrix(inputs, tile_step, PANEL),
                (rows, channels_out, sizes.pitch_in),
                first < 0,
            )
        for board in range(count):
            target = start_of(dx) + (first + board) * sizes.size_in
            _gather(gather_dx, (x_points + board * board_step, target, steps_in, finish))
