"""Finds the syntax tree of a function, and makes sure that it is that of the running code."""

import ast
import dis
import linecache
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from azero.game.translation.obstacles import ObstacleError

_INCIDENTAL = "PUSH_NULL", "EXTENDED_ARG", "NOP"


def syntax_of(function: FunctionType) -> ast.FunctionDef:
    code = function.__code__
    for text in texts_of(code.co_filename, function.__globals__):
        with suppress(SyntaxError, ValueError):
            tree, codes = _parsed(text)
            if any(_is_same(code, other) for other in codes):
                return deepcopy(_definition(tree, code))
    raise ObstacleError(
        f"The text of `{function.__name__}` cannot be read, or has changed since it was imported",
        "Keep the rules in a file or a notebook, and load them again after an edit",
        code.co_filename,
        code.co_firstlineno,
    )


def texts_of(file: str, namespace: dict[str, Any]) -> Iterator[str]:
    """Yield what may be the text of a module: as it was loaded, and as it is now."""
    with suppress(AttributeError, ImportError, KeyError):
        yield namespace["__loader__"].get_source(namespace["__name__"]) or ""
    linecache.checkcache(file)
    yield "".join(linecache.getlines(file))


@lru_cache(16)
def _parsed(text: str) -> tuple[ast.Module, list[CodeType]]:
    tree = ast.parse(text)
    codes = [compile(tree, "", "exec", dont_inherit=True)]
    for code in codes:  # grows while it is walked
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return tree, codes


def _is_same(first: CodeType, second: CodeType) -> bool:
    return first.co_firstlineno == second.co_firstlineno and _steps(first) == _steps(second)


def _steps(code: CodeType) -> list[Any]:
    """A notebook compiles each statement alone, which changes how methods are called."""
    steps = list[Any]()
    for step in dis.get_instructions(code):
        value = _steps(step.argval) if isinstance(step.argval, CodeType) else step.argval
        if step.opname not in _INCIDENTAL:
            name = step.opname.replace("LOAD_METHOD", "LOAD_ATTR")
            steps.append((name, None if step.opcode in dis.hasjrel else value))
    return steps


def _definition(tree: ast.Module, code: CodeType) -> ast.FunctionDef:
    def first_line(node: Any) -> int:
        return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]))

    nodes = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and first_line(node) == code.co_firstlineno
    ]
    (node,) = nodes  # two lambdas on one line cannot be told apart
    return node if isinstance(node, ast.FunctionDef) else as_definition(node, "function")


def as_definition(function: ast.Lambda, name: str) -> ast.FunctionDef:
    (definition,) = ast.parse(f"def {name}(): pass").body
    assert isinstance(definition, ast.FunctionDef)
    definition.args = function.args
    definition.body = [ast.copy_location(ast.Return(function.body), function.body)]
    return ast.copy_location(definition, function)
