"""Small functions of compiled code whose work depends on the types that they are given."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import overload, overload_attribute, overload_method, register_jitable

from azero.core.jit import intrinsic
from azero.game.state.words import word_number
from azero.game.translation import tables
from azero.game.translation.arrays import each_item, new_array, read, shape_of
from azero.game.translation.obstacles import give_up_if
from azero.game.translation.tables import Value
from azero.game.translation.unions import is_sequence, item_types, switch, unify_all
from azero.game.translation.value_types import (
    Either,
    Frozen,
    Lookup,
    Member,
    Mutable,
    Nothing,
    Table,
    Word,
    nothing,
)


def caster(target_for: Callable[[Any, Any], Any]) -> Any:
    """Return a function that casts a value to the type that follows from its own."""

    @intrinsic
    def cast(typing: Any, source: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
            value = context.cast(builder, values[0], source, target)
            return impl_ret_borrowed(context, builder, target, value)

        target = target_for(typing, source)
        return None if target is None else (target(source), emit)

    return cast


def table_for(typing: Any, kind: Any) -> Table | None:
    if isinstance(kind, Either):
        return kind.iterator_type.table
    if not (is_sequence(kind) or isinstance(kind, types.Set | Frozen)):
        return None
    items = unify_all(typing, item_types(kind))
    return None if items is None else Table(items)


as_table = caster(table_for)
as_tuple = caster(
    lambda typing, kind: (
        kind if isinstance(kind, types.BaseAnonymousTuple) else table_for(typing, kind)
    )
)


@intrinsic
def is_array(_: Any, kind: Any) -> Any:
    answer = cgutils.bool_t(isinstance(kind, types.Array))
    return types.boolean(kind), lambda *unused: answer


def instance_test(classes: Any) -> Any:
    """Return `isinstance` for these classes."""

    def emit_for(context: Any, builder: Any, kind: Any, value: Value) -> Value:
        def of_option(option: Any, own: Value) -> Value:
            return emit_for(context, builder, option, own)

        if isinstance(kind, Either):
            return switch(builder, kind, value, cgutils.bool_t, of_option)
        if isinstance(kind, types.Optional):
            maybe = context.make_helper(builder, kind, value)
            return builder.and_(maybe.valid, of_option(kind.type, maybe.data))
        return cgutils.bool_t(issubclass(_python_class(kind), classes))

    @intrinsic
    def is_instance(_: Any, kind: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
            return emit_for(context, builder, kind, values[0])

        return types.boolean(kind), emit

    return is_instance


def _python_class(kind: Any) -> type:
    if isinstance(kind, Member | Frozen | Mutable):
        return kind.user_class
    known = {
        types.Boolean: bool,
        types.Integer: int,
        types.Float: float,
        types.BaseTuple: tuple,
        types.List: list,
        types.Array: np.ndarray,
        Table: tuple,
        Word: str,
    }
    return next((own for numbas, own in known.items() if isinstance(kind, numbas)), object)


def _nesting(typing: Any, kind: Any) -> list[Any]:
    """Return the types from a nested sequence inwards: tables, and last a number or an array."""
    if isinstance(kind, types.Array):
        return [kind]
    if isinstance(kind, Either) or not (table := table_for(typing, kind)):
        return [kind.options.get("number") if isinstance(kind, Either) else kind]
    return [table, *_nesting(typing, table.dtype)]


@intrinsic
def _stacked(typing: Any, source: Any, dtype: Any) -> Any:
    """Return a new array from sequences that may hold sequences or arrays."""
    *levels, inner = _nesting(typing, source)
    own = inner.dtype if isinstance(inner, types.Array) else inner
    own = types.float64 if own == nothing else types.unliteral(own)
    if not levels or not isinstance(own, types.Number | types.Boolean):
        return None
    item = own if dtype == types.none else dtype.dtype
    kind = types.Array(item, len(levels) + getattr(inner, "ndim", 0), "C")

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
        def require(holds: Value) -> None:
            give_up_if(context, builder, builder.not_(holds), "Its rows differ in length")

        def descend(indices: Any, shape: list[Value], is_known: bool) -> Value:
            """Return the innermost value. Gather the shape on the way, or check it."""
            value = outer
            value_kind = levels[0]
            for depth, level in enumerate(levels):
                table = context.cast(builder, value, value_kind, level)
                size = tables.size_of(builder, table)
                if is_known:
                    require(builder.icmp_signed("==", size, shape[depth]))
                else:
                    shape.append(size)
                    if depth == kind.ndim - 1:
                        return None
                    require(builder.icmp_signed(">", size, size.type(0)))
                value = tables.item_of(context, builder, level, table, indices[depth])
                value_kind = level.dtype
            return context.cast(builder, value, value_kind, inner)

        def item_at(indices: Any) -> Value:
            value = descend(indices, shape, True)
            if isinstance(inner, types.Array):
                sizes = shape_of(context, builder, inner, value)
                for size, wanted in zip(sizes, shape[len(levels) :], strict=True):
                    require(builder.icmp_signed("==", size, wanted))
                value = read(context, builder, inner, value, indices[len(levels) :])
                return context.cast(builder, value, own, item)
            return context.cast(builder, value, inner, item)

        outer = context.cast(builder, values[0], source, levels[0])
        shape = list[Value]()
        first = descend([cgutils.intp_t(0)] * len(levels), shape, False)
        shape += shape_of(context, builder, inner, first) if isinstance(inner, types.Array) else []
        array = new_array(context, builder, kind, shape)
        each_item(context, builder, kind, array, item_at)
        return impl_ret_borrowed(context, builder, kind, array)

    return kind(source, dtype), emit


def as_array(items: Any, dtype: Any = None) -> Any:
    """`np.asarray`, also for lists of arrays and of mixed numbers."""
    raise NotImplementedError


@overload(as_array)
def _overload_as_array(items, dtype=None):  # type: ignore[no-untyped-def]
    if not isinstance(items, types.Array):
        return lambda items, dtype=None: _stacked(items, dtype)
    if dtype is None or isinstance(dtype, types.NoneType | types.Omitted):
        return lambda items, dtype=None: items
    return lambda items, dtype=None: items.astype(dtype)


@register_jitable
def reshaped(items: Any, shape: Any) -> Any:
    return np.ascontiguousarray(as_array(items)).reshape(shape)


def as_pairs(chances: Any) -> Any:
    """Return what `chance` gives as a sequence of pairs."""
    raise NotImplementedError


@overload(as_pairs)
def _overload_as_pairs(chances):  # type: ignore[no-untyped-def]
    if isinstance(chances, Lookup | types.DictType):
        return lambda chances: list(chances.items())
    if isinstance(chances, types.BaseTuple):
        return lambda chances: as_table(chances)
    return (lambda chances: chances) if is_sequence(chances) else lambda chances: list(chances)


def _truth(context: Any, builder: Any, kind: Any, value: Value) -> Value:
    def of_option(option: Any, own: Value) -> Value:
        return _truth(context, builder, option, own)

    if isinstance(kind, Either):
        return switch(builder, kind, value, cgutils.bool_t, of_option)
    if isinstance(kind, types.Optional):
        maybe = context.make_helper(builder, kind, value)
        answer = cgutils.alloca_once_value(builder, cgutils.false_bit)
        with builder.if_then(maybe.valid):
            builder.store(of_option(kind.type, maybe.data), answer)
        return builder.load(answer)
    if isinstance(kind, Word):
        return builder.icmp_signed("!=", value, value.type(word_number("")))
    if isinstance(kind, types.BaseTuple):
        return cgutils.bool_t(len(kind) > 0)
    if isinstance(kind, Member | Mutable | Nothing | types.NoneType):
        return cgutils.bool_t(isinstance(kind, Member | Mutable))
    return context.is_true(builder, kind, value)


@intrinsic
def truth(_: Any, kind: Any) -> Any:
    """`bool`, also for the types that numba has none for."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
        return _truth(context, builder, kind, values[0])

    return types.boolean(kind), emit


@overload_method(types.Array, "tolist")
def _overload_tolist(array):  # type: ignore[no-untyped-def]
    if array.ndim == 1:
        return lambda array: [item for item in array]  # noqa: C416
    return lambda array: [row.tolist() for row in array]


@overload_method(types.Integer, "bit_count")
def _overload_bit_count(number):  # type: ignore[no-untyped-def]
    def bit_count(number):  # type: ignore[no-untyped-def]
        rest = abs(number)
        count = 0
        while rest:
            rest &= rest - 1
            count += 1
        return count

    return bit_count


overload_method(types.Array, "diagonal")(lambda array: lambda array: np.diag(array))
overload_method(Table, "copy")(lambda table: lambda table: list(table))
# A member of an enum of numbers or strings is that number or string.
overload_attribute(types.Integer, "value")(lambda member: lambda member: member)
overload_attribute(Word, "value")(lambda member: lambda member: member)
