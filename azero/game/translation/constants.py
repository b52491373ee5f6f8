"""The types and the machine form of a game's constants."""

import dataclasses
from collections.abc import Iterable, Mapping, MappingView, Set
from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.core.registry import cpu_target
from numba.extending import typeof_impl

from azero.game.state.schema import field_values
from azero.game.state.words import word_number
from azero.game.translation.comparison import hash_of, slots_for
from azero.game.translation.obstacles import ObstacleError
from azero.game.translation.reach import in_a_fixed_order
from azero.game.translation.unions import unify_all
from azero.game.translation.value_types import (
    LONGEST_TUPLE,
    Either,
    Frozen,
    Lookup,
    Member,
    Table,
    Word,
    family,
    is_frozen_class,
    nothing,
    word,
)

_SEQUENCES = list, tuple, range, MappingView
SMALLER_NUMBERS = "Keep whole numbers below 2**63, with an array in place of a wide bit mask"


class KnownClasses(Protocol):
    def frozen(self, kind: type, fields: Iterable[Any]) -> Frozen: ...
    def member(self, kind: type) -> Member: ...
    def place_of(self, value: Any) -> int: ...


@dataclass(eq=False)
class Constant:
    """Stands among a function's globals for a value that numba would not take as it is."""

    value: Any
    kind: Any
    classes: KnownClasses


def as_constant(value: Any, classes: KnownClasses) -> Any:
    """Return what numba is to find in place of the value."""
    kind = type_of(value, classes)
    if isinstance(kind, types.BaseAnonymousTuple):
        return tuple(as_constant(item, classes) for item in value)
    if isinstance(kind, types.Array):
        return np.ascontiguousarray(value)
    if isinstance(kind, Word | Member | Frozen | Table | Lookup):
        return Constant(value=value, kind=kind, classes=classes)
    return int(value) if kind == types.int64 else value


def type_of(value: Any, classes: KnownClasses) -> Any:
    def common(items: Any) -> Any:
        return unify_all(cpu_target.typing_context, (type_of(item, classes) for item in items))

    if (scalar := _scalar_type(value)) is not None:
        return scalar
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return types.Array(from_dtype(value.dtype), value.ndim, "C", readonly=True)
    if is_frozen_class(type(value)):
        return classes.frozen(type(value), [type_of(own, classes) for own in field_values(value)])
    if isinstance(value, Mapping | Set) and not isinstance(value, MappingView):
        parts = common(value), common(value.values() if isinstance(value, Mapping) else ())
        if None not in parts and type(value).__name__ not in ("defaultdict", "Counter"):
            return Lookup(*parts)
    elif isinstance(value, _SEQUENCES):
        is_short = isinstance(value, tuple) and len(value) <= LONGEST_TUPLE
        if not is_short and (items := common(value)) is not None:
            return Table(items)
        if isinstance(value, tuple):
            return types.BaseTuple.from_types([type_of(item, classes) for item in value])
    elif isinstance(value, Enum) or dataclasses.is_dataclass(value) or hasattr(value, "__dict__"):
        return classes.member(type(value))
    raise ObstacleError(
        f"It uses a constant {type(value).__name__} that compiled code cannot hold",
        "Build constants from numbers, strings, arrays, and lists, tuples or dicts of like items",
    )


def _scalar_type(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return types.boolean
    if isinstance(value, np.floating | np.uint64):
        return from_dtype(value.dtype)
    if isinstance(value, int | np.integer):
        if not -(2**63) <= int(value) < 2**63:
            raise ObstacleError("It uses a number that does not fit in 64 bits", SMALLER_NUMBERS)
        return types.int64
    if isinstance(value, str):
        return word
    return types.float64 if isinstance(value, float) else types.none if value is None else None


@typeof_impl.register(Constant)
def _type_of_constant(constant: Constant, _context: Any) -> Any:
    return constant.kind


def _lower(context: Any, builder: Any, kind: Any, constant: Constant) -> Any:
    return _Writer(context, builder.module, constant.classes).write(kind, constant.value)


for _own in Word, Member, Frozen, Table, Lookup:
    lower_constant(_own)(_lower)


@dataclass
class _Writer:
    """Writes constants into an LLVM module."""

    context: Any
    module: Any
    classes: KnownClasses

    def write(self, kind: Any, value: Any) -> Any:
        form = self.context.get_value_type(kind)
        if isinstance(kind, types.Optional):
            return form(None if value is None else [self.write(kind.type, value), True])
        if isinstance(kind, Either):
            own = family(type_of(value, self.classes)) or "tuple"
            options = [
                self.write(option, value) if name == own else None
                for name, option in kind.options.items()
            ]
            return form([list(kind.options).index(own), *options])
        if isinstance(kind, types.BaseTuple):
            return form(list(map(self.write, kind, field_values(value))))
        if isinstance(kind, Table):
            return self._table(kind, value)
        if isinstance(kind, Lookup):
            return self._lookup(kind, value)
        if isinstance(kind, types.Array):
            return self._array(kind, np.ascontiguousarray(value))
        if kind in (types.none, nothing):
            return form(None)
        if isinstance(kind, Word | Member):
            return form(word_number(value) if kind == word else self.classes.place_of(value))
        return form(float(value) if isinstance(kind, types.Float) else int(value))

    def _table(self, kind: Table, values: Iterable[Any]) -> Any:
        items = [self.write(kind.dtype, item) for item in values]
        data = ir.ArrayType(self.context.get_value_type(kind.dtype), len(items))(items)
        return self.context.get_value_type(kind)([self._address(data), len(items)])

    def _lookup(self, kind: Lookup, value: Any) -> Any:
        keys = list(in_a_fixed_order(value))
        slots = slots_for([hash_of(key, self.classes.place_of) for key in keys])
        parts = [
            self._table(kind.keys, keys),
            self._table(kind.values, value.values() if isinstance(value, Mapping) else ()),
            self._table(Table(types.int64), slots),
        ]
        return self.context.get_value_type(kind)(parts)

    def _array(self, kind: Any, array: np.ndarray) -> Any:
        form = self.context.get_value_type(kind)
        address = self._address(cgutils.make_bytearray(array.tobytes()))
        data = address.bitcast(self.context.get_data_type(kind.dtype).as_pointer())
        facts = array.size, array.itemsize, data, list(array.shape), list(array.strides)
        return form([None, None, *facts])

    def _address(self, data: Any) -> Any:
        variable = cgutils.global_constant(self.module, self.module.get_unique_name("table"), data)
        variable.align = 16
        return variable.bitcast(cgutils.voidptr_t)
