"""Small functions of compiled code whose work depends on the types that they are given."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import overload, overload_attribute, overload_method

from azero.core.jit import intrinsic
from azero.game.state.words import word_number
from azero.game.translation import tables
from azero.game.translation.obstacles import give_up_if
from azero.game.translation.tables import Value
from azero.game.translation.unions import is_sequence, switch, table_for
from azero.game.translation.value_types import (
    Either,
    Frozen,
    Lookup,
    Member,
    Mutable,
    Nothing,
    Table,
    Word,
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


as_table = caster(table_for)
as_tuple = caster(
    lambda typing, kind: (
        kind if isinstance(kind, types.BaseAnonymousTuple) else table_for(typing, kind)
    )
)


@intrinsic
def cast_like(_: Any, source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
        value = context.cast(builder, values[0], source, target)
        return impl_ret_borrowed(context, builder, target, value)

    return target(source, target), emit


@intrinsic
def is_array(_: Any, kind: Any) -> Any:
    answer = cgutils.bool_t(isinstance(kind, types.Array))
    return types.boolean(kind), lambda *unused: answer


def _holds(
    context: Any, builder: Any, kind: Any, value: Value, test: Callable[[Any, Value], Value]
) -> Value:
    """Emit the test for whichever type the value has when the code runs. A missing one fails it."""

    def of_option(option: Any, own: Value) -> Value:
        return _holds(context, builder, option, own, test)

    if isinstance(kind, Either):
        return switch(builder, kind, value, cgutils.bool_t, of_option)
    if isinstance(kind, types.Optional):
        maybe = context.make_helper(builder, kind, value)
        answer = cgutils.alloca_once_value(builder, cgutils.false_bit)
        with builder.if_then(maybe.valid):
            builder.store(of_option(kind.type, maybe.data), answer)
        return builder.load(answer)
    return test(kind, value)


def instance_test(classes: Any) -> Any:
    """Return `isinstance` for these classes."""

    def test(kind: Any, _value: Value) -> Value:
        return cgutils.bool_t(issubclass(_python_class(kind), classes))

    @intrinsic
    def is_instance(_: Any, kind: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
            return _holds(context, builder, kind, values[0], test)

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


@intrinsic
def _columns(typing: Any, rows: Any) -> Any:
    """Return a tuple of tables, from a table of tuples."""
    kind = types.BaseTuple.from_types(list(map(Table, rows.dtype)))

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
        size = tables.size_of(builder, values[0])
        give_up_if(
            context, builder, builder.icmp_signed("==", size, size.type(0)), "It zips nothing"
        )

        def column(place: int) -> Value:
            def item_at(index: Value) -> Value:
                row = tables.item_of(context, builder, rows, values[0], index)
                return builder.extract_value(row, place)

            return tables.tabulate(context, builder, kind[place], size, item_at)

        return context.make_tuple(builder, kind, list(map(column, range(len(kind)))))

    return kind(rows), emit


def unzipped(rows: Any) -> Any:
    """`zip(*rows)`."""
    raise NotImplementedError


@overload(unzipped)
def _overload_unzipped(rows):  # type: ignore[no-untyped-def]
    def transposed(rows):  # type: ignore[no-untyped-def]
        width = min([len(row) for row in rows])
        return [as_table([row[place] for row in rows]) for place in range(width)]

    if isinstance(rows, types.BaseTuple):
        return lambda rows: list(zip(*rows))  # noqa: B905
    are_tuples = isinstance(rows.iterator_type.yield_type, types.BaseTuple)
    return (lambda rows: _columns(as_table(rows))) if are_tuples else transposed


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
        return _holds(context, builder, kind, values[0], partial(_truth, context, builder))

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
