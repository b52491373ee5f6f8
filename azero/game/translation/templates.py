"""Writes pieces of syntax as Python text, with other syntax put in place of names in capitals."""

import ast
from copy import deepcopy
from typing import Any


class _Filler(ast.NodeTransformer):
    def __init__(self, parts: dict[str, Any]) -> None:
        self._parts = parts

    def visit_Name(self, node: ast.Name) -> Any:
        return deepcopy(self._parts.get(node.id, node))

    def visit_Expr(self, node: ast.Expr) -> Any:
        """A name that stands alone may be replaced by a list of statements."""
        if isinstance(node.value, ast.Name) and isinstance(self._parts.get(node.value.id), list):
            return self._parts[node.value.id]
        return self.generic_visit(node)


def statements(text: str, place: Any, **parts: Any) -> list[Any]:
    """They get the line of `place`."""
    module = ast.parse(text)
    for node in ast.walk(module):
        ast.copy_location(node, place)
    return list(_Filler(parts).visit(module).body)


def expression(text: str, place: Any, **parts: Any) -> Any:
    return statements(f"_ = {text}", place, **parts)[0].value
