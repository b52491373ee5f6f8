"""Matrix products: the inner loop of dense layers and of convolution."""

from typing import Any

from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from azero.core.jit import LANES, REGISTERS, intrinsic, kernel
from azero.nn.kernels import memory, simd
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.simd import REGISTER, Pointer, load, on_stack, pointer, prefetch, store

PANEL = 2 * LANES  # columns of the right-hand matrix that are multiplied at once
DEPTH = 256  # rows of a panel that stay in the first-level cache
_TALL = 8 if REGISTERS == 32 else 6  # rows multiplied at once
_DEEP = 48  # from this depth on, the hardware's own prefetching falls behind
_PANEL_VECTORS = 2 * DEPTH

# A matrix in a kernel: its start, the step to the next row, and a second step. That leads to the
# next column in a left-hand matrix, and to the next panel in the other two.
Matrix = tuple[Pointer, int, int]
MATRIX = types.Tuple([pointer, types.intp, types.intp])


@intrinsic
def matrix(_: Any, start: Any, row_step: Any, second_step: Any) -> Any:
    """In a plain tuple, constants would make numba compile `multiply` again for each caller."""
    return simd.operation(
        MATRIX(pointer, types.intp, types.intp),
        lambda builder, *fields: cgutils.make_anonymous_struct(builder, fields),
    )


@intrinsic
def _block(_: Any, rows: Any, vectors: Any, a: Any, b: Any, out: Any, depth: Any, add: Any) -> Any:
    """Multiply constant numbers of rows and column vectors, with every sum in a register."""
    row_range, vector_range = range(rows.literal_value), range(vectors.literal_value)

    def emit(
        builder: Any, _r: Any, _v: Any, a: Any, b: Any, out: Any, depth: Any, add: Any
    ) -> None:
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
                builder.store(simd.emit_load(builder, targets[cell]), sums[cell])
        with cgutils.for_range(builder, depth) as loop:
            k = loop.index
            right = [
                simd.emit_load(builder, at(b, k, b_row, constant(j * LANES))) for j in vector_range
            ]
            for i in row_range:
                scalar = builder.load(at(a, constant(i), a_row, builder.mul(k, a_column)))
                left = simd.emit_splat(builder, scalar)
                for j in vector_range:
                    total = simd.emit_fma(builder, left, right[j], builder.load(sums[i, j]))
                    builder.store(total, sums[i, j])
        for cell in cells:
            simd.emit_store(builder, targets[cell], builder.load(sums[cell]))

    signature = types.none(rows, vectors, MATRIX, MATRIX, MATRIX, types.intp, types.boolean)
    return simd.operation(signature, emit)


@kernel
def multiply(
    a: Matrix, b: Matrix, out: Matrix, shape: tuple[int, int, int], accumulate: bool
) -> None:
    """out = a @ b, or out += a @ b, for (rows, depth, columns). It writes whole vectors.

    Each sum runs in order of depth, so a row's result never depends on the other rows.
    """
    rows, depth, columns = shape
    # Large packed matrices come from far out in memory. Each row fetches part of the next panel.
    fetched = b[2] // max(1, rows) + 1 if b[2] == depth * PANEL and depth >= _DEEP else 0
    for panel in range((columns + PANEL - 1) // PANEL):
        right = (b[0] + panel * b[2], b[1], b[2])
        whole = panel * PANEL + LANES < columns
        row = 0
        while row < rows:
            left = (a[0] + row * a[1], a[1], a[2])
            target = (out[0] + row * out[1] + panel * out[2], out[1], out[2])
            remaining = rows - row
            # Two blocks of four beat a tall one and two single rows, which wait on their own sums.
            is_tall = remaining >= _TALL and (_TALL, remaining) != (6, 8)
            height = _TALL if is_tall else 4 if remaining >= 4 else 1
            for ahead in range(row * fetched, (row + height) * fetched, memory.LINE):
                prefetch(right[0] + b[2] + ahead)
            if whole and height == _TALL:
                _block(_TALL, 2, left, right, target, depth, accumulate)
            elif whole and height == 4:
                _block(4, 2, left, right, target, depth, accumulate)
            elif whole:
                _block(1, 2, left, right, target, depth, accumulate)
            elif height == _TALL:
                _block(_TALL, 1, left, right, target, depth, accumulate)
            elif height == 4:
                _block(4, 1, left, right, target, depth, accumulate)
            else:
                _block(1, 1, left, right, target, depth, accumulate)
            row += height


def panels(kernel: NDArray[Any]) -> Floats:
    """Repack [..., depth, columns] as [..., panel, depth, PANEL], which `multiply` reads."""
    wide = memory.padded(kernel, PANEL)
    return memory.padded(wide.reshape(*wide.shape[:-1], -1, PANEL).swapaxes(-2, -3))


@kernel
def multiply_packed(a: Matrix, b: Pointer, out: Pointer, shape: tuple[int, int, int]) -> None:
    """out = a @ b, where `b` comes from `panels`."""
    _, depth, pitch = shape
    multiply(a, matrix(b, PANEL, depth * PANEL), matrix(out, pitch, PANEL), shape, depth < 0)


@kernel
def matmul(a: Matrix, b: Matrix, out: Pointer, pitch: int, shape: tuple[int, int, int]) -> None:
    """out = a @ b. Here the second step of `b` too leads to the next column, so any view works."""
    rows, depth, columns = shape
    packed = on_stack(_PANEL_VECTORS)
    is_as_good_as_packed = b[2] == 1 and b[1] <= 4 * PANEL and columns % LANES == 0
    for first in range(0, depth, DEPTH):
        span = min(DEPTH, depth - first)
        left = matrix(a[0] + first * a[2], a[1], a[2])
        for column in range(0, columns, PANEL):
            width = min(PANEL, columns - column)
            start = b[0] + first * b[1] + column * b[2]
            right = matrix(start, b[1], 0)
            if not is_as_good_as_packed:
                pack(matrix(start, b[1], b[2]), span, width, packed)
                right = matrix(packed, PANEL, 0)
            target = matrix(out + column, pitch, PANEL)
            multiply(left, right, target, (rows, span, width), first > 0)


@kernel
def pack(source: Matrix, rows: int, width: int, panel: Pointer) -> None:
    """Copy up to PANEL columns into one panel, with zeros after them."""
    start, row_step, column_step = source
    if column_step == 1 and width == PANEL:
        for k in range(rows):
            store(panel + k * PANEL, load(start + k * row_step))
            store(panel + k * PANEL + LANES, load(start + k * row_step + LANES))
        return
    if width < PANEL:
        for i in range(rows * PANEL):
            panel[i] = 0
    for j in range(width):
        for k in range(rows):
            panel[k * PANEL + j] = start[k * row_step + j * column_step]
