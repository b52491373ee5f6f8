"""numba types for the Python values that it has none for, or none that is fast enough."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

LONGEST_TUPLE = 8  # of a constant or in a state. A longer one is a `Table`


class Word(types.Hashable):
    """A string, as its `word_number`."""


word = Word("word")


class Member(types.Hashable):
    """A member of an enum or another constant object, as its place among those of its class."""

    user_class: type


class Frozen(types.NamedTuple):
    """A named tuple or a frozen dataclass."""

    user_class: type

    def of(self, fields: Any) -> "Frozen":
        return type(self)(list(map(types.unliteral, fields)), self.instance_class)


class Mutable(types.Type):
    """Any other dataclass, as a pointer into the arena."""

    user_class: type

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = tuple(fields)
        self.types = tuple(fields.values())
        super().__init__(f"{name}({', '.join(map(str, self.types))})")


class Table(types.Sequence, types.Hashable):
    """A sequence that never changes: a constant list, or a tuple of any length in the arena."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = types.unliteral(dtype)
        super().__init__(f"Table({self.dtype})")

    @property
    def iterator_type(self) -> "TableIterator":
        return TableIterator(self)

    def __getitem__(self, _index: Any) -> Any:
        return self.dtype


class TableIterator(types.SimpleIteratorType):
    def __init__(self, table: Table) -> None:
        self.table = table
        super().__init__(f"iter({table})", table.dtype)


class Lookup(types.IterableType):
    """A constant dict or set."""

    def __init__(self, key: Any, value: Any) -> None:
        self.keys = Table(key)
        self.values = Table(value)
        super().__init__(f"Lookup({key}, {value})")

    @property
    def iterator_type(self) -> TableIterator:
        return TableIterator(self.keys)


class Either(types.IterableType, types.Hashable):
    """A value that may be of several families, such as a move that is a word or a tuple."""

    def __init__(self, options: dict[str, Any], items: Any) -> None:
        self.options = dict(sorted(options.items()))  # by family
        self.items = items  # the type of its tuple's items, if they have one
        super().__init__(f"Either({', '.join(map(str, self.options.values()))})")

    @property
    def iterator_type(self) -> TableIterator:
        return TableIterator(Table(nothing if self.items is None else self.items))


class Nothing(types.Hashable):
    """The items of a sequence that is always empty."""


nothing = Nothing("nothing")


def family(kind: Any) -> str | None:
    """Values of two families are never equal. None stands for what an `Either` cannot hold."""
    if isinstance(kind, types.Number | types.Boolean):
        return "number"
    if isinstance(kind, Member | Frozen):
        return f"class {kind.user_class.__qualname__}"
    if isinstance(kind, types.BaseAnonymousTuple | Table):
        return "tuple"
    return "word" if kind == word else None


def describe(kind: Any) -> str:
    """Name a type as the author of a game would."""
    if isinstance(kind, types.Optional):
        return f"{describe(kind.type)} or None"
    if isinstance(kind, Either):
        return " or ".join(map(describe, kind.options.values()))
    if isinstance(kind, Member | Frozen | Mutable):
        return f"a {kind.user_class.__name__}"
    if isinstance(kind, types.Array):
        axes = f"{kind.ndim}-dimensional array of {kind.dtype}"
        return f"a {axes}" if kind.mutable else f"a constant {axes}"
    names = {
        types.Boolean: "a flag",
        types.Integer: "a whole number",
        types.Number: "a fraction",
        types.NoneType: "None",
        types.BaseTuple: "a tuple",
        types.List: "a list",
        types.Set: "a set",
        types.DictType: "a dict",
        types.RangeType: "a range",
        types.SliceType: "a slice",
        Word: "a string",
        Table: "a tuple or a constant list",
        Lookup: "a constant dict or set",
    }
    return next((name for own, name in names.items() if isinstance(kind, own)), "another value")


class IndexModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.IntType(64))


register_model(Word)(IndexModel)
register_model(Nothing)(IndexModel)


@register_model(Table)
class _TableModel(models.StructModel):
    def __init__(self, manager: Any, kind: Table) -> None:
        super().__init__(manager, kind, [("data", types.voidptr), ("size", types.int64)])


@register_model(TableIterator)
class _TableIteratorModel(models.StructModel):
    def __init__(self, manager: Any, kind: TableIterator) -> None:
        members = [("table", kind.table), ("index", types.EphemeralPointer(types.int64))]
        super().__init__(manager, kind, members)


@register_model(Lookup)
class _LookupModel(models.StructModel):
    def __init__(self, manager: Any, kind: Lookup) -> None:
        members = [("keys", kind.keys), ("values", kind.values), ("slots", Table(types.int64))]
        super().__init__(manager, kind, members)


@register_model(Either)
class _EitherModel(models.StructModel):
    """The place of the option that holds, and then every option."""

    def __init__(self, manager: Any, kind: Either) -> None:
        options = [(f"option{place}", own) for place, own in enumerate(kind.options.values())]
        super().__init__(manager, kind, [("tag", types.int64), *options])


def is_frozen_class(kind: Any) -> bool:
    if issubclass(kind, tuple):
        return hasattr(kind, "_fields")
    return hasattr(kind, "__dataclass_params__") and kind.__dataclass_params__.frozen
