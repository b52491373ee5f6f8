"""Deep copies of states, several times as fast as `copy.deepcopy` makes them."""

import copyreg
from collections.abc import Callable
from copy import deepcopy
from enum import Enum
from types import FunctionType, NoneType
from typing import Any

import numpy as np

Memo = dict[int, Any]  # the copies so far, by the id of the original, as in `deepcopy`
Copier = Callable[[Any, Memo], Any]

_HOOKS = "__reduce_ex__", "__reduce__", "__getstate__", "__new__"
_OPTIONAL_HOOKS = "__setstate__", "__getnewargs__", "__getnewargs_ex__", "__slots__", "__getattr__"
_immutable: set[type] = {NoneType, bool, int, float, str, bytes, range, type, FunctionType}
_are_immutable = _immutable.issuperset


def copy_state(value: Any, memo: Memo | None = None) -> Any:
    """What two parts of the state share, their copies share too."""
    kind = type(value)
    if kind in _immutable:
        return value
    if memo is None:
        memo = {}
    elif id(value) in memo:
        return memo[id(value)]
    return (_copiers.get(kind) or _learn(kind))(value, memo)


def speed_up_deepcopy(kind: type) -> None:
    """Let `copy.deepcopy` use this module for a class of states that has no way of its own."""
    if _is_plain(kind) and not kind.__subclasses__():
        kind.__deepcopy__ = _copy_object  # type: ignore[attr-defined]


def _copy_list(value: list[Any], memo: Memo) -> list[Any]:
    copy = memo[id(value)] = value.copy()
    if not _are_immutable(map(type, value)):
        copy[:] = [copy_state(item, memo) for item in value]
    return copy


def _copy_tuple(value: tuple[Any, ...], memo: Memo) -> tuple[Any, ...]:
    if _are_immutable(map(type, value)):
        return value
    return tuple.__new__(type(value), [copy_state(item, memo) for item in value])


def _copy_dict(value: dict[Any, Any], memo: Memo) -> dict[Any, Any]:
    if not (_are_immutable(map(type, value)) or _are_values(value)):
        return deepcopy(value, memo)
    copy = memo[id(value)] = value.copy()
    if not _are_immutable(map(type, value.values())):
        for key, item in value.items():
            copy[key] = copy_state(item, memo)
    return copy


def _copy_set(value: set[Any], memo: Memo) -> set[Any]:
    if not _are_values(value):
        return deepcopy(value, memo)
    copy = memo[id(value)] = value.copy()
    return copy


def _are_values(keys: Any) -> bool:
    """Whether a copy may keep these keys. A tuple among them is taken to hold no objects."""
    kinds = set(map(type, keys))
    kinds.discard(tuple)
    return _are_immutable(kinds) or all(issubclass(kind, Enum | np.generic) for kind in kinds)


def _copy_array(value: np.ndarray, memo: Memo) -> np.ndarray:
    if value.dtype.hasobject:
        return deepcopy(value, memo)
    copy = memo[id(value)] = value.copy()
    return copy


def _copy_object(value: Any, memo: Memo) -> Any:
    copy = memo[id(value)] = object.__new__(type(value))
    attributes = copy.__dict__
    for name, item in value.__dict__.items():
        attributes[name] = item if type(item) in _immutable else copy_state(item, memo)
    return copy


def _learn(kind: type) -> Copier:
    if issubclass(kind, Enum | np.number | np.bool_):
        _immutable.add(kind)
        return lambda value, memo: value
    is_named_tuple = issubclass(kind, tuple) and not kind.__dictoffset__
    _copiers[kind] = (
        _copy_tuple if is_named_tuple else _copy_object if _is_plain(kind) else deepcopy
    )
    return _copiers[kind]


def _is_plain(kind: type) -> bool:
    """Whether its instances are nothing but their `__dict__`."""
    return (
        getattr(kind, "__deepcopy__", _copy_object) is _copy_object
        and kind not in copyreg.dispatch_table
        and bool(kind.__dictoffset__)
        and all(getattr(kind, hook) is getattr(object, hook) for hook in _HOOKS)
        and not any(hasattr(kind, hook) for hook in _OPTIONAL_HOOKS)
    )


_copiers: dict[type, Copier] = {
    list: _copy_list,
    tuple: _copy_tuple,
    dict: _copy_dict,
    set: _copy_set,
    np.ndarray: _copy_array,
}
