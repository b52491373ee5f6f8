"""Rewrites calls of the functions and classes that numba lacks."""

import ast
import copy
import dataclasses
import inspect
import itertools
from enum import EnumType
from functools import partial
from typing import Any, cast

import numpy as np

from azero.game.state.schema import field_names, is_record_class
from azero.game.translation import library, nesting, primitives, records
from azero.game.translation.classes import Classes
from azero.game.translation.folding import Known
from azero.game.translation.obstacles import ObstacleError
from azero.game.translation.rewriting import Rewriter
from azero.game.translation.templates import expression

_STAND_INS: dict[Any, Any] = {
    reversed: library.reversed_list,
    frozenset: set,
    copy.copy: records.shallow_copy,
    copy.deepcopy: records.deep_copy,
    itertools.pairwise: library.pairwise,
    np.array: library.array,
    np.asarray: nesting.as_array,
    np.reshape: nesting.reshaped,
    np.rot90: library.rot90,
    np.pad: library.pad,
    np.tile: library.tile,
    np.clip: library.clip,
    np.sort: library.sorted_array,
}
_ALONG_AN_AXIS = {
    "any": library.any_of,
    "all": library.all_of,
    "max": library.max_of,
    "min": library.min_of,
}
_WITH_AN_AXIS: dict[Any, Any] = {np.roll: library.roll, np.repeat: library.repeat}
_JOINING = np.stack, np.concatenate, np.hstack, np.vstack, np.dstack, np.column_stack
_JOINING_LISTS: dict[Any, Any] = {
    np.stack: library.stack,
    np.dstack: library.dstack,
    np.concatenate: library.concatenate,
}
_SHAPED = np.zeros, np.ones, np.empty, np.full
_DTYPES = {bool: np.bool_, int: np.int64, float: np.float64}
_RESIZING = "append", "extend", "insert", "pop", "remove", "clear"


class CallRewriter(Rewriter):
    def __init__(
        self, function: Any, known: Known, classes: Classes, fixed_lists: set[str]
    ) -> None:
        """`fixed_lists` names the fields of the state that hold lists."""
        super().__init__(function, known)
        self._classes = classes
        self._fixed_lists = fixed_lists

    def visit_Call(self, node: ast.Call) -> Any:
        function = self.known.value(node.func)
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        if function in (any, all, sum, next, min, max, sorted) and node.args:
            if rewritten := self._over_items(function, node, named):
                return rewritten
        elif function in (map, filter, itertools.product):
            return self.visit(self._as_comprehension(function, node, named))
        elif function in (itertools.combinations, itertools.permutations) and len(node.args) == 2:
            return self.visit(self._selections(function, node))
        elif getattr(node.func, "attr", None) == "sort" and "key" in named:
            return self.visit(self._sort_by_key(node))
        self._spread_starred(function, node)
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute):
            return self._method_call(node, node.func)
        if str(getattr(function, "__module__", "")).startswith("numpy"):
            self._prepare_for_numpy(function, node)
        return self._function_call(function, node) if callable(function) else node

    def _sort_by_key(self, node: Any) -> Any:
        items = node.func.value
        ordered = self.call(sorted, node, copy.deepcopy(items))
        ordered.keywords = node.keywords
        return self.call(library.overwrite, node, items, ordered)

    def _spread_starred(self, function: Any, node: ast.Call) -> None:
        """numba spreads only a tuple of a fixed length. The parameters tell how long any is."""
        places = [place for place, own in enumerate(node.args) if isinstance(own, ast.Starred)]
        is_record = isinstance(function, type) and is_record_class(function)
        if len(places) != 1 or not (
            is_record or inspect.isfunction(function) or inspect.ismethod(function)
        ):
            return
        parameters = inspect.signature(function).parameters.values()
        if all(
            own.default is own.empty and own.kind is own.POSITIONAL_OR_KEYWORD for own in parameters
        ):
            count = len(parameters) - len(node.keywords) - len(node.args) + 1
            store, load = self.fresh(node)
            first = ast.copy_location(
                ast.NamedExpr(store, cast(Any, node.args[places[0]]).value), node
            )
            items = [expression(f"ALL[{i}]", node, ALL=load if i else first) for i in range(count)]
            node.args[places[0] : places[0] + 1] = items

    def _loops(self, node: ast.expr) -> Any:
        """Return an argument as a comprehension over its items."""
        if not isinstance(node, ast.GeneratorExp | ast.ListComp):
            store, load = self.fresh(node)
            node = expression(
                "[ITEM for TARGET in ITEMS]", node, ITEM=load, TARGET=store, ITEMS=node
            )
        return self.generic_visit(node)

    def _over_items(self, function: Any, node: ast.Call, named: dict[Any, ast.expr]) -> Any:
        items, *others = node.args
        if function in (min, max) and (others or not named):
            return None
        if function is next and not isinstance(items, ast.GeneratorExp):
            reason = "It calls `next` on something other than a generator expression"
            raise ObstacleError(reason, line=node.lineno)
        key = named.pop("key", None)
        rest = [self.visit(argument) for argument in (*others, *named.values())]
        loops = self._loops(items)
        parts = {"ITEM": loops.elt, "REST": rest[0] if rest else ast.Constant(0)}
        if function is any:
            return self.loop(loops, "pass", "if ITEM: return True", "return False", **parts)
        if function is all:
            return self.loop(
                loops, "pass", "if ITEM: pass\nelse: return False", "return True", **parts
            )
        if function is sum:
            return self.loop(loops, "total = REST", "total = total + ITEM", "return total", **parts)
        if function is next:
            last = "return REST" if rest else "assert False"
            return self.loop(loops, "pass", "return ITEM", last, **parts)
        store, load = self.fresh(node)
        parts["KEY"] = (
            self.visit(expression("KEY(ITEM)", node, KEY=key, ITEM=load)) if key else load
        )
        step = "STORE = ITEM\ntotal.append((KEY, LOAD))"
        pairs = self.loop(
            loops, "total = []", step, "return total", STORE=store, LOAD=load, **parts
        )
        if function is sorted:
            return self.call(library.sorted_by, node, pairs, *rest)
        choose = library.extreme_or if rest else library.extreme_by
        return self.call(choose, node, pairs, ast.Constant(function is max), *rest)

    def _as_comprehension(self, function: Any, node: ast.Call, named: dict[Any, ast.expr]) -> Any:
        if function is itertools.product:
            repeats = self.known.value(named["repeat"]) if named else 1
            sequences = node.args * repeats if repeats else []
        else:
            sequences = node.args[1:]
        if not sequences or (function is not itertools.product and len(sequences) > 1):
            raise ObstacleError(f"It calls `{function.__name__}` in this way", line=node.lineno)
        variables = [self.fresh(node) for _ in sequences]
        clauses = [
            ast.comprehension(store, copy.deepcopy(items), [], 0)
            for (store, _), items in zip(variables, sequences, strict=True)
        ]
        item: ast.expr = ast.Tuple([load for _, load in variables], ast.Load())
        if function is not itertools.product:
            item = variables[0][1]
            is_none = isinstance(node.args[0], ast.Constant)
            applied = item if is_none else expression("F(X)", node, F=node.args[0], X=item)
            item, clauses[0].ifs = (applied, []) if function is map else (item, [applied])
        return ast.fix_missing_locations(ast.copy_location(ast.ListComp(item, clauses), node))

    def _selections(self, function: Any, node: ast.Call) -> Any:
        if not isinstance(size := self.known.value(node.args[1]), int):
            raise ObstacleError(f"The size of its {function.__name__} varies", line=node.lineno)
        items = self.fresh(node)[1].id
        places = [self.fresh(node)[1].id for _ in range(size)]
        relation = "<" if function is itertools.combinations else "!="
        chosen = "".join(f"{items}[{place}], " for place in places)
        loops = "".join(f" for {place} in range(len({items}))" for place in places)
        tests = "".join(f" if {a} {relation} {b}" for a, b in itertools.combinations(places, 2))
        text = f"[({chosen}) for {items} in [ITEMS]{loops}{tests}]"
        return expression(text, node, ITEMS=self.call(primitives.as_table, node, node.args[0]))

    def _method_call(self, node: ast.Call, method: ast.Attribute) -> Any:
        holder = method.value
        while isinstance(holder, ast.Subscript):
            holder = holder.value
        if method.attr in _RESIZING and getattr(holder, "attr", None) in self._fixed_lists:
            advice = "Keep it in a numpy array of a fixed size, with a count of the items in use"
            raise ObstacleError(
                "It changes the length of a list in the state", advice, line=node.lineno
            )
        if method.attr in self._classes.method_names:
            return node
        if method.attr == "_replace":
            return self._replace(method.value, node)
        if method.attr == "sort" and all(keyword.arg == "reverse" for keyword in node.keywords):
            return self._as_function(library.sort, node, method)
        if method.attr == "repeat" and len(node.args) + len(node.keywords) == 2:
            return self._as_function(library.repeat, node, method)
        if method.attr == "astype":
            self._name_dtypes(node)
        if method.attr == "reshape" and node.args:
            shape = node.args[0] if len(node.args) == 1 else ast.Tuple(node.args, ast.Load())
            return self.call(nesting.reshaped, node, method.value, shape)
        axis = [keyword.value for keyword in node.keywords if keyword.arg == "axis"]
        if method.attr in _ALONG_AN_AXIS and len(node.args + axis) == 1 >= len(node.keywords):
            reduce = self.known.node(_ALONG_AN_AXIS[method.attr], node)
            return self.call(library.along_axis, node, reduce, method.value, *node.args, *axis)
        return node

    def _as_function(self, function: Any, node: ast.Call, method: ast.Attribute) -> Any:
        call = self.call(function, node, method.value, *node.args)
        call.keywords = node.keywords
        return call

    def _name_dtypes(self, node: ast.Call) -> None:
        def named(argument: ast.expr) -> ast.expr:
            value = self.known.value(argument)
            if isinstance(value, str | np.dtype) or (isinstance(value, type) and value in _DTYPES):
                return self.known.node(np.dtype(value).type, argument)
            return argument

        node.args = list(map(named, node.args))
        for keyword in node.keywords:
            keyword.value = named(keyword.value) if keyword.arg == "dtype" else keyword.value

    def _prepare_for_numpy(self, function: Any, node: ast.Call) -> None:
        """numba takes tuples and arrays where numpy takes any sequence."""
        self._name_dtypes(node)
        first = node.args[0] if node.args else None
        if function in _JOINING and isinstance(first, ast.List | ast.Tuple):
            arrays: list[ast.expr] = [self.call(nesting.as_array, node, own) for own in first.elts]
            node.args[0] = ast.Tuple(arrays, ast.Load())
        elif function in _SHAPED and isinstance(first, ast.List):
            node.args[0] = ast.Tuple(first.elts, ast.Load())

    def _function_call(self, function: Any, node: ast.Call) -> Any:
        name = getattr(function, "__name__", "")
        has_axis = len(node.args) + len(node.keywords) == (3 if function in _WITH_AN_AXIS else 2)
        if function is tuple and node.args:
            return self.call(primitives.as_tuple, node, *node.args)
        if function is float and node.args:
            if self._is_constant(node.args[0]):  # such as "inf"
                return self.known.node(float(self._constant(node.args[0])), node)
            return expression("NUMBER * 1.0", node, NUMBER=node.args[0])  # it may be a flag
        if function is isinstance and self._is_constant(node.args[1]):
            test = primitives.instance_test(self._constant(node.args[1]))
            return self.call(test, node, node.args[0])
        if function is dataclasses.replace:
            return self._replace(node.args[0], node)
        if function is zip:
            node.keywords = []  # Python has checked `strict` in the sampled games
            if len(node.args) == 1 and isinstance(rows := node.args[0], ast.Starred):
                return self.call(primitives.unzipped, node, rows.value)
        if isinstance(function, EnumType):
            if issubclass(function, int | str):
                return node.args[0]
            members = self.known.node({own.value: own for own in cast(Any, function)}, node)
            return self.call(library.look_up, node, members, *node.args)
        if isinstance(function, type) and is_record_class(function):
            return self._construct(function, node)
        if has_axis and name in _ALONG_AN_AXIS and function is getattr(np, name):
            node.args.insert(0, self.known.node(_ALONG_AN_AXIS[name], node))
            function = library.along_axis
        if function in _JOINING_LISTS and not isinstance(node.args[0], ast.Tuple):
            function = _JOINING_LISTS[function]
        function = _WITH_AN_AXIS.get(function, function) if has_axis else function
        node.func = self.known.node(_STAND_INS.get(function, function), node)
        return node

    def _replace(self, record: ast.expr, node: ast.Call) -> Any:
        replace = records.replacer([str(keyword.arg) for keyword in node.keywords])
        changes = ast.Tuple([keyword.value for keyword in node.keywords], ast.Load())
        return self.call(replace, node, record, changes)

    def _construct(self, kind: Any, node: ast.Call) -> Any:
        names = field_names(kind)
        signature = inspect.signature(kind)
        is_plain = tuple(signature.parameters) == names and not hasattr(kind, "__post_init__")
        if not is_plain or ast.Starred in map(type, node.args):
            reason = f"It makes a {kind.__name__} in a way that azero cannot follow"
            advice = (
                "Give it each field, and do without `__post_init__` or an `__init__` of its own"
            )
            raise ObstacleError(reason, advice, line=node.lineno)
        given = dict(zip(names, node.args, strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        for name in set(names) - given.keys():
            field = getattr(kind, "__dataclass_fields__", {}).get(name)
            if field and field.default_factory is not dataclasses.MISSING:
                given[name] = self.call(field.default_factory, node)
            else:
                given[name] = self.known.node(signature.parameters[name].default, node)
        construct = records.constructor(partial(self._classes.record, kind))
        return self.call(construct, node, ast.Tuple([given[name] for name in names], ast.Load()))
