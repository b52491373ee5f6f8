"""3x3 convolution in 8-bit integers, for inference on inputs that a ReLU has made.

Each board gets its own scale, so its result never depends on the rest of the batch. Each filter has
a scale too. Four bytes take the place of one float32, so the same pointers serve for both.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from azero.core.jit import HAS_BYTE_PRODUCTS, LANES, inlined, intrinsic, specialized
from azero.nn.kernels import memory, simd, unrolled
from azero.nn.kernels.channelwise import Epilogue, floor_for
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.simd import REGISTER, Pointer, load, maximum, on_stack, pointer, splat, vector

WIDEST = 19  # cells in a row, each of which needs a register

_WORDS = LANES // 4  # that hold the bytes of one vector
_LARGEST_INPUT, _LARGEST_WEIGHT = 255, 127
_TINY = 1e-30
_SUMS = ir.VectorType(ir.IntType(32), LANES)


def pack(kernel: Floats) -> tuple[Floats, Floats]:
    """Return the filters as [output vector, row, four inputs, column, lane], and their scales."""
    kernel = memory.padded(kernel)
    scales = np.maximum(np.abs(kernel).max(axis=(0, 1, 2)), _TINY) / _LARGEST_WEIGHT
    with np.errstate(invalid="ignore"):  # a weight that is not finite shows in its scale
        rounded = np.rint(kernel / scales).astype(np.int8)
    grouped = rounded.reshape(3, 3, kernel.shape[2] // 4, 4, -1, LANES).transpose(4, 0, 2, 1, 5, 3)
    words = memory.zeros(grouped.size // 4)
    words.view(np.int8)[:] = grouped.ravel()
    return words, memory.padded(scales)


@cache
def convolve_kernel(width: int) -> Callable[..., None]:
    """Return the kernel for boards of this width, with "same" padding."""

    def convolve_bytes(
        batch: int,
        sizes: tuple[int, int, int],  # height, pitch_in, pitch_out
        x: Pointer,
        filters: tuple[Pointer, Pointer],  # from `pack`
        finish: Epilogue,
        scratch: Pointer,  # a quarter of a board
        out: Pointer,
    ) -> None:
        (height, pitch_in, pitch_out), (bias, skip, has_skip, relu) = sizes, finish
        vectors, floor = pitch_in // LANES, floor_for(relu)
        row_of_filters, row_of_board = 3 * LANES * pitch_in // 4, width * pitch_in // 4
        for board in range(batch):
            unit = _quantize(
                x + board * height * width * pitch_in, height, width, pitch_in, scratch
            )
            for c in range(0, pitch_out, LANES):
                scale, own = load(filters[1] + c) * unit, filters[0] + c * 9 * pitch_in // 4
                for row in range(height):
                    first, end = max(0, row - 1), min(height, row + 2)
                    taps = own + (first - row + 1) * row_of_filters
                    source = scratch + first * row_of_board
                    line = _row(width, source, taps, (end - first) * vectors, scale)
                    at = (board * height + row) * width * pitch_out + c
                    if has_skip:
                        earlier = unrolled.load_vectors(skip + at, width, pitch_out, 0, 0)
                        line = unrolled.add_vectors(line, earlier)
                    line = unrolled.finish_vectors(line, load(bias + c), floor)
                    unrolled.store_vectors(out + at, line, pitch_out, 0, 0)

    return specialized(convolve_bytes, width)


@inlined
def _quantize(board: Pointer, height: int, width: int, pitch: int, out: Pointer) -> Any:
    """Write the board as [row, vector, column, byte], and return what a step of one is worth."""
    front = back = splat(_TINY)  # two maxima, which need not wait for each other
    size, lanes = height * width * pitch, on_stack(1)
    for at in range(0, size // 2, LANES):
        front = maximum(load(board + at), front)
        back = maximum(load(board + (size - LANES - at)), back)
    simd.store(lanes, maximum(front, back))
    top = lanes[0]
    for lane in range(1, LANES):
        top = max(top, lanes[lane])
    factor, half = splat(_LARGEST_INPUT / top), splat(0.5)
    for row in range(height):
        for c in range(0, pitch, LANES):
            source, target = board + row * width * pitch + c, out + (row * pitch + c) // 4 * width
            for cell in range(width):
                _store_bytes(target + cell * _WORDS, load(source + cell * pitch) * factor + half)
    return splat(top / _LARGEST_INPUT)


@intrinsic
def _store_bytes(_: Any, target: Any, value: Any) -> Any:
    def emit(builder: Any, address: Any, value: Any) -> None:
        small = builder.trunc(builder.fptosi(value, _SUMS), ir.VectorType(ir.IntType(8), LANES))
        builder.store(small, builder.bitcast(address, small.type.as_pointer()), align=1)

    return simd.operation(types.none(pointer, vector), emit)


@intrinsic
def _row(_: Any, width: Any, source: Any, taps: Any, steps: Any, scale: Any) -> Any:
    """Return one vector of outputs for each cell of a row. A step takes a vector of inputs."""
    cells = width.literal_value
    halves = 2 if 2 * cells + 4 <= 2 * LANES else 1  # with two sums, a cell waits less on itself

    def emit(builder: Any, _width: Any, source: Any, taps: Any, steps: Any, scale: Any) -> Any:
        sums = [cgutils.alloca_once_value(builder, _SUMS(None)) for _ in range(halves * cells)]
        constant = steps.type
        with cgutils.for_range(builder, steps) as loop:
            source = builder.gep(source, [builder.mul(loop.index, constant(cells * _WORDS))])
            taps = builder.gep(taps, [builder.mul(loop.index, constant(3 * LANES * _WORDS))])
            for word in range(_WORDS):
                places = (builder.gep(taps, [constant((3 * word + t) * LANES)]) for t in range(3))
                weights = [builder.bitcast(simd.emit_load(builder, at), _SUMS) for at in places]
                for cell in range(cells):
                    four = builder.load(builder.gep(source, [constant(cell * _WORDS + word)]))
                    inputs = builder.bitcast(simd.emit_splat(builder, four), _SUMS)
                    for tap in range(3):
                        if 0 <= (target := cell + 1 - tap) < cells:
                            total = sums[halves * target + (word + tap) % halves]
                            more = _emit_products(
                                builder, builder.load(total), inputs, weights[tap]
                            )
                            builder.store(more, total)
        totals = [builder.load(total) for total in sums]
        if halves == 2:
            totals = list(map(builder.add, totals[::2], totals[1::2]))
        floats = [builder.fmul(builder.sitofp(total, REGISTER), scale) for total in totals]
        return cgutils.pack_array(builder, floats)

    signature = types.UniTuple(vector, cells)(width, pointer, pointer, types.intp, vector)
    return simd.operation(signature, emit)


def _emit_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Add the four products of each lane's bytes to its sum. VNNI does it in one instruction."""
    if HAS_BYTE_PRODUCTS:
        name, kind = f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", ir.FunctionType(_SUMS, [_SUMS] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [sums, unsigned, signed])
    for byte in range(4):
        up, down = _SUMS([24 - 8 * byte] * LANES), _SUMS([24] * LANES)
        left = builder.lshr(builder.shl(unsigned, up), down)
        sums = builder.add(sums, builder.mul(left, builder.ashr(builder.shl(signed, up), down)))
    return sums
