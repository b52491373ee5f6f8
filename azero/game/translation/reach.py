"""Walks over all code and all constants that rules can reach, and takes a hash of them.

Compiled rules are stored under that hash, so an edit to any helper or constant takes effect.
"""

import functools
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from enum import Enum, EnumType
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from azero.game.state.schema import field_names, is_record_class
from azero.game.state.words import word_number
from azero.game.values import as_word, has_no_fixed_order

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba", "azero"}
OPERATORS = "add", "sub", "mul", "eq", "lt", "getitem", "setitem", "contains", "len", "bool"
_WRAPPED = "__wrapped__", "py_func", "__func__", "fget", "func"


def is_library(module: str | None) -> bool:
    module = module or ""
    return module.partition(".")[0] in _LIBRARIES and not module.startswith("azero.templates")


def own_operator(kind: type, name: str) -> FunctionType | None:
    """Return the method for an operator such as `add`, if the author has written one."""
    method = getattr(kind, f"__{name}__", None)
    if not isinstance(method, FunctionType) or is_library(method.__module__):
        return None
    return None if method.__code__.co_filename == "<string>" else method  # as a dataclass adds it


def in_a_fixed_order(items: Any) -> Iterable[Any]:
    is_unordered = isinstance(items, Set) and has_no_fixed_order(items)
    return sorted(items, key=as_word) if is_unordered else items


class Reach:
    """An attribute counts as reached if any code that is reached has its name."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self.names = set[str]()
        self.method_names = set[str]()  # of the author's own classes
        self.instances = defaultdict[type, list[Any]](list)
        self._behaviour = hashlib.sha256()
        self._places = hashlib.sha256()
        self._seen = dict[int, tuple[int, Any]]()  # holds the values, so that ids stay their own
        self._holders = list[tuple[Any, set[str]]]()  # each with the names that are done
        for root in roots:
            self._visit(root)
        while self._visit_attributes():
            pass
        self.digest = self._behaviour.hexdigest()[:24]
        self.places = self._places.hexdigest()[:24]  # of the files and lines of the code

    def _visit_attributes(self) -> bool:
        is_new = False
        for number, (holder, done) in enumerate(self._holders):  # grows while it is walked
            for name in sorted(self.names - done):
                done.add(name)
                for value in _own_attribute(holder, name):
                    self._note(number, name)
                    self._visit(value)
                    is_new = True
        return is_new

    def _note(self, *facts: object) -> None:
        self._behaviour.update(repr(facts).encode(errors="replace"))

    def _visit(self, value: Any) -> None:
        kind = type(value)
        if isinstance(value, str):
            word_number(value)
        if value is None or kind in (bool, int, float, str, bytes, range, slice):
            self._note(value)
        elif isinstance(value, np.generic | np.dtype):
            self._note(value, kind.__name__)
        elif kind is tuple:
            self._visit_all(value)
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._note(kind.__qualname__)
            self._visit_parts(value)

    def _visit_all(self, values: Iterable[Any]) -> None:
        self._note("(")
        for value in values:
            self._visit(value)
        self._note(")")

    def _visit_parts(self, value: Any) -> None:
        if isinstance(value, np.ndarray):
            self._note(value.dtype, value.shape)
            self._visit(value.tolist() if value.dtype.hasobject else value.tobytes())
        elif isinstance(value, CodeType):
            self.names.update(value.co_names)
            self._note(value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable)
            self._places.update(repr([value.co_filename, *value.co_lines()]).encode())
            self._visit_all(value.co_consts)
        elif isinstance(value, ModuleType | type | FunctionType):
            self._visit_definition(value)
        elif isinstance(value, MethodType):
            self._visit_all([value.__func__, value.__self__])
        elif callable(value) or isinstance(
            value, property | classmethod | functools.cached_property
        ):
            self._note(getattr(value, "__module__", None), getattr(value, "__name__", None))
            self._visit_all(getattr(value, name, None) for name in _WRAPPED)
            self._visit_instance(value)
        else:
            self._visit_instance(value)

    def _visit_definition(self, value: ModuleType | type | FunctionType) -> None:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if is_library(module):
            self._note(module, value.__name__)
        elif isinstance(value, FunctionType):
            self._visit_all([value.__code__, value.__defaults__, value.__kwdefaults__])
            self._visit_all(cell.cell_contents for cell in value.__closure__ or ())
            for name in sorted(set(_names_in(value.__code__)) & value.__globals__.keys()):
                self._note(name)
                self._visit(value.__globals__[name])
        else:
            self._holders.append((value, set()))
            if isinstance(value, type):
                self._visit_class(value)

    def _visit_class(self, kind: type) -> None:
        self._note(kind.__name__)
        self._visit_all(kind.__bases__)
        self.names.update(f"__{name}__" for name in OPERATORS if own_operator(kind, name))
        self.method_names.update(name for name in vars(kind) if name[0] != "_")
        if isinstance(kind, EnumType):
            members: list[Enum] = list(kind)
            self._visit_all((member, member.name, member.value) for member in members)
        elif is_record_class(kind):
            self.names.update(field_names(kind), ["__post_init__"])
            self._note(getattr(kind, "__dataclass_params__", None))
            self._visit_all([field_names(kind), getattr(kind, "_field_defaults", None)])
            for field in getattr(kind, "__dataclass_fields__", {}).values():
                self._visit_all([field.default, field.default_factory, field.init, field.compare])

    def _visit_instance(self, value: Any) -> None:
        self._visit(type(value))
        if isinstance(value, Mapping):
            self._visit_all(value.items())
        elif isinstance(value, list | tuple | Set):
            self._visit_all(in_a_fixed_order(value))
        else:
            self.instances[type(value)].append(value)
            self._holders.append((value, set()))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _own_attribute(holder: Any, name: str) -> Iterator[Any]:
    """Yield its value, if it has one. No property is run, since that may make ever new objects."""
    if name in getattr(holder, "__dict__", ()):
        yield vars(holder)[name]
    elif isinstance(getattr(type(holder), name, None), MemberDescriptorType):
        yield getattr(holder, name, None)
