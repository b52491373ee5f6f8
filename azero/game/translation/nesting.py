"""Makes arrays from sequences, which may hold further sequences, arrays, and mixed numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import overload, register_jitable

from azero.core.jit import intrinsic
from azero.game.translation import tables
from azero.game.translation.arrays import each_item, new_array, read, shape_of
from azero.game.translation.obstacles import give_up_if
from azero.game.translation.tables import Value
from azero.game.translation.unions import table_for
from azero.game.translation.value_types import Either, Table, nothing


def _layers(typing: Any, kind: Any, is_outermost: bool = True) -> list[Any]:
    """Return the types from a sequence inwards: tables, and last a number or an array."""
    if isinstance(kind, Either) and not is_outermost:
        return [kind.options.get("number")]
    table = None if isinstance(kind, types.Array) else table_for(typing, kind)
    return [kind] if table is None else [table, *_layers(typing, table.dtype, False)]


def array_for(typing: Any, sequence: Any) -> Any:
    """Return the type of the array that numpy would make of it, or None."""
    *outer, inner = _layers(typing, sequence)
    item = inner.dtype if isinstance(inner, types.Array) else inner
    item = types.float64 if item == nothing else item
    if not outer or not isinstance(item, types.Number | types.Boolean):
        return None
    return types.Array(item, len(outer) + getattr(inner, "ndim", 0), "C")


def to_array(context: Any, builder: Any, source: Any, target: Any, sequence: Value) -> Value:
    """The arena holds the result."""
    *outer, inner = _layers(context.typing_context, source)
    nest = _Nest(context, builder, outer, inner, context.cast(builder, sequence, source, outer[0]))
    shape = nest.first_shape()
    array = new_array(context, builder, target, shape)
    each_item(context, builder, target, array, lambda place: nest.item(place, shape, target.dtype))
    return array


@dataclass
class _Nest:
    context: Any
    builder: Any
    outer: list[Table]
    inner: Any
    table: Value

    def first_shape(self) -> list[Value]:
        """Return the sizes along the first items."""
        shape = [tables.size_of(self.builder, self.table)]
        value = self.table
        has_arrays = isinstance(self.inner, types.Array)
        for depth in range(len(self.outer) - (not has_arrays)):
            self._require(self.builder.icmp_signed(">", shape[-1], cgutils.intp_t(0)))
            value = self._inside(value, depth, cgutils.intp_t(0))
            shape += self._sizes(value, depth + 1)
        return shape

    def item(self, indices: Any, shape: list[Value], kind: Any) -> Value:
        value = self.table
        for depth in range(len(self.outer)):
            value = self._inside(value, depth, indices[depth])
            for size, wanted in zip(
                self._sizes(value, depth + 1), shape[depth + 1 :], strict=False
            ):
                self._require(self.builder.icmp_signed("==", size, wanted))
        if not isinstance(self.inner, types.Array):
            return self.context.cast(self.builder, value, self.inner, kind)
        item = read(self.context, self.builder, self.inner, value, indices[len(self.outer) :])
        return self.context.cast(self.builder, item, self.inner.dtype, kind)

    def _inside(self, table: Value, depth: int, index: Value) -> Value:
        kind = self.outer[depth]
        item = tables.item_of(self.context, self.builder, kind, table, index)
        return self.context.cast(
            self.builder, item, kind.dtype, [*self.outer, self.inner][depth + 1]
        )

    def _sizes(self, value: Value, depth: int) -> list[Value]:
        if depth < len(self.outer):
            return [tables.size_of(self.builder, value)]
        is_array = isinstance(self.inner, types.Array)
        return shape_of(self.context, self.builder, self.inner, value) if is_array else []

    def _require(self, holds: Value) -> None:
        give_up_if(
            self.context, self.builder, self.builder.not_(holds), "Its rows differ in length"
        )


@intrinsic
def _from_sequence(typing: Any, source: Any, dtype: Any) -> Any:
    if (kind := array_for(typing, source)) is None:
        return None
    kind = kind if dtype == types.none else kind.copy(dtype=dtype.dtype)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
        array = to_array(context, builder, source, kind, values[0])
        return impl_ret_borrowed(context, builder, kind, array)

    return kind(source, dtype), emit


def as_array(items: Any, dtype: Any = None) -> Any:
    """`np.asarray`."""
    raise NotImplementedError


@overload(as_array)
def _overload_as_array(items, dtype=None):  # type: ignore[no-untyped-def]
    if not isinstance(items, types.Array):
        return lambda items, dtype=None: _from_sequence(items, dtype)
    if dtype is None or isinstance(dtype, types.NoneType | types.Omitted):
        return lambda items, dtype=None: items
    return lambda items, dtype=None: items.astype(dtype)


@register_jitable
def reshaped(items: Any, shape: Any) -> Any:
    return np.ascontiguousarray(as_array(items)).reshape(shape)
