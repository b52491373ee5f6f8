"""Names for, and equality of, values whose types only a game's author knows."""

import dataclasses
import re
from collections.abc import Hashable, Mapping, Sequence, Set
from contextlib import nullcontext, suppress
from enum import Enum
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np


def as_word(value: Any) -> str:
    """Return one word for a move or an outcome, which is the same in every process: `bid-3`."""
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, np.generic):
        return as_word(value.item())
    if dataclasses.is_dataclass(value):
        fields = (getattr(value, field.name) for field in dataclasses.fields(value))
        value = [type(value).__name__, *fields]
    if isinstance(value, tuple | list | Set):
        words = map(as_word, value)
        return "-".join(sorted(words) if isinstance(value, Set) else words) or "none"
    return bare_words(value)


def has_no_fixed_order(value: Any) -> bool:
    """Whether it holds a set whose order changes from one process to the next."""
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, Set) and len(value) > 1 and not all(isinstance(x, Number) for x in value):
        return True
    return isinstance(value, tuple | list | Set) and any(map(has_no_fixed_order, value))


def bare_words(value: Any) -> str:
    with np.printoptions(legacy="1.25") if "np." in str(value) else nullcontext():  # bare numbers
        return "-".join(re.findall(r"[^\s,()\[\]']+", str(value)))


def by_value(value: Any) -> Hashable:
    """Return something to hash and compare, which is equal for states with equal contents."""
    if value is None or isinstance(value, Number | np.generic | str | bytes | Enum | type):
        return value
    if isinstance(value, np.ndarray):
        return by_value(value.tolist())
    if isinstance(value, Mapping):
        return frozenset((key, by_value(item)) for key, item in value.items())
    if isinstance(value, Set):
        return frozenset(value)
    if isinstance(value, Sequence):
        return tuple(map(by_value, value))
    if isinstance(value, Hashable) and type(value).__eq__ is not object.__eq__:
        with suppress(TypeError):  # a frozen dataclass may hold a list
            hash(value)
            return value
    contents = tuple(by_value(getattr(value, name)) for name in attributes(value, private=True))
    return type(value).__name__, contents or str(value)


def attributes(value: Any, private: bool = False) -> list[str]:
    """List an object's attributes without cached ones. Private ones may be lazy too."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    return [
        name
        for name in sorted(names)
        if (private or name[0] != "_")
        and hasattr(value, name)
        and not isinstance(getattr(type(value), name, None), cached_property)
    ]
