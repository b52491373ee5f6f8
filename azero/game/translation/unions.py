"""One type for values that numba would keep apart, and the casts to and from it.

Tuples of different lengths become a `Table`, and values of different families an `Either`.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from numba import types
from numba.core import cgutils, optional
from numba.core.imputils import for_iter
from numba.core.typing.templates import AttributeTemplate
from numba.cpython.listobj import ListInstance
from numba.cpython.setobj import SetInstance
from numba.extending import infer_getattr, lower_builtin, lower_cast, lower_getattr_generic

from azero.game.translation import arena, tables
from azero.game.translation.obstacles import give_up_if
from azero.game.translation.tables import Value
from azero.game.translation.value_types import (
    Either,
    Frozen,
    Nothing,
    Table,
    describe,
    family,
    nothing,
)

_LONGEST_NAME = 2000  # of a type. A loop such as `x = (x, 1)` would let one grow for ever
_ONE_KIND = "Let this line see only one kind of value"


def unify(typing: Any, first: Any, second: Any) -> Any:
    """Return a type for both, or None. numba's own rules have found none."""
    if nothing in (first, second):
        return second if first == nothing else first
    if len(first.name) + len(second.name) > _LONGEST_NAME:
        return None
    if isinstance(first, Frozen) and type(first) is type(second):
        fields = list(map(typing.unify_pairs, first, second))
        return None if None in fields else first.of(fields)
    if isinstance(first, types.Array) and isinstance(second, types.Array):
        item = typing.unify_pairs(first.dtype, second.dtype)
        # It is a copy of one of them, so a change to it would be lost.
        return (
            types.Array(item, first.ndim, "C", readonly=True) if first.ndim == second.ndim else None
        )
    if is_sequence(first) and is_sequence(second):
        items = unify_all(typing, [*item_types(first), *item_types(second)])
        return None if items is None else Table(items)
    options = dict[str, Any]()
    for kind in (*options_of(first), *options_of(second)):
        if not (own := family(kind)):
            return None
        options[own] = typing.unify_pairs(options.get(own, kind), kind)
    return None if None in options.values() else either(typing, options.values())


def unify_all(typing: Any, kinds: Iterable[Any]) -> Any:
    def step(known: Any, kind: Any) -> Any:
        return None if known is None else typing.unify_pairs(known, types.unliteral(kind))

    return reduce(step, dict.fromkeys(kinds), nothing)


def either(typing: Any, kinds: Iterable[Any]) -> Either:
    options = {str(family(kind)): types.unliteral(kind) for kind in kinds}
    items = unify_all(typing, item_types(options["tuple"])) if "tuple" in options else None
    return Either(options, items)


def options_of(kind: Any) -> list[Any]:
    return list(kind.options.values()) if isinstance(kind, Either) else [kind]


def is_sequence(kind: Any) -> bool:
    if isinstance(kind, types.Array):
        return bool(kind.ndim == 1)
    return isinstance(kind, types.BaseAnonymousTuple | Table | types.List | types.RangeType)


def item_types(kind: Any) -> list[Any]:
    if isinstance(kind, types.BaseTuple):
        return list(kind.types)
    item = kind.iterator_type.yield_type
    return [] if item == types.undefined else [item]


def table_for(typing: Any, kind: Any) -> Table | None:
    if isinstance(kind, Either):
        return kind.iterator_type.table
    if not (is_sequence(kind) or isinstance(kind, types.Set | Frozen)):
        return None
    items = unify_all(typing, item_types(kind))
    return None if items is None else Table(items)


def switch(
    builder: Any, kind: Either, value: Value, result: Any, emit: Callable[[Any, Value], Value]
) -> Value:
    """Return what `emit` makes of the option that holds, which is of the LLVM type `result`."""
    answer = cgutils.alloca_once(builder, result, zfill=True)
    tag = builder.extract_value(value, 0)
    for place, option in enumerate(kind.options.values()):
        with builder.if_then(builder.icmp_signed("==", tag, tag.type(place))):
            builder.store(emit(option, builder.extract_value(value, 1 + place)), answer)
    return builder.load(answer)


@lower_cast(types.Any, Either)
def _to_either(context: Any, builder: Any, source: Any, target: Either, value: Value) -> Value:
    own = str(family(source))
    union = context.get_constant_null(target)
    if own not in target.options:
        return _impossible(context, builder, source, target)
    place = list(target.options).index(own)
    option = context.cast(builder, value, source, target.options[own])
    union = builder.insert_value(union, cgutils.intp_t(place), 0)
    return builder.insert_value(union, option, 1 + place)


@lower_cast(Either, types.Any)
@lower_cast(Either, Either)
@lower_cast(Either, Table)
@lower_cast(Either, types.Boolean)
def _from_either(context: Any, builder: Any, source: Either, target: Any, value: Value) -> Value:
    def emit(option: Any, own: Value) -> Value:
        if isinstance(target, Either | types.Boolean) or family(option) == family(target):
            return context.cast(builder, own, option, target)
        return _impossible(context, builder, option, target)

    return switch(builder, source, value, context.get_value_type(target), emit)


def _impossible(context: Any, builder: Any, source: Any, target: Any) -> Value:
    reason = f"It meets {describe(source)} where compiled code expects {describe(target)}"
    give_up_if(context, builder, cgutils.true_bit, reason, _ONE_KIND)
    return context.get_constant_null(target)


for _own in Either, Nothing:
    lower_cast(_own, types.Optional)(optional.any_to_optional)
for _own in Either, Table:
    lower_cast(types.Optional, _own)(optional.optional_to_any)


@lower_cast(Nothing, types.Any)
@lower_cast(Nothing, Either)
@lower_cast(Nothing, types.Boolean)
def _from_nothing(context: Any, builder: Any, source: Any, target: Any, value: Value) -> Value:
    return context.get_constant_null(target)


@lower_cast(types.BaseTuple, Table)
def _tuple_to_table(context: Any, builder: Any, source: Any, target: Table, value: Value) -> Value:
    pairs = zip(cgutils.unpack_tuple(builder, value, len(source)), source, strict=True)
    items = [context.cast(builder, item, kind, target.dtype) for item, kind in pairs]
    return tables.from_items(context, builder, target, items)


@lower_cast(Table, Table)
@lower_cast(types.List, Table)
@lower_cast(types.Array, Table)
@lower_cast(types.RangeType, Table)
@lower_cast(types.Set, Table)
def _to_table(context: Any, builder: Any, source: Any, target: Table, value: Value) -> Value:
    size = context.get_function(len, types.intp(source))(builder, [value])
    with tables.building(context, builder, target, size) as (table, put):
        for_each(context, builder, source, value, target.dtype, put)
    return table


def to_list(context: Any, builder: Any, source: Any, target: Any, value: Value) -> Value:
    """Return a new list with the items of a sequence. The arena holds it."""
    size = context.get_function(len, types.intp(source))(builder, [value])
    copy = ListInstance.allocate(context, builder, target, size)
    copy.size = size
    for_each(context, builder, source, value, target.dtype, copy.inititem)
    return arena.adopt(context, builder, target, copy.value)


def to_set(context: Any, builder: Any, source: Any, target: Any, value: Value) -> Value:
    """Return a new set with the items of another. The arena holds it."""
    copy = SetInstance.allocate(context, builder, target)
    for_each(context, builder, source, value, target.dtype, lambda place, item: copy.add(item))
    return arena.adopt(context, builder, target, copy.value)


def for_each(
    context: Any,
    builder: Any,
    kind: Any,
    sequence: Value,
    as_kind: Any,
    emit: Callable[[Value, Value], None],
) -> None:
    """Emit a loop over the places and the items of a sequence."""
    own = kind.iterator_type.yield_type
    index = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
    with for_iter(context, builder, kind, sequence) as loop:
        place = builder.load(index)
        emit(place, context.cast(builder, loop.value, own, as_kind))
        context.nrt.decref(builder, own, loop.value)
        builder.store(cgutils.increment_index(builder, place), index)


@lower_cast(Table, types.BaseTuple)
def _table_to_tuple(context: Any, builder: Any, source: Table, target: Any, value: Value) -> Value:
    is_other = builder.icmp_signed(
        "!=", tables.size_of(builder, value), cgutils.intp_t(len(target))
    )
    reason = f"It meets a tuple that does not have {len(target)} items"
    give_up_if(context, builder, is_other, reason, _ONE_KIND)
    items = []
    for place, kind in enumerate(target):
        item = tables.item_of(context, builder, source, value, cgutils.intp_t(place))
        items.append(context.cast(builder, item, source.dtype, kind))
    return context.make_tuple(builder, target, items)


@lower_cast(Frozen, Frozen)
@lower_cast(Frozen, types.BaseAnonymousTuple)
def _cast_fields(context: Any, builder: Any, source: Frozen, target: Any, value: Value) -> Value:
    fields = zip(cgutils.unpack_tuple(builder, value, len(source)), source, target, strict=True)
    items = [context.cast(builder, field, old, new) for field, old, new in fields]
    return context.make_tuple(builder, target, items)


@lower_builtin("getiter", Either)
def _get_iterator(context: Any, builder: Any, signature: Any, values: Any) -> Value:
    (kind,) = signature.args
    table = kind.iterator_type.table
    return tables.iterate(context, builder, table, context.cast(builder, values[0], kind, table))


def _option_with(typing: Any, kind: Either, name: str) -> Any:
    options = kind.options.values()
    return next((own for own in options if typing.resolve_getattr(own, name) is not None), None)


@infer_getattr
class _EitherAttributes(AttributeTemplate):
    key = Either

    def generic_resolve(self, kind: Either, name: str) -> Any:
        option = _option_with(self.context, kind, name)
        return None if option is None else self.context.resolve_getattr(option, name)


@lower_getattr_generic(Either)
def _get_attribute(context: Any, builder: Any, kind: Either, value: Value, name: str) -> Value:
    option = _option_with(context.typing_context, kind, name)
    own = context.cast(builder, value, kind, option)
    return context.get_getattr(option, name)(context, builder, option, own, name)
