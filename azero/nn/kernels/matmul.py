"""Matrix products: the inner loop of dense layers and of convolution."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from azero.jit import LANES, inlined, intrinsic, kernel
from azero.nn.kernels import memory
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.simd import (
    REGISTER,
    Pointer,
    emit_fma,
    emit_load,
    emit_splat,
    emit_store,
    load,
    on_stack,
    operation,
    pointer,
    start_of,
    store,
)

PANEL = 2 * LANES  # columns of the right-hand matrix that are multiplied at once
DEPTH = 256  # rows of a panel that stay in the first-level cache
_PANEL_VECTORS = 2 * DEPTH

# A matrix in a kernel: its start, the step to the next row, and a second step. That leads to the
# next column in a left-hand matrix, and to the next panel in the other two.
Matrix = tuple[Pointer, int, int]
_matrix = types.Tuple([pointer, types.intp, types.intp])


@intrinsic
def matrix(_: Any, start: Any, row_step: Any, second_step: Any) -> Any:
    """In a plain tuple, constants would make numba compile `multiply` again for each caller."""
    return operation(
        _matrix(pointer, types.intp, types.intp),
        lambda builder, *fields: cgutils.make_anonymous_struct(builder, fields),
    )


@intrinsic
def _block(_: Any, rows: Any, vectors: Any, a: Any, b: Any, out: Any, depth: Any, add: Any) -> Any:
    """Multiply constant numbers of rows and column vectors, with every sum in a register."""
    row_range, vector_range = range(rows.literal_value), range(vectors.literal_value)

    def emit(builder: Any, _r: Any, _v: Any, a: Any, b: Any, out: Any, depth: Any, add: Any) -> None:
        (a, a_row, a_column), (b, b_row, _), (out, out_row, _) = (
            cgutils.unpack_tuple(builder, operand) for operand in (a, b, out)
        )
        constant = depth.type

        def at(start: Any, row: Any, step: Any, column: Any) -> Any:
            return builder.gep(start, [builder.add(builder.mul(row, step), column)])

        cells = [(i, j) for i in row_range for j in vector_range]
        targets = {(i, j): at(out, constant(i), out_row, constant(j * LANES)) for i, j in cells}
        sums = {cell: cgutils.alloca_once_value(builder, REGISTER(None)) for cell in cells}
        with builder.if_then(add):
            for cell in cells:
                builder.store(emit_load(builder, targets[cell]), sums[cell])
        with cgutils.for_range(builder, depth) as loop:
            k = loop.index
            right = [emit_load(builder, at(b, k, b_row, constant(j * LANES))) for j in vector_range]
            for i in row_range:
                scalar = builder.load(at(a, constant(i), a_row, builder.mul(k, a_column)))
                left = emit_splat(builder, scalar)
                for j in vector_range:
                    total = emit_fma(builder, left, right[j], builder.load(sums[i, j]))
                    builder.store(total, sums[i, j])
        for cell in cells:
            emit_store(builder, targets[cell], builder.load(sums[cell]))

    signature = types.none(rows, vectors, _matrix, _matrix, _matrix, types.intp, types.boolean)
    return operation(signature, emit)


@kernel
def multiply(
    a: Matrix, b: Matrix, out: Matrix, shape: tuple[int, int, int], accumulate: bool
) -> None:
    """out = a @ b, or out += a @ b, for (rows, depth, columns). Columns fill whole vectors.

    Each sum runs in order of depth, so a row's result never depends on the other rows.
    """
    rows, depth, columns = shape
    for panel in range((columns + PANEL - 1) // PANEL):
        right = (b[0] + panel * b[2], b[1], b[2])
        whole = (panel + 1) * PANEL <= columns
        row = 0
        while row < rows:
            left = (a[0] + row * a[1], a[1], a[2])
            target = (out[0] + row * out[1] + panel * out[2], out[1], out[2])
            remaining = rows - row
            # Eight rows go as 4 + 4: a block of two waits on its own sums.
            height = 6 if remaining >= 6 and remaining != 8 else 4 if remaining >= 4 else 1
            if whole and height == 6:
                _block(6, 2, left, right, target, depth, accumulate)
            elif whole and height == 4:
                _block(4, 2, left, right, target, depth, accumulate)
            elif whole:
                _block(1, 2, left, right, target, depth, accumulate)
            elif height == 6:
                _block(6, 1, left, right, target, depth, accumulate)
            elif height == 4:
                _block(4, 1, left, right, target, depth, accumulate)
            else:
                _block(1, 1, left, right, target, depth, accumulate)
            row += height


def panels(matrices: NDArray[Any]) -> Floats:
    """[..., depth, columns] as [..., panel, depth, PANEL], the order in which `multiply` reads."""
    wide = memory.padded(matrices, PANEL)
    split = wide.reshape(*wide.shape[:-1], -1, PANEL).swapaxes(-2, -3)
    packed = memory.empty(*split.shape)
    packed[...] = split
    return packed


def matmul(a: Floats, b: Floats) -> Floats:
    """The product of two matrices, either of which may be a transposed view."""
    (rows, depth), columns = a.shape, b.shape[1]
    if not b.flags.c_contiguous and b.size > a.size + rows * columns:
        return np.ascontiguousarray(matmul(b.T, a.T).T)  # transposes fewer values
    out = memory.empty(rows, memory.round_up(columns))
    _matmul(*_with_steps(a), *_with_steps(b), out.ravel(), (rows, depth, columns))
    return memory.cropped(out, columns)


def _with_steps(array: Floats) -> tuple[Floats, tuple[int, int]]:
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        return memory.flat(array.T), (1, array.shape[0])
    return memory.flat(array), (array.shape[1], 1)


@kernel
def _matmul(
    a: Floats,
    a_steps: tuple[int, int],
    b: Floats,
    b_steps: tuple[int, int],
    out: Floats,
    shape: tuple[int, int, int],
) -> None:
    rows, depth, columns = shape
    pitch = (columns + LANES - 1) // LANES * LANES
    packed = on_stack(_PANEL_VECTORS)
    for first in range(0, depth, DEPTH):
        span = min(DEPTH, depth - first)
        left = matrix(start_of(a) + first * a_steps[1], a_steps[0], a_steps[1])
        for column in range(0, columns, PANEL):
            source = start_of(b) + first * b_steps[0] + column * b_steps[1]
            _pack(source, b_steps, span, min(PANEL, columns - column), packed)
            target = matrix(start_of(out) + column, pitch, PANEL)
            part = (rows, span, min(PANEL, pitch - column))
            multiply(left, matrix(packed, PANEL, 0), target, part, first > 0)


@inlined
def _pack(source: Pointer, steps: tuple[int, int], rows: int, width: int, panel: Pointer) -> None:
    for k in range(rows):
        row, target = source + k * steps[0], panel + k * PANEL
        if steps[1] == 1 and width == PANEL:
            store(target, load(row))
            store(target + LANES, load(row + LANES))
        else:
            for j in range(PANEL):
                target[j] = row[j * steps[1]] if j < width else np.float32(0)
