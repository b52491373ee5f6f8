"""Kernels that move one board to its Winograd points and back, generated for each board size.

A board is [row, column, channel]. Its points are [tile, point, channel], with `slot` values from
one point to the next and `tile_step` from one tile to the next.
"""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from numba import types
from numba.core import cgutils

from azero.jit import LANES, Callback, intrinsic, kernel
from azero.nn.kernels import winograd
from azero.nn.kernels.channelwise import Epilogue, floor_for
from azero.nn.kernels.simd import (
    REGISTER,
    Pointer,
    emit_fma,
    emit_load,
    emit_maximum,
    emit_store,
    load,
    on_stack,
    operation,
    pointer,
    vector,
)

Side = Literal["inputs", "outputs"]
Steps = tuple[int, int, int]  # channels, slot, tile_step

_epilogue = types.Tuple([pointer, pointer, types.intp, types.intp])
_steps = types.UniTuple(types.intp, 3)
SPREAD = Callback(types.none, pointer, pointer, _steps)
GATHER = Callback(types.none, pointer, pointer, _steps, _epilogue)


@cache
def spread_kernel(height: int, width: int, padding: int, side: Side) -> Callable[..., None]:
    """From a board to its points."""
    rows, columns = winograd.axis(height, padding), winograd.axis(width, padding)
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
                line = _load(board + j * channels + c, cells_down, cells_across * channels, 0, 0)
                _store(half + j * LANES, _combine(line, down), cells_across * LANES, 0, 0)
            for i in range(lines):
                line = _load(half + i * cells_across * LANES, cells_across, LANES, 0, 0)
                at = i // points_down * tiles_across * tile_step
                at += i % points_down * points_across * slot
                _store(points + at + c, _combine(line, across), slot, points_across, tile_step)

    return _named_kernel(spread, height, width, padding, side)


@cache
def gather_kernel(height: int, width: int, padding: int, side: Side) -> Callable[..., None]:
    """The transpose of `spread_kernel`. It applies an epilogue as it stores the board."""
    rows, columns = winograd.axis(height, padding), winograd.axis(width, padding)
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
                line = _load(points + at + c, line_length, slot, points_across, tile_step)
                _store(half + i * cells_across * LANES, _combine(line, across), LANES, 0, 0)
            for j in range(cells_across):
                at = j * channels + c
                result = _combine(_load(half + j * LANES, lines, cells_across * LANES, 0, 0), down)
                if has_skip:
                    result = _add(result, _load(skip + at, cells_down, row_step, 0, 0))
                _store(board + at, _finish(result, load(bias + c), floor), row_step, 0, 0)

    return _named_kernel(gather, height, width, padding, side)


def _named_kernel(function: Callable[..., None], *parameters: object) -> Callable[..., None]:
    """Closures cached by different processes would otherwise share one symbol."""
    function.__qualname__ = "_".join(map(str, [function.__name__, *parameters]))
    return kernel(function)


def _recipe(axis: winograd.Axis, side: Side, transpose: bool = False) -> str:
    """Matrices as text, which is the form of constant that an intrinsic can read."""
    stages = axis.stages(getattr(axis, side))
    if transpose:
        stages = [stage.T for stage in reversed(stages)]
    return json.dumps([stage.tolist() for stage in stages])


# A line is a tuple of vectors, held in registers. In memory they lie `step` apart. If `period` is
# not 0, a new run starts after that many, `period_step` from the start of the last.


def _addresses(builder: Any, start: Any, count: int, step: Any, period: int, jump: Any) -> Any:
    for index in range(count):
        run, place = divmod(index, period or count)
        offset = builder.add(builder.mul(step, step.type(place)), builder.mul(jump, jump.type(run)))
        yield builder.gep(start, [offset])


@intrinsic
def _load(_: Any, start: Any, count: Any, step: Any, period: Any, period_step: Any) -> Any:
    length = count.literal_value

    def emit(builder: Any, start: Any, _count: Any, step: Any, _period: Any, jump: Any) -> Any:
        addresses = _addresses(builder, start, length, step, period.literal_value, jump)
        return cgutils.pack_array(builder, [emit_load(builder, at) for at in addresses])

    line = types.UniTuple(vector, length)
    return operation(line(pointer, count, types.intp, period, types.intp), emit)


@intrinsic
def _store(_: Any, start: Any, line: Any, step: Any, period: Any, period_step: Any) -> Any:
    length = line.count

    def emit(builder: Any, start: Any, line: Any, step: Any, _period: Any, jump: Any) -> None:
        addresses = _addresses(builder, start, length, step, period.literal_value, jump)
        for at, value in zip(addresses, cgutils.unpack_tuple(builder, line), strict=True):
            emit_store(builder, at, value)

    return operation(types.none(pointer, line, types.intp, period, types.intp), emit)


@intrinsic
def _combine(_: Any, line: Any, recipe: Any) -> Any:
    """The line times each matrix of the recipe in turn. Zeros and ones cost nothing."""
    stages = json.loads(recipe.literal_value)

    def weighted_sum(builder: Any, factors: list[float], values: list[Any]) -> Any:
        terms = [term for term in zip(factors, values, strict=True) if term[0]]
        total = REGISTER([-0.0] * LANES)  # LLVM drops an addition to minus zero
        for factor, value in sorted(terms, key=lambda term: (abs(term[0]) != 1, -term[0])):
            if abs(factor) == 1:
                total = (builder.fadd if factor > 0 else builder.fsub)(total, value)
            else:
                total = emit_fma(builder, REGISTER([factor] * LANES), value, total)
        return total

    def emit(builder: Any, line: Any, _recipe: Any) -> Any:
        values = cgutils.unpack_tuple(builder, line)
        for matrix in stages:
            values = [weighted_sum(builder, factors, values) for factors in matrix]
        return cgutils.pack_array(builder, values)

    return operation(types.UniTuple(vector, len(stages[-1]))(line, recipe), emit)


@intrinsic
def _add(_: Any, first: Any, second: Any) -> Any:
    def emit(builder: Any, *lines: Any) -> Any:
        values = (cgutils.unpack_tuple(builder, line) for line in lines)
        return cgutils.pack_array(builder, list(map(builder.fadd, *values)))

    return operation(first(first, second), emit)


@intrinsic
def _finish(_: Any, line: Any, bias: Any, floor: Any) -> Any:
    def emit(builder: Any, line: Any, bias: Any, floor: Any) -> Any:
        shifted = (builder.fadd(value, bias) for value in cgutils.unpack_tuple(builder, line))
        return cgutils.pack_array(builder, [emit_maximum(builder, v, floor) for v in shifted])

    return operation(line(line, vector, vector), emit)
