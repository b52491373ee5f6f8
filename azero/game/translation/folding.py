"""Looks up what a function reads of its globals and of a constant `self`, which never change."""

import ast
import builtins
from types import BuiltinMethodType, FunctionType, ModuleType
from typing import Any

from azero.game.translation.failures import ONLY_THE_STATE
from azero.game.translation.obstacles import ObstacleError
from azero.game.translation.scopes import bound_by

UNBOUND = object()  # in place of `self`


class Known:
    """The constants of one function, under the names that its syntax has for them."""

    def __init__(self) -> None:
        self.values = dict[str, Any]()
        self.lines = dict[str, int]()

    def node(self, value: Any, place: Any) -> ast.expr:
        is_small = type(value) is not int or abs(value) < 2**63
        if value is None or (type(value) in (bool, int, float) and is_small):
            return ast.copy_location(ast.Constant(value), place)
        name = f"constant_{len(self.values)}__"
        self.values[name] = value
        self.lines[name] = place.lineno
        return ast.copy_location(ast.Name(name, ast.Load()), place)

    def has(self, node: ast.AST) -> bool:
        is_named = isinstance(node, ast.Name) and node.id in self.values
        return is_named or isinstance(node, ast.Constant)

    def value(self, node: Any) -> Any:
        """Return None for what is no constant."""
        return (
            node.value
            if isinstance(node, ast.Constant)
            else self.values.get(getattr(node, "id", ""))
        )


class Folder(ast.NodeTransformer):
    def __init__(
        self, function: FunctionType, tree: ast.FunctionDef, bound: Any, known: Known
    ) -> None:
        self._known = known
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self._outer = {name: cell.cell_contents for name, cell in cells}
        self._bound = bound
        if bound is not UNBOUND:
            self._outer[tree.args.args.pop(0).arg] = bound
        self._namespaces = self._outer, function.__globals__, vars(builtins)
        self._variables = bound_by(
            node for part in [tree.args, *tree.body] for node in ast.walk(part)
        )

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id in self._variables:
            return node
        for namespace in self._namespaces:
            if node.id in namespace:
                return self._known.node(namespace[node.id], node)
        raise ObstacleError(f"`{node.id}` is not defined", "Define it", line=node.lineno)

    def visit_Constant(self, node: ast.Constant) -> Any:
        return node if node.value is ... else self._known.node(node.value, node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        self.generic_visit(node)
        if not self._known.has(node.value):
            return node
        holder = self._known.value(node.value)
        if not isinstance(node.ctx, ast.Load):
            reason = f"It sets `{node.attr}` outside the state"
            raise ObstacleError(reason, ONLY_THE_STATE, line=node.lineno)
        try:
            value = getattr(holder, node.attr)
        except Exception:
            raise ObstacleError(
                f"`{node.attr}` is not defined", "Define it", line=node.lineno
            ) from None
        is_method = isinstance(value, BuiltinMethodType) and not isinstance(holder, ModuleType)
        return node if is_method else self._known.node(value, node)

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if self._known.value(node.func) is super and not node.args and self._bound is not UNBOUND:
            return self._known.node(super(self._outer["__class__"], self._bound), node)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        self.generic_visit(node)
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return self._known.node(-number, node)
            case ast.UnaryOp(ast.Not(), ast.Constant(value)):
                return self._known.node(not value, node)
        return node

    def visit_If(self, node: ast.If | ast.IfExp) -> Any:
        """The branch that an option rules out need not compile."""
        node.test = self.visit(node.test)
        if isinstance(node.test, ast.Constant):
            taken = node.body if node.test.value else node.orelse
            if isinstance(taken, ast.expr):
                return self.visit(taken)
            node.body = taken or [ast.copy_location(ast.Pass(), node)]
            node.orelse = []
            node.test.value = True
        test = node.test
        node.test = ast.copy_location(ast.Constant(True), node)
        self.generic_visit(node)
        node.test = test
        return node

    visit_IfExp = visit_If

    def visit_Raise(self, node: ast.Raise) -> Any:
        """Python will raise it again, with its own words."""
        return ast.copy_location(ast.Assert(ast.Constant(False)), node)

    def visit_Assert(self, node: ast.Assert) -> Any:
        node.msg = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.generic_visit(ast.copy_location(plain, node))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        node.decorator_list = []
        if ast.get_docstring(node) is not None:
            node.body[0] = ast.copy_location(ast.Pass(), node)
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> Any:
        node.annotation = None
        return node
