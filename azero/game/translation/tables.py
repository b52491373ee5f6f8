"""Operations on a `Table`."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl
from numba.cpython import slicing
from numba.extending import lower_builtin, overload_method

from azero.core.jit import intrinsic
from azero.game.translation import arena
from azero.game.translation.value_types import Table, TableIterator

Value = Any  # of LLVM


def size_of(builder: Any, table: Value) -> Value:
    return builder.extract_value(table, 1)


def item_of(context: Any, builder: Any, kind: Table, table: Value, index: Value) -> Value:
    items = context.get_value_type(kind.dtype).as_pointer()
    data = builder.bitcast(builder.extract_value(table, 0), items)
    return builder.load(builder.gep(data, [index]))


@contextmanager
def building(
    context: Any, builder: Any, kind: Table, size: Value
) -> Iterator[tuple[Value, Callable[[Value, Value], None]]]:
    """Yield a new table, and a function that sets an item of it."""
    data = arena.allocate(context, builder, context.get_value_type(kind.dtype), size)
    table = context.make_helper(builder, kind)
    table.data = builder.bitcast(data, cgutils.voidptr_t)
    table.size = size

    def put(index: Value, item: Value) -> None:
        builder.store(arena.keep(context, builder, kind.dtype, item), builder.gep(data, [index]))

    yield table._getvalue(), put


def from_items(context: Any, builder: Any, kind: Table, items: Sequence[Value]) -> Value:
    with building(context, builder, kind, cgutils.intp_t(len(items))) as (table, put):
        for index, item in enumerate(items):
            put(cgutils.intp_t(index), item)
    return table


def tabulate(
    context: Any, builder: Any, kind: Table, size: Value, item_at: Callable[[Value], Value]
) -> Value:
    with (
        building(context, builder, kind, size) as (table, put),
        cgutils.for_range(builder, size) as loop,
    ):
        put(loop.index, item_at(loop.index))
    return table


@lower_builtin(len, Table)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Value:
    return size_of(builder, values[0])


@lower_builtin(operator.getitem, Table, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Value:
    kind, index_kind = signature.args
    size = size_of(builder, values[0])
    index = context.cast(builder, values[1], index_kind, types.int64)
    index = slicing.fix_index(builder, index, size)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
        context.call_conv.return_user_exc(builder, IndexError)
    item = item_of(context, builder, kind, values[0], index)
    return impl_ret_borrowed(context, builder, kind.dtype, item)


@lower_builtin(operator.getitem, Table, types.SliceType)
def _get_slice(context: Any, builder: Any, signature: Any, values: Any) -> Value:
    kind, slice_kind = signature.args
    span = context.make_helper(builder, slice_kind, values[1])
    slicing.guard_invalid_slice(context, builder, slice_kind, span)
    slicing.fix_slice(builder, span, size_of(builder, values[0]))

    def item_at(index: Value) -> Value:
        place = builder.add(span.start, builder.mul(index, span.step))
        return item_of(context, builder, kind, values[0], place)

    return tabulate(context, builder, kind, slicing.get_slice_length(builder, span), item_at)


def iterate(context: Any, builder: Any, kind: Table, table: Value) -> Value:
    iterator = context.make_helper(builder, TableIterator(kind))
    iterator.table = table
    iterator.index = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
    return iterator._getvalue()


@lower_builtin("getiter", Table)
def _get_iterator(context: Any, builder: Any, signature: Any, values: Any) -> Value:
    return iterate(context, builder, signature.args[0], values[0])


@lower_builtin("iternext", TableIterator)
@iternext_impl(RefType.BORROWED)
def _next_item(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    (kind,) = signature.args
    iterator = context.make_helper(builder, kind, values[0])
    index = builder.load(iterator.index)
    is_inside = builder.icmp_signed("<", index, size_of(builder, iterator.table))
    result.set_valid(is_inside)
    with builder.if_then(is_inside):
        result.yield_(item_of(context, builder, kind.table, iterator.table, index))
        builder.store(cgutils.increment_index(builder, index), iterator.index)


@intrinsic
def joined(_: Any, kind: Table, other: Table) -> Any:
    """`first + second`, for two tables of one type."""

    def emit(context: Any, builder: Any, _signature: Any, tables: Any) -> Value:
        sizes = [size_of(builder, table) for table in tables]
        with building(context, builder, kind, builder.add(*sizes)) as (both, put):
            for table, size, start in zip(tables, sizes, [sizes[0].type(0), sizes[0]], strict=True):
                with cgutils.for_range(builder, size) as loop:
                    item = item_of(context, builder, kind, table, loop.index)
                    put(builder.add(start, loop.index), item)
        return both

    return kind(kind, kind), emit


def _index(items: Any, wanted: Any) -> Any:
    def index(items: Any, wanted: Any) -> Any:
        for place, item in enumerate(items):
            if item == wanted:
                return place
        raise ValueError

    return index


def _count(items: Any, wanted: Any) -> Any:
    def count(items: Any, wanted: Any) -> Any:
        total = 0
        for item in items:
            total += item == wanted
        return total

    return count


overload_method(Table, "index", strict=False)(_index)
overload_method(Table, "count", strict=False)(_count)
overload_method(types.UniTuple, "count", strict=False)(_count)
