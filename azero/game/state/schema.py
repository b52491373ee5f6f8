"""The fixed form that all states of a game have, by which each packs into a numpy record."""

import dataclasses
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from azero.game.state.words import numbered_word, word_number

_MOST_BYTES = 200_000


class NoSchemaError(Exception):
    """A part of the states is not of a fixed size and kind."""

    def __init__(self, owner: type | None, field: str, reason: str, advice: str) -> None:
        super().__init__(reason)
        self.owner = owner  # the class that has the field
        self.field = field
        self.reason = reason
        self.advice = advice


@dataclass(frozen=True)
class Scalar:
    kind: Any  # bool, int, float, str or an enum

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype({bool: np.bool_, float: np.float64}.get(self.kind, np.int64))

    def pack(self, value: Any) -> Any:
        if issubclass(self.kind, str):
            return word_number(value)
        if issubclass(self.kind, Enum) and not issubclass(self.kind, int):
            return list(self.kind).index(value)
        if (number := self.dtype.type(value)) != value and value == value:
            raise ValueError(f"{value!r} is no {self.kind.__name__}")
        return number

    def unpack(self, packed: Any) -> Any:
        if issubclass(self.kind, str):
            return self.kind(numbered_word(int(packed)))
        if issubclass(self.kind, Enum) and not issubclass(self.kind, int):
            return list(self.kind)[packed]
        return self.kind(packed.item())


@dataclass(frozen=True)
class Array:
    item: np.dtype
    shape: tuple[int, ...]

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype((self.item, self.shape))

    def pack(self, value: Any) -> Any:
        if np.shape(value) != self.shape:
            raise ValueError(f"an array has the shape {np.shape(value)}, and not {self.shape}")
        packed = np.asarray(value, self.item)
        if packed is not value and not np.array_equal(packed, value):
            raise ValueError(f"an array holds what {self.item} cannot")
        return packed

    def unpack(self, packed: Any) -> Any:
        return np.array(packed)


@dataclass(frozen=True)
class Repeat:
    """A list or a tuple of like items."""

    kind: type
    item: "Node"
    count: int

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype((self.item.dtype.base, (self.count, *self.item.dtype.shape)))

    def pack(self, value: Any) -> Any:
        if len(value) != self.count:
            raise ValueError(f"a {self.kind.__name__} has {len(value)} items, not {self.count}")
        return list(map(self.item.pack, value))

    def unpack(self, packed: Any) -> Any:
        return self.kind(map(self.item.unpack, packed))


@dataclass(frozen=True)
class Record:
    """A dataclass, a named tuple, or a tuple of unlike items."""

    kind: type
    names: tuple[str, ...]
    fields: tuple["Node", ...]

    @cached_property
    def dtype(self) -> np.dtype:
        formats = [field.dtype for field in self.fields]
        return np.dtype({"names": list(self.names), "formats": formats}, align=True)

    def pack(self, value: Any) -> Any:
        if type(value) is not self.kind:
            raise ValueError(f"a {type(value).__name__} stands in place of a {self.kind.__name__}")
        pairs = zip(self.fields, field_values(value), strict=True)
        return tuple(field.pack(item) for field, item in pairs)

    def unpack(self, packed: Any) -> Any:
        pairs = zip(self.fields, packed, strict=True)
        return with_fields(self.kind, (field.unpack(item) for field, item in pairs))


@dataclass(frozen=True)
class Maybe:
    """Something, or None."""

    item: "Node"

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype([("is_given", np.bool_), ("item", self.item.dtype)], align=True)

    def pack(self, value: Any) -> Any:
        return np.zeros((), self.dtype)[()] if value is None else (True, self.item.pack(value))

    def unpack(self, packed: Any) -> Any:
        return self.item.unpack(packed["item"]) if packed["is_given"] else None


Node = Scalar | Array | Repeat | Record | Maybe


def is_record_class(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))


def field_names(kind: Any) -> tuple[str, ...]:
    return _field_names(kind)


@cache
def _field_names(kind: Any) -> tuple[str, ...]:
    if issubclass(kind, tuple):
        return tuple(kind._fields)
    return tuple(field.name for field in dataclasses.fields(kind))


def field_values(value: Any) -> Sequence[Any]:
    if isinstance(value, tuple):
        return value
    return [getattr(value, name) for name in field_names(type(value))]


def with_fields(kind: type, values: Iterable[Any]) -> Any:
    """Make a record or a tuple without running any code of its class."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, values)
    record: Any = object.__new__(kind)
    for name, value in zip(field_names(kind), values, strict=True):
        object.__setattr__(record, name, value)
    return record


def infer_schema(states: Sequence[Any]) -> Record:
    """Return the form that fits all these states."""
    kind = type(states[0])
    if not is_record_class(kind) or any(type(state) is not kind for state in states):
        raise NoSchemaError(
            owner=None,
            field="",
            reason=f"The state is a {kind.__name__}",
            advice="Make it a dataclass of numbers, flags and numpy arrays",
        )
    schema = _record(states)
    if schema.dtype.itemsize > _MOST_BYTES:
        reason = f"The state takes more than {_MOST_BYTES:,} bytes"
        raise NoSchemaError(kind, "", reason, "Give its arrays a small type, such as np.int8")
    return schema


def _record(values: Sequence[Any]) -> Record:
    kind = type(values[0])
    names = field_names(kind)
    for name in {name for value in values for name in getattr(value, "__dict__", ())} - {*names}:
        reason = f"`{name}` is set on the state, but is not one of its fields"
        raise NoSchemaError(kind, "", reason, f"Declare it in {kind.__name__}, as in `{name}: int`")
    columns = (list(map(operator.attrgetter(name), values)) for name in names)
    fields = tuple(_node(column, kind, name) for name, column in zip(names, columns, strict=True))
    return Record(kind=kind, names=names, fields=fields)


def _node(values: Sequence[Any], owner: type, field: str) -> Node:
    def refusal(reason: str, advice: str) -> NoSchemaError:
        return NoSchemaError(owner, field, f"The field `{field}` {reason}", advice)

    given = [value for value in values if value is not None]
    if len(given) < len(values):
        return Maybe(_node(given, owner, field) if given else Scalar(int))
    kinds = set(map(type, values))
    if scalar := _scalar(kinds):
        return scalar
    if len(kinds) > 1:
        names = " and ".join(sorted(f"a {kind.__name__}" for kind in kinds))
        raise refusal(f"holds {names} in turn", "Keep it to one kind of value")
    (kind,) = kinds
    if is_record_class(kind):
        return _record(values)
    as_array = "Keep it in a numpy array of a fixed size, such as a count for each cell or card"
    if kind not in (list, tuple, np.ndarray):
        raise refusal(f"holds a {kind.__name__}", as_array)
    sizes = {value.shape if kind is np.ndarray else (len(value),) for value in values}
    if len(sizes) > 1 or not all(shape := next(iter(sizes))):
        raise refusal("changes its size" if len(sizes) > 1 else "is empty", as_array)
    if kind is np.ndarray:
        dtypes = {value.dtype for value in values}
        if not shape or any(dtype.kind not in "biuf" or dtype == np.float16 for dtype in dtypes):
            raise refusal("is not an array of ordinary numbers", "Give it a type such as np.int8")
        return Array(item=np.result_type(*dtypes), shape=shape)
    if kind is tuple and len({type(item) for item in values[0]}) > 1 and len(values[0]) <= 8:
        fields = tuple(_node(column, owner, field) for column in zip(*values, strict=True))
        return Record(kind=tuple, names=tuple(map(str, range(len(fields)))), fields=fields)
    items = [item for value in values for item in value]
    return Repeat(kind=kind, item=_node(items, owner, field), count=shape[0])


def _scalar(kinds: set[type]) -> Scalar | None:
    """An enum of numbers or strings counts as those, where it is mixed with them."""
    if len(kinds) == 1 and issubclass(kind := next(iter(kinds)), Enum):
        return Scalar(kind)
    families: dict[type, Any] = {
        bool: bool | np.bool_,
        int: Integral | np.bool_,
        float: Real | np.bool_,
        str: str,
    }
    for plain, family in families.items():
        if all(issubclass(kind, family) for kind in kinds):
            return Scalar(plain)
    return None


def walk(node: Node, field: str = "") -> Iterator[tuple[str, Node]]:
    """Yield the node and all those in it, each with the name of its field."""
    yield field, node
    if isinstance(node, Record):
        for name, own in zip(node.names, node.fields, strict=True):
            yield from walk(own, name)
    elif isinstance(node, Repeat | Maybe):
        yield from walk(node.item, field)
