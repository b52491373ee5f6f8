"""Equality, order and hashes of the new types, and so the search in a `Lookup`."""

import operator
from collections.abc import Callable, Sequence
from enum import Enum
from functools import reduce
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, overload, overload_method, register_jitable

from azero.core.jit import intrinsic
from azero.game.state.schema import field_values, is_record_class
from azero.game.state.words import word_number
from azero.game.translation import tables
from azero.game.translation.tables import Value
from azero.game.translation.unions import item_types, switch, unify_all
from azero.game.translation.value_types import (
    Either,
    Lookup,
    Member,
    Nothing,
    Table,
    Word,
    family,
    nothing,
)

_FACTOR = 1_000_003
_NO_SLOT = -1


def is_new(kind: Any) -> bool:
    """Whether numba cannot compare it by itself."""
    if isinstance(kind, types.BaseTuple):
        return any(map(is_new, kind))
    return isinstance(kind, Word | Member | Table | Either | Nothing)


def _equal(context: Any, builder: Any, kinds: Sequence[Any], values: Sequence[Value]) -> Value:
    for side in 0, 1:

        def with_other(kind: Any, own: Value, side: int = side) -> Value:
            return _equal(context, builder, [kind, kinds[1 - side]], [own, values[1 - side]])

        if isinstance(kinds[side], Either):
            return switch(builder, kinds[side], values[side], cgutils.bool_t, with_other)
        if isinstance(kinds[side], types.Optional):
            maybe = context.make_helper(builder, kinds[side], values[side])
            are_none = with_other(types.none, context.get_dummy_value())
            answer = cgutils.alloca_once_value(builder, are_none)
            with builder.if_then(maybe.valid):
                builder.store(with_other(kinds[side].type, maybe.data), answer)
            return builder.load(answer)
    first, second = kinds
    families = {"tuple" if isinstance(kind, types.List) else family(kind) for kind in kinds}
    are_tuples = isinstance(first, types.BaseTuple) and isinstance(second, types.BaseTuple)
    if types.none in kinds or nothing in kinds:
        return cgutils.bool_t(first == second)
    if are_tuples and (len(families) == 1 or "tuple" in families):
        if len(first) != len(second):
            return cgutils.false_bit
        items = [cgutils.unpack_tuple(builder, value, len(first)) for value in values]
        pairs = zip(zip(first, second, strict=True), zip(*items, strict=True), strict=True)
        answers = (_equal(context, builder, own, both) for own, both in pairs)
        return reduce(builder.and_, answers, cgutils.true_bit)
    if len(families) > 1:
        return cgutils.false_bit
    if families == {"tuple"}:
        return _equal_tables(context, builder, kinds, values)
    if isinstance(first, Word | Member):
        return builder.icmp_signed("==", *values)
    return context.generic_compare(builder, operator.eq, kinds, values)


def _equal_tables(context: Any, builder: Any, kinds: Sequence[Any], values: Any) -> Value:
    own = [Table(unify_all(context.typing_context, item_types(kind))) for kind in kinds]
    both = [context.cast(builder, *each) for each in zip(values, kinds, own, strict=True)]
    sizes = [tables.size_of(builder, table) for table in both]
    are_as_long = builder.icmp_signed("==", *sizes)
    answer = cgutils.alloca_once_value(builder, are_as_long)
    with builder.if_then(are_as_long), cgutils.for_range(builder, sizes[0]) as loop:
        pairs = zip(own, both, strict=True)
        items = [tables.item_of(context, builder, kind, table, loop.index) for kind, table in pairs]
        are_equal = _equal(context, builder, [kind.dtype for kind in own], items)
        builder.store(builder.and_(builder.load(answer), are_equal), answer)
    return builder.load(answer)


@intrinsic
def equal(_: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Value:
        return _equal(context, builder, signature.args, values)

    return types.boolean(types.unliteral(first), types.unliteral(second)), emit


def needs_equal(first: Any, second: Any) -> bool:
    """Whether `equal` has to stand in for `==`, which compares an array item by item."""
    kinds = [kind.type if isinstance(kind, types.Optional) else kind for kind in (first, second)]
    if any(isinstance(kind, types.Array) for kind in kinds):
        return False
    others = types.BaseTuple | types.Optional | types.NoneType
    return any(is_new(kind) or isinstance(kind, others) for kind in (first, second))


# For numba's own lists, sets and dicts.
@overload(operator.eq)
def _overload_eq(first, second):  # type: ignore[no-untyped-def]
    if any(is_new(kind) and not isinstance(kind, types.BaseTuple) for kind in (first, second)):
        return (lambda first, second: equal(first, second)) if needs_equal(first, second) else None
    return None


@overload(operator.lt)
def _overload_lt(first, second):  # type: ignore[no-untyped-def]
    def is_less(first, second):  # type: ignore[no-untyped-def]
        for place in range(min(len(first), len(second))):
            if not equal(first[place], second[place]):
                return first[place] < second[place]
        return len(first) < len(second)

    return is_less if isinstance(first, Table) and isinstance(second, Table) else None


def hash_of(value: Any, place_of: Callable[[Any], int]) -> int:
    """Return what `hashed` gives in compiled code. `place_of` numbers constant objects."""
    if isinstance(value, str):
        return word_number(value)
    if value is None or isinstance(value, int | float | np.number | np.bool_):
        return int(value or 0)
    if not isinstance(value, Enum) and (isinstance(value, tuple) or is_record_class(type(value))):
        parts = (hash_of(item, place_of) for item in field_values(value))
        return reduce(lambda total, part: (total * _FACTOR + part) % 2**64, parts, 1)
    return place_of(value)


def _hash(context: Any, builder: Any, kind: Any, value: Value) -> Value:
    def fold(total: Value, part: Value) -> Value:
        return builder.add(builder.mul(total, total.type(_FACTOR)), part)

    def of(own: Any, item: Value) -> Value:
        return _hash(context, builder, own, item)

    if isinstance(kind, Either):
        return switch(builder, kind, value, cgutils.intp_t, of)
    if isinstance(kind, types.BaseTuple):
        items = cgutils.unpack_tuple(builder, value, len(kind))
        return reduce(fold, map(of, kind, items), cgutils.intp_t(1))
    if isinstance(kind, Table):
        total = cgutils.alloca_once_value(builder, cgutils.intp_t(1))
        with cgutils.for_range(builder, tables.size_of(builder, value)) as loop:
            item = tables.item_of(context, builder, kind, value, loop.index)
            builder.store(fold(builder.load(total), of(kind.dtype, item)), total)
        return builder.load(total)
    if isinstance(kind, types.Optional):
        maybe = context.make_helper(builder, kind, value)
        total = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
        with builder.if_then(maybe.valid):
            builder.store(of(kind.type, maybe.data), total)
        return builder.load(total)
    if isinstance(kind, Word | Member | Nothing):
        return value
    if kind == types.none:
        return cgutils.intp_t(0)
    return context.cast(builder, value, kind, types.int64)


@intrinsic
def hashed(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Value:
        return _hash(context, builder, signature.args[0], values[0])

    return types.int64(types.unliteral(kind)), emit


for _own in Word, Member, Table, Either, Nothing:
    overload_method(_own, "__hash__")(lambda value: lambda value: hashed(value) & 2**60 - 1)


def slots_for(hashes: Sequence[int]) -> list[int]:
    """Return the places of the keys in a hash table with linear probing."""
    slots = [_NO_SLOT] * 2 ** (2 * len(hashes)).bit_length()
    for place, number in enumerate(hashes):
        slot = _scrambled(number) % len(slots)
        while slots[slot] != _NO_SLOT:
            slot = (slot + 1) % len(slots)
        slots[slot] = place
    return slots


@register_jitable
def _scrambled(number: int) -> int:
    return number % 2**31 * 2654435761 >> 24


def _part(index: int) -> Any:
    @intrinsic
    def part(_: Any, lookup: Lookup) -> Any:
        kind = (lookup.keys, lookup.values, Table(types.int64))[index]
        return kind(lookup), lambda _, builder, __, values: builder.extract_value(values[0], index)

    return part


keys_of, values_of, _slots_of = map(_part, range(3))


@register_jitable
def find(lookup: Any, key: Any) -> int:
    """Return the place of a key, or a negative number."""
    slots = _slots_of(lookup)
    slot = _scrambled(hashed(key))
    while True:
        place: int = slots[slot & len(slots) - 1]
        if place == _NO_SLOT or equal(keys_of(lookup)[place], key):
            return place
        slot += 1


@overload(operator.getitem)
def _overload_getitem(lookup, key):  # type: ignore[no-untyped-def]
    def get_item(lookup, key):  # type: ignore[no-untyped-def]
        place = find(lookup, key)
        if place < 0:
            raise KeyError
        return values_of(lookup)[place]

    return get_item if isinstance(lookup, Lookup) else None


@overload_method(Lookup, "get")
def _overload_get(lookup, key, default=None):  # type: ignore[no-untyped-def]
    def get(lookup, key, default=None):  # type: ignore[no-untyped-def]
        place = find(lookup, key)
        return default if place < 0 else values_of(lookup)[place]

    return get


@overload(len)
def _overload_len(lookup):  # type: ignore[no-untyped-def]
    return (lambda lookup: len(keys_of(lookup))) if isinstance(lookup, Lookup) else None


@lower_builtin("getiter", Lookup)
def _get_iterator(context: Any, builder: Any, signature: Any, values: Any) -> Value:
    keys = builder.extract_value(values[0], 0)
    return tables.iterate(context, builder, signature.args[0].keys, keys)


overload_method(Lookup, "keys")(lambda lookup: lambda lookup: keys_of(lookup))
overload_method(Lookup, "values")(lambda lookup: lambda lookup: values_of(lookup))
overload_method(Lookup, "items")(
    lambda lookup: lambda lookup: list(zip(keys_of(lookup), values_of(lookup)))  # noqa: B905
)
