"""Gives each variable of a function a name of its own, and moves inner functions out of it."""

import ast
from collections.abc import Iterator
from itertools import count
from typing import Any

from azero.game.translation.obstacles import ObstacleError
from azero.game.translation.sources import as_definition

COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_SCOPES = ast.FunctionDef, ast.Lambda, *COMPREHENSIONS


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes of a scope, without those inside inner ones."""
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, _SCOPES):
            yield from own_nodes(node)


def bound_by(nodes: Iterator[ast.AST]) -> set[str]:
    names = set[str]()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.FunctionDef | ast.MatchAs) and node.name:
            names.add(node.name)
    return names


class Renamer(ast.NodeTransformer):
    """Adds a number to the variables of inner scopes, so that none hides another name."""

    def __init__(self) -> None:
        self._names = dict[str, str]()
        self._numbers = count()

    def _in_its_scope(self, node: Any) -> Any:
        outer = self._names
        number = next(self._numbers)
        self._names = outer | {name: f"{name}__{number}" for name in bound_by(own_nodes(node))}
        self.generic_visit(node)
        self._names = outer
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.name = self._names.get(node.name, node.name)
        return self._in_its_scope(node)

    visit_Lambda = _in_its_scope

    def _visit_comprehension(self, node: Any) -> Any:
        """Its first sequence belongs to the outer scope."""
        first = self.visit(node.generators[0].iter)
        node.generators[0].iter = ast.Constant(None)
        self._in_its_scope(node).generators[0].iter = first
        return node

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension

    def visit_Name(self, node: ast.Name) -> Any:
        node.id = self._names.get(node.id, node.id)
        return node

    def visit_arg(self, node: ast.arg) -> Any:
        node.arg = self._names.get(node.arg, node.arg)
        return node


def lifted(outer: ast.FunctionDef, inner: list[ast.FunctionDef]) -> list[ast.FunctionDef]:
    """Return the function and all those inside it side by side, since numba closes over little.

    What an inner one reads of the variables around it becomes its first arguments.
    """
    functions = [outer, *inner]
    for function in functions:  # grows while it is walked
        remover = _Remover()
        remover.generic_visit(function)
        functions += remover.removed
    names = {function.name for function in functions[1:]}
    variables = set[str]().union(*(bound_by(ast.walk(function)) for function in functions))
    variables -= {function.name for function in functions}
    used = {f.name: {n.id for n in ast.walk(f) if isinstance(n, ast.Name)} for f in functions}
    captured = {function.name: set[str]() for function in functions}
    for _ in functions:  # often enough for any chain of calls
        for function in functions[1:]:
            through_calls = (captured[name] for name in used[function.name] & names)
            needed = (used[function.name] & variables).union(*through_calls)
            captured[function.name] = needed - bound_by(ast.walk(function))
    for function in functions:
        _pass_on(function, {name: sorted(captured[name]) for name in names})
    return functions


def _pass_on(function: ast.FunctionDef, captured: dict[str, list[str]]) -> None:
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    called = {id(call.func) for call in calls}
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and captured.get(node.id) and id(node) not in called:
            reason = "It hands on an inner function that reads the variables around it"
            raise ObstacleError(reason, "Call the function directly", line=node.lineno)
    for call in calls:
        if isinstance(call.func, ast.Name):
            call.args[:0] = [ast.Name(name, ast.Load()) for name in captured.get(call.func.id, ())]
    function.args.args[:0] = map(ast.arg, captured.get(function.name, ()))


class _Remover(ast.NodeTransformer):
    def __init__(self) -> None:
        self.removed = list[ast.FunctionDef]()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        self.removed.append(node)
        return ast.copy_location(ast.Pass(), node)

    def visit_Assign(self, node: ast.Assign) -> Any:
        match node:
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                return self.visit_FunctionDef(as_definition(function, name))
        return self.generic_visit(node)

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        name = f"lambda_{node.lineno}_{node.col_offset}"
        self.removed.append(as_definition(node, name))
        return ast.copy_location(ast.Name(name, ast.Load()), node)
