"""Matrix products in bfloat16, on the tile registers of Intel's AMX.

Two bfloat16 values take the place of one float32, so the same pointers serve for both. They are
neighbours in depth. Every size and step here is in those words.
"""

import ctypes
import struct
import sys
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from azero.core.jit import LANES, Callback, has_feature, intrinsic, kernel
from azero.nn.kernels import simd
from azero.nn.kernels.matmul import MATRIX, Matrix

_SIDE = 16  # of a tile
_WORD = 4  # bytes
_LEFT = 4  # the first of two registers, after the four for sums
_RIGHT = 6
# Palette 1, with the bytes in a row and the rows of each of the eight registers.
_CONFIGURATION = struct.pack("<B15x8H16x8B8x", 1, *[_SIDE * _WORD] * 8, *[_SIDE] * 8)
_ASK_FOR_TILES = 158, 0x1023, 18  # arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA

MULTIPLY = Callback(
    types.none, MATRIX, MATRIX, MATRIX, types.UniTuple(types.intp, 3), types.intp, types.boolean
)


@cache
def is_available() -> bool:
    """Linux lets a process use the registers only once it has asked."""
    if not (sys.platform == "linux" and LANES == _SIDE and has_feature("amx-bf16")):
        return False
    return not ctypes.CDLL(None).syscall(*map(ctypes.c_long, _ASK_FOR_TILES))


@kernel
def multiply(
    a: Matrix, b: Matrix, out: Matrix, shape: tuple[int, int, int], count: int, accumulate: bool
) -> None:
    """out = the sum of `count` products a @ b, for (rows, depth, columns) in whole tiles.

    The second step of `a` and of `b` leads to the next product's matrix.
    """
    rows, depth, columns = shape
    _configure()
    for row in range(0, rows, 2 * _SIDE):
        for column in range(0, columns, 2 * _SIDE):
            left = a[0] + row * a[1], a[1], a[2]
            right = b[0] + column, b[1], b[2]
            target = out[0] + row * out[1] + column, out[1], out[2]
            is_tall = row + _SIDE < rows
            is_wide = column + _SIDE < columns
            if is_tall and is_wide:
                _block(2, 2, left, right, target, depth, count, accumulate)
            elif is_tall:
                _block(2, 1, left, right, target, depth, count, accumulate)
            elif is_wide:
                _block(1, 2, left, right, target, depth, count, accumulate)
            else:
                _block(1, 1, left, right, target, depth, count, accumulate)


def _emit(builder: Any, name: str, *operands: Any) -> None:
    """An integer names a tile register."""
    values = [ir.IntType(8)(each) if isinstance(each, int) else each for each in operands]
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), values)


@intrinsic
def _configure(_: Any) -> Any:
    """Each thread has its own configuration. To load it is slow, and to look at it is not."""

    def emit(builder: Any) -> None:
        kind = ir.IntType(8 * len(_CONFIGURATION))
        wanted = kind(int.from_bytes(_CONFIGURATION, "little"))
        room = cgutils.alloca_once(builder, kind)
        _emit(builder, "sttilecfg", builder.bitcast(room, cgutils.voidptr_t))
        with cgutils.if_unlikely(builder, builder.icmp_unsigned("!=", builder.load(room), wanted)):
            builder.store(wanted, room)
            _emit(builder, "ldtilecfg", builder.bitcast(room, cgutils.voidptr_t))

    return simd.operation(types.none(), emit)


@intrinsic
def _block(
    _: Any, down: Any, across: Any, a: Any, b: Any, out: Any, depth: Any, count: Any, add: Any
) -> Any:
    """Multiply constant numbers of tiles, with every sum in a register."""
    cells = [(i, j) for i in range(down.literal_value) for j in range(across.literal_value)]

    def emit(
        builder: Any, _d: Any, _a: Any, a: Any, b: Any, out: Any, depth: Any, count: Any, add: Any
    ) -> None:
        constant = depth.type

        def tile(matrix: Any, product: Any, row: Any, column: Any) -> tuple[Any, Any]:
            """Return its address, and the bytes from one row to the next."""
            start, row_step, product_step = cgutils.unpack_tuple(builder, matrix)
            for offset in builder.mul(product, product_step), builder.mul(row, row_step), column:
                start = builder.gep(start, [offset])
            return builder.bitcast(start, cgutils.voidptr_t), builder.mul(row_step, constant(_WORD))

        def sums(i: int, j: int) -> tuple[Any, ...]:
            return 2 * i + j, *tile(out, constant(0), constant(i * _SIDE), constant(j * _SIDE))

        def add_products(product: Any, k: Any) -> None:
            for i, j in cells:
                if j == 0:
                    left = tile(a, product, constant(i * _SIDE), k)
                    _emit(builder, "tileloadd64", _LEFT + i, *left)
                if i == 0:
                    right = tile(b, product, k, constant(j * _SIDE))
                    _emit(builder, "tileloadd64", _RIGHT + j, *right)
                _emit(builder, "tdpbf16ps", 2 * i + j, _LEFT + i, _RIGHT + j)

        with builder.if_else(add) as (going_on, starting):
            with going_on:
                for cell in cells:
                    _emit(builder, "tileloadd64", *sums(*cell))
            with starting:
                for i, j in cells:
                    _emit(builder, "tilezero", 2 * i + j)
        with (
            cgutils.for_range(builder, count) as products,
            cgutils.for_range_slice(builder, constant(0), depth, constant(_SIDE)) as (k, _),
        ):
            add_products(products.index, k)
        for cell in cells:
            _emit(builder, "tilestored64", *sums(*cell))

    sizes = types.intp, types.intp
    signature = types.none(down, across, MATRIX, MATRIX, MATRIX, *sizes, types.boolean)
    return simd.operation(signature, emit)
