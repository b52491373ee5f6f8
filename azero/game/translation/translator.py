"""Turns a game's functions, and all that they use, into ones that numba compiles."""

import ast
import inspect
from enum import EnumType
from types import FunctionType, MethodType
from typing import Any

import numba
import numpy as np
from numba.core.extending import _Intrinsic
from numba.core.registry import cpu_target

from azero.game.state import schema
from azero.game.translation.call_rewriting import CallRewriter
from azero.game.translation.classes import Classes
from azero.game.translation.constants import as_constant
from azero.game.translation.failures import is_users
from azero.game.translation.folding import UNBOUND, Folder, Known
from azero.game.translation.inference import OPTIONS
from azero.game.translation.obstacles import AS_A_LOOP, ObstacleError
from azero.game.translation.reach import Reach, is_library
from azero.game.translation.scopes import Renamer, lifted
from azero.game.translation.sources import syntax_of

_ADVICE = {
    "print": "Leave it out once the rules are right",
    "Counter": "Count in a numpy array, with a place for each thing",
    "defaultdict": "Use a numpy array, with a place for each thing",
    "deque": "Use a list, and read it by a growing index",
    "str": "Use a number or a tuple in place of the string",
}


class Translator:
    def __init__(self, reach: Reach, state: schema.Record) -> None:
        self._digest = reach.digest
        self._fixed_lists = {
            name for name, node in schema.walk(state) if getattr(node, "kind", None) is list
        }
        self._compiled = dict[tuple[FunctionType, int], Any]()
        self.classes = Classes(reach, lambda function: self.function(function).py_func)

    def value(self, value: Any) -> Any:
        """Return what compiled code is to find in place of a constant or a function."""
        own = inspect.unwrap(value.__func__) if isinstance(value, MethodType) else None
        if inspect.isfunction(own) and (
            own.__module__[:6] == "azero." or not is_library(own.__module__)
        ):
            return self.function(own, value.__self__)
        if isinstance(value, EnumType):
            value = list(value)
        elif isinstance(value, _Intrinsic):
            return value
        elif callable(value):
            return self._callable(inspect.unwrap(getattr(value, "py_func", value)), value)
        return as_constant(value, self.classes)

    def _callable(self, function: Any, given: Any) -> Any:
        module = getattr(function, "__module__", None) or type(function).__module__
        name = getattr(function, "__name__", type(function).__name__)
        is_ours = module in ("azero.game.translation.library", "azero.game.translation.entries")
        if isinstance(function, FunctionType) and (is_ours or not is_library(module)):
            return self.function(function)
        if "random" in module or isinstance(
            getattr(function, "__self__", None), np.random.RandomState
        ):
            raise ObstacleError("It draws a random number", "Leave anything random to azero.CHANCE")
        if name in _ADVICE or not _is_known_to_numba(given):
            raise ObstacleError(
                f"Compiled code lacks `{name}`", _ADVICE.get(name, _advice_for(given))
            )
        return given

    def function(self, function: FunctionType, bound: Any = UNBOUND) -> Any:
        """`bound` is its first argument, if that is a constant."""
        key = function, id(bound)
        if key not in self._compiled:
            file = function.__code__.co_filename
            try:
                self._translate(function, bound)
            except ObstacleError as obstacle:
                self._compiled.pop(key, None)
                if is_users(file):
                    raise obstacle.at(file, function.__code__.co_firstlineno) from None
                raise
        return self._compiled[key]

    def _translate(self, function: FunctionType, bound: Any) -> None:
        known = Known()
        trees = self._rewritten(function, bound, known)
        module = ast.fix_missing_locations(ast.Module(list(trees), []))
        for node in ast.walk(module):  # only the first lines count, and they must not pass the last
            if hasattr(node, "lineno"):
                node.end_lineno = node.lineno  # type: ignore[attr-defined]
                node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]
        used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
        constants = {name: value for name, value in known.values.items() if name in used}
        namespace: dict[str, Any] = {"__name__": __name__}

        def bind(are_callable: bool) -> None:
            for name, value in constants.items():
                try:
                    if callable(value) == are_callable:
                        namespace[name] = self.value(value)
                except ObstacleError as obstacle:
                    raise obstacle.at("", known.lines[name]) from None

        bind(are_callable=False)
        exec(compile(module, function.__code__.co_filename, "exec", dont_inherit=True), namespace)
        for tree in trees:
            own = namespace[tree.name]
            own.__qualname__ = f"{trees[0].name}_{tree.name}_{self._digest}"
            namespace[tree.name] = numba.njit(**OPTIONS)(own)
        self._compiled[function, id(bound)] = namespace[trees[0].name]
        bind(are_callable=True)  # now that they may call this one in turn

    def _rewritten(self, function: FunctionType, bound: Any, known: Known) -> list[ast.FunctionDef]:
        tree = syntax_of(function)
        parameters = tree.args
        parameters.args[:0] = parameters.posonlyargs
        parameters.posonlyargs = []
        parameters.defaults = []
        named = (
            []
            if not function.__kwdefaults__
            else [function.__kwdefaults__[own.arg] for own in parameters.kwonlyargs]
        )
        parameters.args += parameters.kwonlyargs
        parameters.kwonlyargs = []
        parameters.kw_defaults = []
        Renamer().generic_visit(tree)
        Folder(function, tree, bound, known).visit(tree)
        defaults = [*(function.__defaults__ or ()), *named]
        parameters.defaults = [known.node(default, tree) for default in defaults]
        rewriter = CallRewriter(function, known, self.classes, self._fixed_lists)
        rewriter.visit(tree)
        tree.name += "__"
        return lifted(tree, rewriter.functions)


def _is_known_to_numba(function: Any) -> bool:
    try:
        kind = cpu_target.typing_context.resolve_value_type(function)
    except (ValueError, numba.TypingError):
        return False
    return isinstance(kind, numba.types.Callable)


def _advice_for(function: Any) -> str:
    is_class = isinstance(function, type) and not is_library(function.__module__)
    return "Make the class a dataclass or a named tuple" if is_class else AS_A_LOOP
