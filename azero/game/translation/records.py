"""Makes, reads, changes and copies dataclasses and named tuples in compiled code."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.cpython.listobj import ListInstance
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic

from azero.core.jit import intrinsic
from azero.game.translation import arena
from azero.game.translation.arrays import copied_array
from azero.game.translation.nesting import to_array
from azero.game.translation.obstacles import FieldError, ObstacleError
from azero.game.translation.tables import Value
from azero.game.translation.unions import (
    for_each,
    is_sequence,
    item_types,
    options_of,
    to_list,
    to_set,
)
from azero.game.translation.value_types import Either, Frozen, Mutable, describe, family, nothing

_NUMBERS = types.Boolean, types.Integer, types.Float  # each holds those before it


def require_fit(source: Any, target: Any, field: str) -> None:
    """numba would cut a fraction off without a word."""
    if not fits(source, target):
        raise FieldError(
            f"It puts {describe(source)} into the field `{field}`, which holds {describe(target)}",
            "Keep each field to the kind of value that `start` gives it, such as 0.0 for fractions",
        )


def fits(source: Any, target: Any) -> bool:
    if source in (target, nothing):
        return True
    if isinstance(target, types.Optional):
        return source == types.none or fits(source, target.type)
    if isinstance(source, types.Optional):
        return fits(source.type, target)
    if isinstance(source, Either):
        return any(fits(option, target) for option in options_of(source))
    if family(source) == family(target) == "number":
        ranks = [
            [isinstance(own, kind) for kind in _NUMBERS].index(True) for own in (source, target)
        ]
        return ranks[0] <= ranks[1]
    if isinstance(source, types.Array) and isinstance(target, types.Array):
        return source.ndim == target.ndim and fits(source.dtype, target.dtype)
    if isinstance(source, types.BaseTuple) and isinstance(target, types.BaseTuple):
        are_alike = family(source) == family(target) and len(source) == len(target)
        return are_alike and all(map(fits, source, target))
    if is_sequence(source) and is_sequence(target) and not isinstance(target, types.Array):
        targets = item_types(target)
        return all(any(fits(item, own) for own in targets) for item in item_types(source))
    return False


def converted(context: Any, builder: Any, source: Any, target: Any, value: Value) -> Value:
    """Cast a value, or copy an array or a list that has another type."""
    if isinstance(source, types.Array) and isinstance(target, types.Array):
        if not context.typing_context.can_convert(source, target):
            return copied_array(context, builder, source, target, value)
    elif isinstance(target, types.Array) and is_sequence(source):
        return to_array(context, builder, source, target, value)
    elif isinstance(target, types.List) and is_sequence(source):
        if isinstance(source, types.List) and source.dtype == target.dtype:
            return value
        return to_list(context, builder, source, target, value)
    elif isinstance(source, types.Set) and isinstance(target, types.Set) and source != target:
        return to_set(context, builder, source, target, value)
    return type(context).cast(context, builder, value, source, target)


def _struct(context: Any, builder: Any, kind: Mutable, pointer: Value) -> Value:
    return builder.bitcast(pointer, _form(context, kind).as_pointer())


def _form(context: Any, kind: Mutable) -> Any:
    return ir.LiteralStructType(list(map(context.get_value_type, kind.types)))


def fields_of(context: Any, builder: Any, kind: Any, record: Value) -> list[Value]:
    if isinstance(kind, Mutable):
        struct = _struct(context, builder, kind, record)
        places = range(len(kind.types))
        return [builder.load(cgutils.gep_inbounds(builder, struct, 0, place)) for place in places]
    return list(cgutils.unpack_tuple(builder, record, len(kind)))


def make(
    context: Any, builder: Any, kind: Any, kinds: Sequence[Any], fields: Sequence[Value]
) -> Value:
    """Return a record or a tuple with these fields. It is borrowed, like them."""
    triples = zip(fields, kinds, kind.types, strict=True)
    fields = [context.cast(builder, field, source, target) for field, source, target in triples]
    if not isinstance(kind, Mutable):
        return context.make_tuple(builder, kind, fields)
    struct = arena.allocate(context, builder, _form(context, kind))
    for place, (own, field) in enumerate(zip(kind.types, fields, strict=True)):
        arena.keep(context, builder, own, field)
        builder.store(field, cgutils.gep_inbounds(builder, struct, 0, place))
    return builder.bitcast(struct, cgutils.voidptr_t)


@infer_getattr
class _MutableFields(AttributeTemplate):
    key = Mutable

    def generic_resolve(self, kind: Mutable, name: str) -> Any:
        return kind.types[kind.fields.index(name)] if name in kind.fields else None


def _field(context: Any, builder: Any, kind: Mutable, record: Value, name: str) -> Value:
    struct = _struct(context, builder, kind, record)
    return cgutils.gep_inbounds(builder, struct, 0, kind.fields.index(name))


@lower_getattr_generic(Mutable)
def _get_field(context: Any, builder: Any, kind: Mutable, record: Value, name: str) -> Value:
    field = builder.load(_field(context, builder, kind, record, name))
    return impl_ret_borrowed(context, builder, kind.types[kind.fields.index(name)], field)


@lower_setattr_generic(Mutable)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, own = signature.args
    field = arena.keep(context, builder, own, values[1])
    builder.store(field, _field(context, builder, kind, values[0], name))


def constructor(type_for: Callable[[Sequence[Any]], Any]) -> Any:
    """Return a function that makes a record from a tuple of all its fields."""

    @intrinsic
    def construct(_: Any, fields: Any) -> Any:
        kind = type_for(list(map(types.unliteral, fields)))
        for source, target, name in zip(fields, kind.types, kind.fields, strict=True):
            require_fit(source, target, name)

        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
            given = fields_of(context, builder, fields, values[0])
            record = make(context, builder, kind, fields, given)
            return impl_ret_borrowed(context, builder, kind, record)

        return kind(fields), emit

    return construct


def replacer(names: Sequence[str]) -> Any:
    """Return a function that copies a record, with a tuple of new values for these fields."""

    @intrinsic
    def replace(_: Any, record: Any, changes: Any) -> Any:
        if not isinstance(record, Frozen | Mutable) or not {*names} <= {*record.fields}:
            return None
        kinds = dict(zip(record.fields, record.types, strict=True))
        kinds.update(zip(names, changes, strict=True))
        kind = record.of(kinds.values()) if isinstance(record, Frozen) else record
        for (name, source), target in zip(kinds.items(), kind.types, strict=True):
            require_fit(source, target, name)

        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
            old = fields_of(context, builder, record, values[0])
            fields = dict(zip(record.fields, old, strict=True))
            fields.update(zip(names, fields_of(context, builder, changes, values[1]), strict=True))
            copy = make(context, builder, kind, [*kinds.values()], [*fields.values()])
            return impl_ret_borrowed(context, builder, kind, copy)

        return kind(record, changes), emit

    return replace


def _copy(context: Any, builder: Any, kind: Any, value: Value, depth: float) -> Value:
    def of_part(own: Any, part: Value) -> Value:
        return _copy(context, builder, own, part, depth - 1) if depth > 1 else part

    if isinstance(kind, types.Array):
        return copied_array(context, builder, kind, kind.copy(layout="C"), value)
    if isinstance(kind, Mutable | types.BaseTuple):
        fields = list(map(of_part, kind.types, fields_of(context, builder, kind, value)))
        return make(context, builder, kind, kind.types, fields)
    if isinstance(kind, types.List):
        copy = ListInstance(context, builder, kind, to_list(context, builder, kind, kind, value))

        def copy_item(place: Value, item: Value) -> None:
            copy.setitem(place, of_part(kind.dtype, item), incref=True)

        for_each(context, builder, kind, value, kind.dtype, copy_item)
        return copy.value
    if isinstance(kind, types.Optional):
        maybe = context.make_helper(builder, kind, value)
        with builder.if_then(maybe.valid):
            maybe.data = _copy(context, builder, kind.type, maybe.data, depth)
        return maybe._getvalue()
    if isinstance(kind, types.Set | types.DictType):
        raise ObstacleError(f"It copies {describe(kind)}", "Call its own method `copy`")
    return value


def _copier(depth: float) -> Any:
    @intrinsic
    def copy(_: Any, kind: Any) -> Any:
        own = kind.copy(layout="C", readonly=False) if isinstance(kind, types.Array) else kind

        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
            value = _copy(context, builder, kind, values[0], depth)
            return impl_ret_borrowed(context, builder, own, value)

        return own(kind), emit

    return copy


shallow_copy = _copier(1)
deep_copy = _copier(float("inf"))
