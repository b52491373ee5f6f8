"""Unrolled SIMD operations on a tuple of vectors, which stays in registers.

In memory, the vectors lie `step` apart. If `period` is not 0, a new run starts after that many,
`period_step` from the start of the last.
"""

import json
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from azero.core.jit import LANES, intrinsic
from azero.nn.kernels import simd
from azero.nn.kernels.simd import REGISTER, operation, pointer, vector


def recipe_of(matrices: Sequence[NDArray[Any]]) -> str:
    """Encode matrices for `combine` as text, the form of constant that an intrinsic can read."""
    return json.dumps([matrix.tolist() for matrix in matrices])


def _addresses(builder: Any, start: Any, count: int, step: Any, period: int, jump: Any) -> Any:
    for index in range(count):
        run, place = divmod(index, period or count)
        offset = builder.add(builder.mul(step, step.type(place)), builder.mul(jump, jump.type(run)))
        yield builder.gep(start, [offset])


@intrinsic
def load_vectors(_: Any, start: Any, count: Any, step: Any, period: Any, period_step: Any) -> Any:
    length = count.literal_value

    def emit(builder: Any, start: Any, _count: Any, step: Any, _period: Any, jump: Any) -> Any:
        addresses = _addresses(builder, start, length, step, period.literal_value, jump)
        return cgutils.pack_array(builder, [simd.emit_load(builder, at) for at in addresses])

    vectors = types.UniTuple(vector, length)
    return operation(vectors(pointer, count, types.intp, period, types.intp), emit)


@intrinsic
def store_vectors(
    _: Any, start: Any, vectors: Any, step: Any, period: Any, period_step: Any
) -> Any:
    length = vectors.count

    def emit(builder: Any, start: Any, vectors: Any, step: Any, _period: Any, jump: Any) -> None:
        addresses = _addresses(builder, start, length, step, period.literal_value, jump)
        for at, value in zip(addresses, cgutils.unpack_tuple(builder, vectors), strict=True):
            simd.emit_store(builder, at, value)

    return operation(types.none(pointer, vectors, types.intp, period, types.intp), emit)


@intrinsic
def combine(_: Any, vectors: Any, recipe: Any) -> Any:
    """Multiply the vectors by each matrix of the recipe. Zeros and ones cost nothing."""
    stages = json.loads(recipe.literal_value)

    def weighted_sum(builder: Any, factors: list[float], values: list[Any]) -> Any:
        terms = [term for term in zip(factors, values, strict=True) if term[0]]
        total = REGISTER([-0.0] * LANES)  # LLVM drops an addition to minus zero
        for factor, value in sorted(terms, key=lambda term: (abs(term[0]) != 1, -term[0])):
            if abs(factor) == 1:
                total = (builder.fadd if factor > 0 else builder.fsub)(total, value)
            else:
                total = simd.emit_fma(builder, REGISTER([factor] * LANES), value, total)
        return total

    def emit(builder: Any, vectors: Any, _recipe: Any) -> Any:
        values = cgutils.unpack_tuple(builder, vectors)
        for matrix in stages:
            values = [weighted_sum(builder, factors, values) for factors in matrix]
        return cgutils.pack_array(builder, values)

    return operation(types.UniTuple(vector, len(stages[-1]))(vectors, recipe), emit)


@intrinsic
def add_vectors(_: Any, first: Any, second: Any) -> Any:
    def emit(builder: Any, *operands: Any) -> Any:
        values = (cgutils.unpack_tuple(builder, vectors) for vectors in operands)
        return cgutils.pack_array(builder, list(map(builder.fadd, *values)))

    return operation(first(first, second), emit)


@intrinsic
def finish_vectors(_: Any, vectors: Any, bias: Any, floor: Any) -> Any:
    def emit(builder: Any, vectors: Any, bias: Any, floor: Any) -> Any:
        shifted = (builder.fadd(value, bias) for value in cgutils.unpack_tuple(builder, vectors))
        return cgutils.pack_array(builder, [simd.emit_maximum(builder, v, floor) for v in shifted])

    return operation(vectors(vectors, vector, vector), emit)


@intrinsic
def zero_vectors(_: Any, count: Any) -> Any:
    def emit(builder: Any, _count: Any) -> Any:
        return cgutils.pack_array(builder, [REGISTER(None)] * count.literal_value)

    return operation(types.UniTuple(vector, count.literal_value)(count), emit)


@intrinsic
def add_products(_: Any, sums: Any, vectors: Any, scalars: Any, step: Any) -> Any:
    """`sums[i] + scalars[i * step] * vectors[i]`, rounded exactly as `multiply` does it."""

    def emit(builder: Any, totals: Any, values: Any, start: Any, step: Any) -> Any:
        places = _addresses(builder, start, sums.count, step, 0, step)
        factors = [simd.emit_splat(builder, builder.load(at)) for at in places]
        terms = zip(
            factors, *(cgutils.unpack_tuple(builder, x) for x in (values, totals)), strict=True
        )
        return cgutils.pack_array(builder, [simd.emit_fma(builder, *term) for term in terms])

    return operation(sums(sums, vectors, pointer, types.intp), emit)
