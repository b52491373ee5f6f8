"""A SIMD register and a raw pointer as numba values, so that kernels stay ordinary Python.

LLVM lowers the same code to AVX2, AVX-512 or NEON. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from azero.core.jit import LANES, intrinsic

# These exist only in compiled code.
Vector: TypeAlias = Any  # LANES float32 values; has `+`, `-`, `*` and `/`
Pointer: TypeAlias = Any  # to float32; has `p + offset` and `p[offset]`

REGISTER = ir.VectorType(ir.FloatType(), LANES)


class VectorType(types.Type):  # type: ignore[misc]
    pass


class PointerType(types.CPointer):  # type: ignore[misc]
    pass


vector, pointer = VectorType(f"float32x{LANES}"), PointerType(types.float32)
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, REGISTER))
register_model(PointerType)(models.PointerModel)


def emit_load(builder: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, REGISTER.as_pointer()), align=4, typ=REGISTER)


def emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, REGISTER.as_pointer()), align=4)


def _emit_prefetch(builder: Any, address: Any) -> None:
    """Prefetch into the second-level cache. Any address is harmless."""
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), word(0), word(2), word(1)])


def emit_splat(builder: Any, scalar: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(REGISTER(None), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(REGISTER, [REGISTER] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
    return builder.call(function, [a, b, c])


def emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    """A NaN in `a` stays a NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


def operation(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """Define an intrinsic whose code needs only the builder and the arguments."""
    return signature, lambda _context, builder, _signature, values: emit(builder, *values)


load = intrinsic(lambda _, source: operation(vector(pointer), emit_load))
store = intrinsic(lambda _, target, value: operation(types.none(pointer, vector), emit_store))
prefetch = intrinsic(lambda _, source: operation(types.none(pointer), _emit_prefetch))
splat = intrinsic(lambda _, scalar: operation(vector(types.float32), emit_splat))
maximum = intrinsic(lambda _, a, b: operation(vector(vector, vector), emit_maximum))


def _emit_where(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b, value: builder.select(
        builder.fcmp_ordered(comparison, a, b), value, REGISTER(None)
    )


# `value` in the lanes where the comparison holds, and zero in the others.
_three_vectors = vector(vector, vector, vector)
if_greater = intrinsic(lambda _, a, b, value: operation(_three_vectors, _emit_where(">")))
if_equal = intrinsic(lambda _, a, b, value: operation(_three_vectors, _emit_where("==")))


def _define(function: Any, emit: Callable[..., Any], result: Any, *arguments: Any) -> None:
    """Give a Python operator a meaning in kernels. `overload` would compile each use apart."""

    def typing(first: Any, second: Any) -> Any:
        return result(*arguments) if first == arguments[0] else None

    type_callable(function)(lambda _context: typing)
    lower_builtin(function, *arguments)(operation(None, emit)[1])


_define(operator.add, ir.IRBuilder.fadd, vector, vector, vector)
_define(operator.sub, ir.IRBuilder.fsub, vector, vector, vector)
_define(operator.truediv, ir.IRBuilder.fdiv, vector, vector, vector)
_define(operator.mul, ir.IRBuilder.fmul, vector, vector, vector)
_define(operator.add, lambda builder, at, by: builder.gep(at, [by]), pointer, pointer, types.intp)


@intrinsic
def on_stack(_: Any, vectors: Any) -> Any:
    """Reserve room for a constant number of vectors, until the kernel returns."""

    def emit(builder: Any, _count: Any) -> Any:
        room = cgutils.alloca_once(builder, REGISTER, size=vectors.literal_value)
        return builder.bitcast(room, ir.FloatType().as_pointer())

    return operation(pointer(vectors), emit)
