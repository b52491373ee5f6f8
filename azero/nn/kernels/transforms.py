"""Kernels that move one board to its Winograd points and back, generated for each board size.

A board is [row, column, channel]. Its points are [tile, point, channel], with `slot` values from
one point to the next and `tile_step` from one tile to the next.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from numba import types

from azero.core.jit import LANES, Callback, inlined, specialized
from azero.nn.kernels import unrolled, winograd
from azero.nn.kernels.channelwise import Epilogue, floor_for
from azero.nn.kernels.simd import Pointer, load, on_stack, pointer
from azero.nn.kernels.unrolled import combine, load_vectors, recipe_of, store_vectors
from azero.nn.kernels.winograd import Tiling

Side = Literal["inputs", "outputs"]
Steps = tuple[int, int, int]  # channels, slot, tile_step

_epilogue = types.Tuple([pointer, pointer, types.intp, types.intp])
_steps = types.UniTuple(types.intp, 3)
SPREAD = Callback(types.none, pointer, pointer, _steps)
GATHER = Callback(types.none, pointer, pointer, _steps, _epilogue)
FILTER = Callback(types.none, pointer, pointer, pointer, types.intp, types.intp)
LONE = Callback(types.none, pointer, pointer, pointer, pointer, _steps)


@cache
def spread_kernel(tiling: Tiling, side: Side) -> Callable[..., None]:
    """Return the kernel that transforms a board into its Winograd points."""
    rows, columns = winograd.axes(tiling)
    down, across = _recipe(rows, side), _recipe(columns, side)
    lines, cells_down = getattr(rows, side).shape
    cells_across = getattr(columns, side).shape[1]
    points_down, points_across, tiles_across = rows.points, columns.points, columns.tiles
    room = lines * cells_across

    def spread(board: Pointer, points: Pointer, steps: Steps) -> None:
        channels, slot, tile_step = steps
        half = on_stack(room)
        for c in range(0, channels, LANES):
            for j in range(cells_across):
                line = load_vectors(
                    board + j * channels + c, cells_down, cells_across * channels, 0, 0
                )
                store_vectors(half + j * LANES, combine(line, down), cells_across * LANES, 0, 0)
            for i in range(lines):
                line = load_vectors(half + i * cells_across * LANES, cells_across, LANES, 0, 0)
                at = i // points_down * tiles_across * tile_step
                at += i % points_down * points_across * slot
                store_vectors(
                    points + at + c, combine(line, across), slot, points_across, tile_step
                )

    return specialized(spread, *tiling, side)


@cache
def gather_kernel(tiling: Tiling, side: Side) -> Callable[..., None]:
    """The transpose of `spread_kernel`. It applies an epilogue as it stores the board."""
    rows, columns = winograd.axes(tiling)
    down, across = _recipe(rows, side, transpose=True), _recipe(columns, side, transpose=True)
    lines, cells_down = getattr(rows, side).shape
    line_length, cells_across = getattr(columns, side).shape
    points_down, points_across, tiles_across = rows.points, columns.points, columns.tiles
    room = lines * cells_across

    def gather(points: Pointer, board: Pointer, steps: Steps, finish: Epilogue) -> None:
        bias, skip, has_skip, relu = finish
        floor = floor_for(relu)
        channels, slot, tile_step = steps
        half, row_step = on_stack(room), cells_across * channels
        for c in range(0, channels, LANES):
            for i in range(lines):
                at = i // points_down * tiles_across * tile_step
                at += i % points_down * points_across * slot
                line = load_vectors(points + at + c, line_length, slot, points_across, tile_step)
                store_vectors(half + i * cells_across * LANES, combine(line, across), LANES, 0, 0)
            for j in range(cells_across):
                at = j * channels + c
                result = combine(
                    load_vectors(half + j * LANES, lines, cells_across * LANES, 0, 0), down
                )
                if has_skip:
                    result = unrolled.add_vectors(
                        result, load_vectors(skip + at, cells_down, row_step, 0, 0)
                    )
                store_vectors(
                    board + at,
                    unrolled.finish_vectors(result, load(bias + c), floor),
                    row_step,
                    0,
                    0,
                )

    return specialized(gather, *tiling, side)


@cache
def filter_kernel(tiling: Tiling) -> Callable[..., None]:
    """Return the kernel that transforms [tap, size] into [point, size], `point_step` apart."""
    rows, columns = winograd.axes(tiling)
    across = recipe_of(columns.filter_stages())
    points_down, points_across = rows.points, columns.points

    def filters(taps: Pointer, down: Pointer, out: Pointer, size: int, point_step: int) -> None:
        for i in range(points_down):
            for at in range(0, size, LANES):
                line = combine(_mix_rows(taps + at, size, down + 3 * i), across)
                store_vectors(out + i * points_across * point_step + at, line, point_step, 0, 0)

    return specialized(filters, *tiling)


@cache
def lone_kernel(tiling: Tiling) -> Callable[..., None]:
    """The products of one tile, from taps laid out as [vector of outputs, in, tap, lane].

    For a lone tile, making each filter anew beats fetching nine times the bytes from memory. The
    operations are those of `filter_kernel` and `multiply`, so the result is the same to the bit.
    """
    rows, columns = winograd.axes(tiling)
    across = recipe_of(columns.filter_stages())
    points_down, points_across = rows.points, columns.points

    def lone(taps: Pointer, down: Pointer, points: Pointer, out: Pointer, sizes: Steps) -> None:
        channels_in, pitch_out, slot = sizes
        for c in range(0, pitch_out, LANES):
            for i in range(points_down):
                sums, at = unrolled.zero_vectors(points_across), i * points_across * slot
                for k in range(channels_in):
                    source = taps + 9 * (c * channels_in + k * LANES)
                    line = combine(_mix_rows(source, LANES, down + 3 * i), across)
                    sums = unrolled.add_products(sums, line, points + at + k, slot)
                store_vectors(out + at + c, sums, slot, 0, 0)

    return specialized(lone, *tiling)


@inlined
def _mix_rows(taps: Pointer, step: int, weights: Pointer) -> Any:
    """Weigh and add the three rows of a 3x3 filter."""
    line = unrolled.zero_vectors(3)
    for row in range(3):
        line = unrolled.add_products(
            line, load_vectors(taps + 3 * row * step, 3, step, 0, 0), weights + row, 0
        )
    return line


def _recipe(axis: winograd.Axis, side: Side, transpose: bool = False) -> str:
    stages = axis.stages(getattr(axis, side))
    return recipe_of([stage.T for stage in reversed(stages)] if transpose else stages)
