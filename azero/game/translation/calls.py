"""Finds the signature of a call or an operator, where numba would find none or a wrong one."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.core.typing.templates import Signature

from azero.game.translation import failures, library
from azero.game.translation.comparison import equal, needs_equal
from azero.game.translation.nesting import array_for
from azero.game.translation.primitives import truth
from azero.game.translation.reach import OPERATORS, own_operator
from azero.game.translation.tables import joined
from azero.game.translation.unions import is_sequence, item_types, table_for, unify_all
from azero.game.translation.value_types import Either, Lookup, Table, family

Kinds = Sequence[Any]
StandIn = tuple[Any, Kinds]  # a function, and the types to which its arguments are cast

_DICT_GET = types.DictType, "get"

# Turns a function of `library` into what numba is to call.
translating = ContextVar[Callable[[Any], Any]]("translating")


class Replaced(Signature):
    """The signature of an operator whose work another function does."""

    function: Any


def is_translated(function: Any) -> bool:
    if isinstance(function, types.BoundFunction):
        return hasattr(function.this, "user_class")
    return isinstance(function, types.Dispatcher | types.RecursiveCall)


def key_of(function: Any) -> Any:
    return (
        function.typing_key
        if isinstance(function, types.Function | types.BoundFunction)
        else function
    )


def resolve(
    typing: Any,
    function: Any,
    arguments: Kinds,
    named: dict[str, Any],
    natively: Callable[..., Any],
    is_recursive: bool = False,
) -> Any:
    """Raise a TypingError if there is none. `natively` is numba's own way."""
    with failures.as_typing_errors():
        if is_translated(function):
            named = {name: _widened(kind) for name, kind in named.items()}
            return natively(function, tuple(map(_widened, arguments)), named)
        if key_of(function) == _DICT_GET and len(arguments) == 2 and not function.this.is_precise():
            key, value = map(_widened, arguments)  # as in `counts[key] = counts.get(key, 0) + 1`
            return Signature(value, (key, value), types.DictType(key, value))
        first_error = None
        for kinds in _readings(typing, key_of(function), arguments):
            try:
                if stand_in := _stand_in(typing, key_of(function), kinds, is_recursive):
                    return _replaced(typing, stand_in)
                if (signature := natively(function, kinds, named)) is not None:
                    return signature
            except TypingError as error:
                first_error = first_error or error
    raise failures.no_call(function, [*arguments, *named.values()], first_error)


def _widened(kind: Any) -> Any:
    """A function is compiled again for each new type, and each constant is one to numba."""
    kind = types.unliteral(kind)
    if isinstance(kind, types.BaseAnonymousTuple):
        return types.BaseTuple.from_types(list(map(_widened, kind)))
    return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind


def _readings(typing: Any, key: Any, arguments: Kinds) -> Iterator[tuple[Any, ...]]:
    """Yield the types as they are, and then what they may turn out to be when the code runs."""
    if key in (operator.getitem, operator.setitem) and isinstance(arguments[0], types.Array):
        array, index, *value = arguments
        arguments = [array, _as_index(index, array.ndim), *map(_as_numbers, value)]
    numbers = tuple(map(_as_number, arguments))
    tuples = tuple(map(_as_tuple, arguments))
    tables = tuple(_as_table(typing, kind) for kind in tuples)
    readings = [tuple(arguments), numbers, tuples[:1] + numbers[1:], tuples]
    readings += [tables[:1] + numbers[1:], tables]
    readings += [tuple(map(_as_numbers, kinds)) for kinds in readings]
    if str(getattr(key, "__module__", "")).startswith("numpy") or types.Array in map(
        type, arguments
    ):
        readings += [tuple(_as_array(typing, kind) for kind in kinds) for kinds in readings]
    yield from dict.fromkeys(readings)


def _as_number(kind: Any) -> Any:
    if isinstance(kind, types.Optional):
        return _as_number(kind.type)
    return kind.options.get("number", _as_tuple(kind)) if isinstance(kind, Either) else kind


def _as_numbers(kind: Any) -> Any:
    """Take the items of a tuple for numbers too."""
    kind = _as_number(kind)
    if isinstance(kind, types.BaseAnonymousTuple):
        return types.BaseTuple.from_types(list(map(_as_numbers, kind)))
    return Table(_as_numbers(kind.dtype)) if isinstance(kind, Table) else kind


def _as_tuple(kind: Any) -> Any:
    if isinstance(kind, types.Optional):
        return _as_tuple(kind.type)
    if isinstance(kind, Either):
        named = (own for own in kind.options.values() if isinstance(own, types.BaseTuple))
        return kind.options.get("tuple", next(named, kind))
    return kind


def _as_table(typing: Any, kind: Any) -> Any:
    table = table_for(typing, kind) if isinstance(kind, types.BaseTuple) else None
    return kind if table is None else table


def _as_array(typing: Any, kind: Any) -> Any:
    array = array_for(typing, kind) if is_sequence(kind) else None
    return kind if array is None else array


def _as_index(kind: Any, axes: int) -> Any:
    """Where a value may be a number or a cell, a board is taken to be indexed by the cell."""
    kind = _as_numbers(_as_tuple(kind) if axes > 1 else kind)
    if isinstance(kind, Table) and axes > 1:
        return types.UniTuple(types.int64, axes)
    return types.BaseTuple.from_types(kind.types) if isinstance(kind, types.BaseTuple) else kind


def _replaced(typing: Any, stand_in: StandIn) -> Replaced:
    python, kinds = stand_in
    function = typing.resolve_value_type(translating.get()(python))
    kinds = list(map(_widened, kinds))
    found = typing.resolve_function_type(function, tuple(kinds), {})
    signature = Replaced(found.return_type, found.args, None)
    signature.function = function
    return signature


def _stand_in(typing: Any, key: Any, kinds: Kinds, is_recursive: bool) -> StandIn | None:
    if method := _own_operator(key, kinds):
        return method, kinds
    if key is bool and kinds and not isinstance(kinds[0], types.Number | types.Boolean):
        return truth, kinds
    if key in (operator.eq, operator.ne) and needs_equal(*kinds):
        return equal if key is operator.eq else library.differ, kinds
    if key is operator.contains and isinstance(kinds[0], Lookup):
        return library.has_key, kinds
    if key is operator.contains and family(kinds[0]) == "tuple":
        is_uniform = isinstance(kinds[0], types.UniTuple)
        return library.has_item, [kinds[0] if is_uniform else _as_table(typing, kinds[0]), kinds[1]]
    if key is operator.contains and isinstance(kinds[0], types.List):
        return library.has_item, kinds
    if key in (operator.add, operator.iadd):
        return _addition(typing, key, kinds, is_recursive)
    if key is operator.mul and family(kinds[0]) == "tuple" and isinstance(kinds[1], types.Integer):
        return library.repeated, [_as_table(typing, kinds[0]), kinds[1]]
    if key in (operator.getitem, operator.setitem) and isinstance(kinds[0], types.Array):
        function = _on_an_array(typing, *kinds)
        return function and (function, kinds)
    return None


def _own_operator(key: Any, kinds: Kinds) -> Any:
    """A named tuple may give `+` a meaning of its own."""
    name = getattr(key, "__name__", "")
    name = name[1:] if key in (operator.iadd, operator.isub, operator.imul) else name
    owner = getattr(kinds[0], "user_class", None) if kinds else None
    return own_operator(owner, name) if owner and name in OPERATORS else None


def _addition(typing: Any, key: Any, kinds: Kinds, is_recursive: bool) -> StandIn | None:
    """A path that grows in a loop or a recursion needs one type for all its lengths."""
    if not all(is_sequence(kind) and not isinstance(kind, types.Array) for kind in kinds):
        return None
    if key is operator.iadd and isinstance(kinds[0], types.List):
        return library.extended, [kinds[0], _as_table(typing, kinds[1])]
    if any(isinstance(kind, types.List) for kind in kinds):
        return (library.joined_lists, kinds) if Table in map(type, kinds) else None
    items = unify_all(typing, [item for kind in kinds for item in item_types(kind)])
    are_fixed = all(isinstance(kind, types.BaseTuple) for kind in kinds)
    if items is None or (are_fixed and family(items) == "number" and not is_recursive):
        return None
    return joined, [Table(items)] * 2


def _on_an_array(typing: Any, array: Any, index: Any, value: Any = None) -> Any:
    def is_mask(kind: Any) -> bool:
        return isinstance(kind, types.Array) and kind.dtype == types.boolean

    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    is_list = isinstance(index, Table | types.List)
    if value is None:
        is_whole_mask = is_mask(index) and index.ndim == array.ndim
        return library.take_by_mask if is_whole_mask else library.take if is_list else None
    if family(value) == "number" and is_mask(parts[0]):
        has_plane = len(parts) == 2 and family(parts[1]) == "number"
        if parts[0].ndim + len(parts) - 1 == array.ndim and (has_plane or len(parts) == 1):
            return library.put_by_mask_in_plane if has_plane else library.put_by_mask
    if family(value) == "number" and is_list:
        return library.put
    is_basic = not any(isinstance(part, types.Array | Table | types.List) for part in parts)
    view = typing.resolve_function_type(operator.getitem, (array, index), {}) if is_basic else None
    if view is None or not isinstance(view.return_type, types.Array):
        return None
    is_sequence_of_items = is_sequence(value) and not isinstance(value, types.Array)
    return library.put_sequence if is_sequence_of_items else library.put_slice
