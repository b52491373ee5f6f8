"""A line is a tuple of vectors, held in registers. These operations unroll over it.

In memory, its vectors lie `step` apart. If `period` is not 0, a new run starts after that many,
`period_step` from the start of the last.
"""

import json
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from azero.jit import LANES, intrinsic
from azero.nn.kernels.simd import (
    REGISTER,
    emit_fma,
    emit_load,
    emit_maximum,
    emit_splat,
    emit_store,
    operation,
    pointer,
    vector,
)


def recipe_of(matrices: Sequence[NDArray[Any]]) -> str:
    """For `combine`. Text is the form of constant that an intrinsic can read."""
    return json.dumps([matrix.tolist() for matrix in matrices])


def _addresses(builder: Any, start: Any, count: int, step: Any, period: int, jump: Any) -> Any:
    for index in range(count):
        run, place = divmod(index, period or count)
        offset = builder.add(builder.mul(step, step.type(place)), builder.mul(jump, jump.type(run)))
        yield builder.gep(start, [offset])


@intrinsic
def load_line(_: Any, start: Any, count: Any, step: Any, period: Any, period_step: Any) -> Any:
    length = count.literal_value

    def emit(builder: Any, start: Any, _count: Any, step: Any, _period: Any, jump: Any) -> Any:
        addresses = _addresses(builder, start, length, step, period.literal_value, jump)
        return cgutils.pack_array(builder, [emit_load(builder, at) for at in addresses])

    line = types.UniTuple(vector, length)
    return operation(line(pointer, count, types.intp, period, types.intp), emit)


@intrinsic
def store_line(_: Any, start: Any, line: Any, step: Any, period: Any, period_step: Any) -> Any:
    length = line.count

    def emit(builder: Any, start: Any, line: Any, step: Any, _period: Any, jump: Any) -> None:
        addresses = _addresses(builder, start, length, step, period.literal_value, jump)
        for at, value in zip(addresses, cgutils.unpack_tuple(builder, line), strict=True):
            emit_store(builder, at, value)

    return operation(types.none(pointer, line, types.intp, period, types.intp), emit)


@intrinsic
def combine(_: Any, line: Any, recipe: Any) -> Any:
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
def add_lines(_: Any, first: Any, second: Any) -> Any:
    def emit(builder: Any, *lines: Any) -> Any:
        values = (cgutils.unpack_tuple(builder, line) for line in lines)
        return cgutils.pack_array(builder, list(map(builder.fadd, *values)))

    return operation(first(first, second), emit)


@intrinsic
def finish_line(_: Any, line: Any, bias: Any, floor: Any) -> Any:
    def emit(builder: Any, line: Any, bias: Any, floor: Any) -> Any:
        shifted = (builder.fadd(value, bias) for value in cgutils.unpack_tuple(builder, line))
        return cgutils.pack_array(builder, [emit_maximum(builder, v, floor) for v in shifted])

    return operation(line(line, vector, vector), emit)


@intrinsic
def zero_line(_: Any, count: Any) -> Any:
    def emit(builder: Any, _count: Any) -> Any:
        return cgutils.pack_array(builder, [REGISTER(None)] * count.literal_value)

    return operation(types.UniTuple(vector, count.literal_value)(count), emit)


@intrinsic
def add_products(_: Any, sums: Any, line: Any, scalars: Any, step: Any) -> Any:
    """`sums[i] + scalars[i * step] * line[i]`, rounded exactly as `multiply` does it."""

    def emit(builder: Any, totals: Any, values: Any, start: Any, step: Any) -> Any:
        places = _addresses(builder, start, sums.count, step, 0, step)
        factors = [emit_splat(builder, builder.load(at)) for at in places]
        terms = zip(
            factors, *(cgutils.unpack_tuple(builder, x) for x in (values, totals)), strict=True
        )
        return cgutils.pack_array(builder, [emit_fma(builder, *term) for term in terms])

    return operation(sums(sums, line, pointer, types.intp), emit)
