"""Gives each of a game's own classes a numba type, with the class's methods and attributes."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from enum import EnumType
from functools import cached_property, wraps
from types import FunctionType
from typing import Any

from numba import from_dtype, types
from numba.extending import models, overload_attribute, overload_method, register_model

from azero.core.jit import intrinsic
from azero.game.state import schema
from azero.game.state.schema import Node, field_names
from azero.game.translation.constants import as_constant
from azero.game.translation.inference import OPTIONS
from azero.game.translation.obstacles import ObstacleError
from azero.game.translation.reach import Reach, is_library
from azero.game.translation.value_types import (
    LONGEST_TUPLE,
    Frozen,
    IndexModel,
    Member,
    Mutable,
    Table,
    is_frozen_class,
    word,
)

_MODELS: dict[type, Any] = {
    Member: IndexModel,
    Frozen: models.TupleModel,
    Mutable: models.OpaqueModel,
}


class Classes:
    def __init__(self, reach: Reach, translate: Callable[[Any], Any]) -> None:
        self._reach = reach
        self._translate = translate
        self._type_classes = dict[tuple[type, type], Any]()
        self.method_names = reach.method_names
        self._of_the_state = dict[type, Mutable]()

    def member(self, kind: type) -> Member:
        if is_library(kind.__module__) and not kind.__module__.startswith("azero"):
            raise ObstacleError(f"It uses a {kind.__name__}, which compiled code cannot hold")
        member: Member = self._type_class(Member, kind)(self._name(kind))
        return member

    def instances(self, kind: type) -> list[Any]:
        return list(kind) if isinstance(kind, EnumType) else self._reach.instances[kind]

    def place_of(self, value: Any) -> int:
        for place, known in enumerate(self.instances(type(value))):
            if known is value:
                return place
        reason = f"It uses a {type(value).__name__} that is made anew each time"
        raise ObstacleError(reason, "Make it once, in `__init__` or at the top of the file")

    def frozen(self, kind: type, fields: Iterable[Any]) -> Frozen:
        own = self._type_class(Frozen, kind)
        frozen: Frozen = own(list(fields), own.stand_in)
        return frozen

    def record(self, kind: type, fields: Sequence[Any]) -> Frozen | Mutable:
        """A class in the state keeps the types that it has there."""
        if is_frozen_class(kind):
            return self.frozen(kind, fields)
        named = dict(zip(field_names(kind), fields, strict=True))
        mutable: Mutable = self._type_class(Mutable, kind)(self._name(kind), named)
        return self._of_the_state.get(kind, mutable)

    def of_node(self, node: Node) -> Any:
        """Return the type of a part of the state."""
        match node:
            case schema.Scalar(kind) if issubclass(kind, str):
                return word
            case schema.Scalar(kind):
                is_number = issubclass(kind, int | float)
                return from_dtype(node.dtype) if is_number else self.member(kind)
            case schema.Array(item, shape):
                return types.Array(from_dtype(item), len(shape), "C")
            case schema.Maybe(item):
                return types.Optional(self.of_node(item))
            case schema.Repeat(kind, item, count):
                own = self.of_node(item)
                if kind is list:
                    return types.List(own)
                return types.UniTuple(own, count) if count <= LONGEST_TUPLE else Table(own)
        fields = list(map(self.of_node, node.fields))
        if node.kind is tuple:
            return types.BaseTuple.from_types(fields)
        record = self.record(node.kind, fields)
        if isinstance(record, Mutable):
            self._of_the_state[node.kind] = record
        return record

    def _name(self, kind: type) -> str:
        """Machine code is named after types, and that of two games must not be confused."""
        return f"{kind.__name__}_{self._reach.digest[:12]}"

    def _type_class(self, base: type, kind: type) -> Any:
        if (base, kind) not in self._type_classes:
            own: Any = type(kind.__name__, (base,), {"user_class": kind})
            self._type_classes[base, kind] = own
            register_model(own)(_MODELS[base])
            fields = () if base is Member else field_names(kind)
            own.stand_in = type(self._name(kind), (), {"_fields": fields})
            holders = self.instances(kind) if base is Member else [kind]
            for name in self._reach.names.difference(fields):
                if holders and all(name in dir(holder) for holder in holders):
                    self._teach(own, name, holders)
        return self._type_classes[base, kind]

    def _teach(self, own: Any, name: str, holders: list[Any]) -> None:
        """Nothing is translated before compiled code asks for it."""
        found = inspect.getattr_static(own.user_class, name, None)
        method = inspect.unwrap(found) if callable(found) else None
        getter = found.func if isinstance(found, cached_property) else getattr(found, "fget", None)
        options = {"jit_options": OPTIONS, "strict": False}
        if isinstance(found, staticmethod | classmethod) or is_library(_module_of(method)):
            return
        if isinstance(method, FunctionType):
            choose = wraps(method)(lambda *given, **named: self._translate(method))
            overload_method(own, name, **options)(choose)
        elif issubclass(own, Member):
            overload_attribute(own, name)(lambda value: self._getter(name, holders, _place))
        elif getter:
            overload_attribute(own, name, **options)(lambda value: self._translate(getter))
        elif not callable(found):
            overload_attribute(own, name)(lambda value: self._getter(name, holders, _first))

    def _getter(self, name: str, holders: list[Any], place: Any) -> Callable[[Any], Any]:
        values = as_constant([getattr(holder, name) for holder in holders], self)
        return lambda value: values[place(value)]


def _module_of(function: Any) -> str:
    return str(getattr(function, "__module__", "builtins")) if function else ""


@intrinsic
def _place(_: Any, member: Member) -> Any:
    return types.int64(member), lambda context, builder, signature, values: values[0]


@intrinsic
def _first(_: Any, value: Any) -> Any:
    return types.int64(value), lambda context, *rest: context.get_constant(types.int64, 0)
