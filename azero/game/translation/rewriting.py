"""Rewrites the syntax that numba lacks as plainer Python with the same meaning."""

import ast
from copy import deepcopy
from itertools import count
from typing import Any

import numpy as np

from azero.game.translation import library
from azero.game.translation.failures import NO_TEXT, ONLY_THE_STATE
from azero.game.translation.folding import Known
from azero.game.translation.obstacles import ObstacleError
from azero.game.translation.primitives import as_tuple, instance_test
from azero.game.translation.scopes import own_nodes
from azero.game.translation.templates import expression, statements

_INNER_VARIABLE = "Keep the variable in a list of one item, or return its new value"
_REFUSED: dict[type, tuple[str, str]] = {
    ast.Try: ("It has `try`", "Test for the case with `if`"),
    ast.With: ("It has `with`", "Leave it out"),
    ast.Global: ("It has `global`", ONLY_THE_STATE),
    ast.Nonlocal: ("It has `nonlocal`", _INNER_VARIABLE),
    ast.Import: ("It imports inside a function", "Import at the top of the file"),
    ast.ImportFrom: ("It imports inside a function", "Import at the top of the file"),
    ast.ClassDef: ("It defines a class inside a function", "Define it at the top of the file"),
    ast.JoinedStr: ("It builds a string", NO_TEXT),
}


class Rewriter(ast.NodeTransformer):
    """Comprehensions become functions, which are gathered in `functions`."""

    def __init__(self, function: Any, known: Known) -> None:
        self._function = function
        self._entered = list[str]()  # the names of the functions around the node
        self.known = known
        self.functions = list[ast.FunctionDef]()
        self._numbers = count()

    def fresh(self, place: Any) -> tuple[ast.Name, ast.Name]:
        """Return a new variable, to store and to load."""
        name = f"value_{next(self._numbers)}__"
        store, load = (ast.Name(name, use) for use in (ast.Store(), ast.Load()))
        return ast.copy_location(store, place), ast.copy_location(load, place)

    def call(self, function: Any, place: Any, *arguments: Any) -> ast.Call:
        call = ast.Call(self.known.node(function, place), list(arguments), [])
        return ast.copy_location(call, place)

    def loop(self, loops: Any, first: str, step: str, last: str, **parts: Any) -> ast.Call:
        """Return a call of a new function, which takes a step for each item of a comprehension.

        In the three texts, `total` is a variable of that function.
        """
        name = f"loop_{next(self._numbers)}__"
        first, step, last = (text.replace("total", f"total_{name}") for text in (first, step, last))
        body = statements(step, loops, **parts)
        for clause in reversed(loops.generators):
            for test in reversed(clause.ifs):
                body = statements("if TEST: BODY", test, TEST=test, BODY=body)
            head = {"TARGET": clause.target, "ITEMS": clause.iter}
            body = statements("for TARGET in ITEMS: BODY", clause.iter, BODY=body, **head)
        text = f"def {name}():\n {first}\n BODY\n {last}"
        self.functions += statements(text, loops, BODY=body, **parts)
        call: ast.Call = expression(f"{name}()", loops)
        return call

    def listed(self, loops: Any) -> ast.Call:
        return self.loop(loops, "total = []", "total.append(ITEM)", "return total", ITEM=loops.elt)

    def visit(self, node: Any) -> Any:
        if type(node) in _REFUSED:
            raise ObstacleError(*_REFUSED[type(node)], line=node.lineno)
        return super().visit(node)

    def visit_ListComp(self, node: Any) -> Any:
        """numba can follow a recursion only while the call stays in the function."""
        self.generic_visit(node)
        if any(map(self._is_recursion, ast.walk(node))):
            return ast.copy_location(ast.ListComp(node.elt, node.generators), node)
        return self.listed(node)

    visit_GeneratorExp = visit_ListComp

    def _is_recursion(self, node: ast.AST) -> bool:
        value = self.known.value(node)
        is_outermost = getattr(value, "__func__", value) is self._function
        return is_outermost or getattr(node, "id", None) in self._entered

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Any:
        """numba loses the value of `:=`, unless it comes out of a branch."""
        self.generic_visit(node)
        always = self.known.node(np.True_, node)
        node.value = expression("VALUE if ALWAYS else 0", node, VALUE=node.value, ALWAYS=always)
        return node

    def visit_SetComp(self, node: ast.SetComp) -> Any:
        return self.call(set, node, self.visit_ListComp(node))

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        self.generic_visit(node)
        parts = {"KEY": node.key, "VALUE": node.value}
        return self.loop(node, "total = {}", "total[KEY] = VALUE", "return total", **parts)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        """A generator becomes a function that returns a list."""
        if any(isinstance(own, ast.Yield | ast.YieldFrom) for own in own_nodes(node)):
            store, load = self.fresh(node)
            _Yields(load).generic_visit(node)
            node.body = statements("ALL = []\nBODY", node, ALL=store, BODY=node.body)
            node.body += statements("return ALL", node, ALL=load)
        self._entered.append(node.name)
        self.generic_visit(node)
        self._entered.pop()
        return node

    def visit_For(self, node: ast.For | ast.comprehension) -> Any:
        node.iter = self._as_constant(self.visit(node.iter))
        items = node.iter
        node.iter = ast.Constant(None)
        self.generic_visit(node)
        node.iter = items
        return node

    visit_comprehension = visit_For

    def _as_constant(self, node: ast.expr) -> ast.expr:
        """A list that is only read need not be built each time."""
        if isinstance(node, ast.List | ast.Set) and self._is_constant(node):
            return self.known.node(list(self._constant(node)), node)
        return node

    def _is_constant(self, node: Any) -> bool:
        if isinstance(node, ast.List | ast.Set | ast.Tuple):
            return all(
                self.known.has(own) or (isinstance(own, ast.Tuple) and self._is_constant(own))
                for own in node.elts
            )
        return self.known.has(node)

    def _constant(self, node: Any) -> Any:
        return (
            self.known.value(node)
            if self.known.has(node)
            else tuple(map(self._constant, node.elts))
        )

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        operands = [node.left, *node.comparators]
        for place, test in enumerate(node.ops):
            if isinstance(test, ast.In | ast.NotIn):
                node.comparators[place] = self._as_constant(node.comparators[place])
            both = operands[place : place + 2]
            with_none = any(isinstance(own, ast.Constant) and own.value is None for own in both)
            if isinstance(test, ast.Is | ast.IsNot) and not with_none:  # so it compares members
                node.ops[place] = ast.Eq() if isinstance(test, ast.Is) else ast.NotEq()
        return node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        """numba does not check an index into `flat`."""
        self.generic_visit(node)
        if isinstance(node.value, ast.Attribute) and node.value.attr == "flat":
            node.slice = self.call(library.flat_index, node, deepcopy(node.value.value), node.slice)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not):
            return expression("False if VALUE else True", node, VALUE=node.operand)
        return node

    def visit_Tuple(self, node: ast.Tuple | ast.List) -> Any:
        """`(*path, cell)` becomes `tuple(path) + (cell,)`."""
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store) or ast.Starred not in map(type, node.elts):
            return node
        convert = as_tuple if isinstance(node, ast.Tuple) else list
        total = None
        for item in node.elts:
            single = ast.copy_location(type(node)([item], ast.Load()), node)
            part = self.call(convert, node, item.value) if isinstance(item, ast.Starred) else single
            total = expression("FIRST + REST", node, FIRST=total, REST=part) if total else part
        return total

    visit_List = visit_Tuple

    def visit_Assign(self, node: ast.Assign) -> Any:
        """`first, *rest = move` reads each part by its place."""
        self.generic_visit(node)
        targets = getattr(node.targets[0], "elts", [])
        if len(node.targets) > 1 or ast.Starred not in map(type, targets):
            return node
        store, load = self.fresh(node)
        star = list(map(type, targets)).index(ast.Starred)
        steps = statements("ALL = VALUE", node, ALL=store, VALUE=self.call(list, node, node.value))
        steps += statements(f"assert len(ALL) >= {len(targets) - 1}", node, ALL=load)
        for place, target in enumerate(targets):
            rest = f"{star}:{star + 1 - len(targets) or ''}"
            index = rest if place == star else place if place < star else place - len(targets)
            own = target.value if place == star else target
            steps += statements(f"TARGET = ALL[{index}]", node, TARGET=own, ALL=load)
        return steps

    def visit_Match(self, node: ast.Match) -> Any:
        store, load = self.fresh(node)
        otherwise = list[Any]()
        for case in reversed(node.cases):
            tests = [*self._tests(case.pattern, load), *filter(None, [case.guard])]
            test = ast.BoolOp(ast.And(), [ast.Constant(True), *tests, ast.Constant(True)])
            otherwise = [ast.copy_location(ast.If(test, case.body, otherwise), case.pattern)]
        steps = statements(
            "SUBJECT = VALUE\nCASES", node, SUBJECT=store, VALUE=node.subject, CASES=otherwise
        )
        return list(map(self.visit, steps))

    def _tests(self, pattern: Any, subject: ast.expr) -> list[Any]:
        def test(text: str, **parts: Any) -> Any:
            return expression(text, pattern, SUBJECT=subject, **parts)

        match pattern:
            case ast.MatchValue(value):
                return [test("SUBJECT == VALUE", VALUE=value)]
            case ast.MatchSingleton(value):
                return [test(f"SUBJECT is {value}")]
            case ast.MatchAs(None, name):
                return [test(f"(({name} := SUBJECT), True)[1]")] if name else []
            case ast.MatchOr(options):
                each = ([ast.Constant(True), *self._tests(own, subject)] for own in options)
                return [ast.BoolOp(ast.Or(), [ast.BoolOp(ast.And(), own) for own in each])]
            case ast.MatchSequence(parts) if ast.MatchStar not in map(type, parts):
                tests = [self.call(instance_test((tuple, list)), pattern, subject)]
                tests.append(test(f"len(SUBJECT) == {len(parts)}"))
                for place, part in enumerate(parts):
                    tests += self._tests(part, test(f"SUBJECT[{place}]"))
                return tests
        raise ObstacleError(
            "It has such a pattern", "Test for the case with `if`", line=pattern.lineno
        )


class _Yields(ast.NodeTransformer):
    def __init__(self, results: ast.Name) -> None:
        self._results = results

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        return node

    def visit_While(self, node: ast.While) -> Any:
        ends = any(isinstance(own, ast.Break | ast.Return) for own in ast.walk(node))
        if isinstance(node.test, ast.Constant) and not ends:
            raise ObstacleError("It yields for ever", "Let the loop end", line=node.lineno)
        return self.generic_visit(node)

    def visit_Yield(self, node: ast.Yield) -> Any:
        return expression("ALL.append(ITEM)", node, ALL=self._results, ITEM=node.value)

    def visit_YieldFrom(self, node: ast.YieldFrom) -> Any:
        return expression("ALL.extend(ITEMS)", node, ALL=self._results, ITEMS=node.value)

    def visit_Return(self, node: ast.Return) -> Any:
        return statements("return ALL", node, ALL=self._results)
