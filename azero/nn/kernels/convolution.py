"""3x3 convolution: spread boards to Winograd points, multiply at each point, gather."""

from functools import cache
from typing import NamedTuple

import numpy as np

from azero.core.jit import inlined, kernel
from azero.nn.kernels import memory, winograd
from azero.nn.kernels.channelwise import Epilogue
from azero.nn.kernels.matmul import PANEL, matrix, multiply, pack
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.simd import Pointer
from azero.nn.kernels.tape import run_hook
from azero.nn.kernels.transforms import FILTER, GATHER, LONE, SPREAD, gather_kernel, spread_kernel
from azero.nn.kernels.winograd import Tiling

LARGEST_SIDE = 32  # the transforms keep a whole line of the board in flight

LONE_TILES = 2  # up to this many, filters are made on the fly

# A hook that may first compute a board, where the boards are, and the step from one to the next.
Source = tuple[Pointer, Pointer, int]

_spread, _gather, _filter, _lone = SPREAD.call, GATHER.call, FILTER.call, LONE.call


class Geometry(NamedTuple):
    """The sizes of one convolution. A pitch is a channel count, rounded up to whole vectors."""

    spread: int  # addresses of the transforms
    gather: int
    channels_in: int
    channels_out: int
    pitch_in: int
    pitch_out: int
    size_in: int  # values in one board
    size_out: int
    tiles: int
    points: int  # in each tile
    slot: int
    tile_step: int
    group: int  # boards at once: few enough to stay in cache, enough to repay reading the filters


@cache
def geometry(tiling: Tiling, channels: int, filters: int) -> Geometry:
    rows, columns = winograd.axes(tiling)
    pitch_in, pitch_out = memory.round_up(channels), memory.round_up(filters)
    tiles, points = rows.tiles * columns.tiles, rows.points * columns.points
    slot = max(pitch_in, pitch_out)
    return Geometry(
        spread=SPREAD.address_of(spread_kernel(tiling, "inputs")),
        gather=GATHER.address_of(gather_kernel(tiling, "outputs")),
        channels_in=channels,
        channels_out=filters,
        pitch_in=pitch_in,
        pitch_out=pitch_out,
        size_in=tiling.height * tiling.width * pitch_in,
        size_out=rows.outputs.shape[1] * columns.outputs.shape[1] * pitch_out,
        tiles=tiles,
        points=points,
        slot=slot,
        tile_step=memory.odd_lines((points + 1) * slot),
        group=-(-(24 if slot <= 64 else 48) // tiles),
    )


@cache
def backward_transforms(tiling: Tiling) -> tuple[int, int]:
    return (
        SPREAD.address_of(spread_kernel(tiling, "outputs")),
        GATHER.address_of(gather_kernel(tiling, "inputs")),
    )


@cache
def taps_to_points(tiling: Tiling) -> Floats:
    """Return the [point, tap] matrix that takes a 3x3 filter to its Winograd points."""
    rows, columns = winograd.axes(tiling)
    return np.kron(rows.filters, columns.filters).astype(np.float32)


@kernel
def transform_filters(
    transform: tuple[int, Pointer],  # the address of `filter_kernel`, and the weights for rows
    taps: Pointer,
    steps: tuple[int, int],
    shape: tuple[int, int],
    scratch: Pointer,
    out: Pointer,
    point_step: int,
) -> None:
    """Transform nine [depth, columns] taps, read with `steps`, into panels for each point."""
    depth, columns = shape
    size = depth * PANEL
    for panel in range((columns + PANEL - 1) // PANEL):
        for tap in range(9):
            start = taps + tap * depth * columns + panel * PANEL * steps[1]
            width = min(PANEL, columns - panel * PANEL)
            pack(matrix(start, steps[0], steps[1]), depth, width, scratch + tap * size)
        _filter(transform[0], (scratch, transform[1], out + panel * size, size, point_step))


@inlined
def read_board(source: Source, board: int) -> Pointer:
    hook, boards, step = source
    run_hook(hook, board)
    return boards + board * step


@kernel
def convolve(
    batch: int,
    sizes: Geometry,
    x: Source,
    filters: Pointer,
    point_step: int,
    lone: tuple[int, Pointer, Pointer],  # `lone_kernel`'s address or 0, row weights, and taps
    finish: Epilogue,
    scratch: Pointer,
    out: Pointer,
    after: Pointer,  # a hook
) -> None:
    """Each product goes where the input of the point before it was, which is still in cache."""
    slot, tile_step, board_step = sizes.slot, sizes.tile_step, sizes.tiles * sizes.tile_step
    steps_in, steps_out = (sizes.pitch_in, slot, tile_step), (sizes.pitch_out, slot, tile_step)
    bias, skip, has_skip, relu = finish
    for first in range(0, batch, sizes.group):
        count = min(sizes.group, batch - first)
        for board in range(count):
            source = read_board(x, first + board)
            _spread(sizes.spread, (source, scratch + board * board_step + slot, steps_in))
        tiles = count * sizes.tiles
        few = lone[0] != 0 and tiles <= LONE_TILES
        products = scratch + (LONE_TILES * tile_step if few else 0)
        for tile in range(tiles if few else 0):
            at, shape = tile * tile_step, (sizes.channels_in, sizes.pitch_out, slot)
            _lone(lone[0], (lone[2], lone[1], scratch + at + slot, products + at, shape))
        for point in range(0 if few else sizes.points):
            multiply(
                matrix(scratch + (point + 1) * slot, tile_step, 1),
                matrix(filters + point * point_step, PANEL, sizes.channels_in * PANEL),
                matrix(scratch + point * slot, tile_step, PANEL),
                (tiles, sizes.channels_in, sizes.pitch_out),
                point < 0,
            )
        for board in range(count):
            at = (first + board) * sizes.size_out
            end = (bias, skip + at, has_skip, relu)
            _gather(sizes.gather, (products + board * board_step, out + at, steps_out, end))
            run_hook(after, first + board)


@kernel
def convolve_backward(
    batch: int,
    sizes: Geometry,
    transforms: tuple[int, int],
    x: Source,
    dy: Source,
    transposed_filters: Pointer,
    point_step: int,
    finish: Epilogue,
    scratch: Pointer,
    dfilters: Pointer,  # [point, in, pitch_out]
    sum_step: int,
    dx: Pointer,
    wants_dx: int,
    after: Pointer,  # a hook
) -> None:
    """The transpose of each forward step. Spreading `x` again is cheaper than keeping it."""
    spread_dy, gather_dx = transforms
    slot, tile_step, board_step = sizes.slot, sizes.tile_step, sizes.tiles * sizes.tile_step
    steps_in, steps_out = (sizes.pitch_in, slot, tile_step), (sizes.pitch_out, slot, tile_step)
    x_points, dy_points = scratch, scratch + min(batch, sizes.group) * board_step
    bias, skip, has_skip, relu = finish
    for first in range(0, batch, sizes.group):
        count = min(sizes.group, batch - first)
        rows = count * sizes.tiles
        for board in range(count):
            at, number = board * board_step, first + board
            _spread(sizes.spread, (read_board(x, number), x_points + at, steps_in))
            _spread(spread_dy, (read_board(dy, number), dy_points + at, steps_out))
        for point in range(sizes.points):
            inputs, gradients = x_points + point * slot, dy_points + point * slot
            multiply(
                matrix(inputs, 1, tile_step),
                matrix(gradients, tile_step, PANEL),
                matrix(dfilters + point * sum_step, sizes.pitch_out, PANEL),
                (sizes.channels_in, rows, sizes.pitch_out),
                first > 0,
            )
            if wants_dx:
                filters = transposed_filters + point * point_step
                multiply(
                    matrix(gradients, tile_step, 1),
                    matrix(filters, PANEL, sizes.channels_out * PANEL),
                    matrix(inputs, tile_step, PANEL),
                    (rows, sizes.channels_out, sizes.pitch_in),
                    first < 0,
                )
        for board in range(count if wants_dx else 0):
            at = (first + board) * sizes.size_in
            end = (bias, skip + at, has_skip, relu)
            _gather(gather_dx, (x_points + board * board_step, dx + at, steps_in, end))
            run_hook(after, first + board)
