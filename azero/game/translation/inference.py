"""numba's type inference, made to accept more of what Python does."""

import operator
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.core import ir, typeinfer
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.errors import NumbaWarning, WarningsFixer  # type: ignore[attr-defined]
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering, NopythonRewrites, NopythonTypeInference

from azero.game.translation import calls, failures, unions
from azero.game.translation.linking import without_machine_code
from azero.game.translation.lowering import CheckedLowering
from azero.game.translation.obstacles import NarrowListError, ObstacleError
from azero.game.translation.records import require_fit
from azero.game.translation.value_types import Mutable, describe, nothing

_GROWING = types.List, types.Set
_ADDING = operator.iadd, operator.ior


@contextmanager
def compiling_rules(translate: Callable[[Any], Any]) -> Iterator[None]:
    """In this block, any two values that an `Either` or a `Table` can hold have a common type."""
    typing = cpu_target.typing_context

    def unify_pairs(first: Any, second: Any) -> Any:
        unified = type(typing).unify_pairs(typing, first, second)
        module = typing.callstack[0].func_id.func.__module__ if len(typing.callstack) else None
        if unified is not None or str(module).startswith("numba."):
            return unified
        return unions.unify(typing, first, second)

    cpu_target.target_context.refresh()
    calls.translating.set(translate)
    with without_machine_code(), warnings.catch_warnings(action="ignore", category=NumbaWarning):
        typing.unify_pairs = unify_pairs
        try:
            yield
        finally:
            del typing.unify_pairs


class _Typing:
    """The typing context as a function of the rules meets it."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_setitem(self, *arguments: Any) -> Any:
        function = self._context.resolve_value_type(operator.setitem)
        return calls.resolve(self, function, arguments, {}, self._context.resolve_function_type)

    def resolve_static_getitem(self, value: Any, index: Any) -> Any:
        """numba would accept what may be None, and then fail to write the code."""
        is_optional = isinstance(value, types.Optional)
        return None if is_optional else self._context.resolve_static_getitem(value, index)

    def resolve_setattr(self, target: Any, name: str, value: Any) -> Any:
        if not isinstance(target, Mutable) or name not in target.fields:
            reason = f"It sets `{name}` of {describe(target)}"
            raise failures.typing_error(ObstacleError(reason, failures.ONLY_THE_STATE))
        field = target.types[target.fields.index(name)]
        with failures.as_typing_errors():
            require_fit(value, field, name)
        return types.none(target, field)

    def resolve_getattr(self, kind: Any, name: str) -> Any:
        with failures.as_typing_errors():
            found = self._context.resolve_getattr(kind, name)
        if found is None:
            raise failures.typing_error(failures.no_attribute(kind, name))
        return found


@dataclass
class _WidenList:
    """Lets a list of whole numbers become one of fractions, where it is given a fraction."""

    target: str
    value: str
    index: str | None  # None for `+=` and `|=`
    loc: Any

    def __call__(self, inferer: Any) -> None:
        target = inferer.typevars[self.target].type
        value = inferer.typevars[self.value].type
        index = inferer.typevars[self.index].type if self.index else types.slice2_type
        if isinstance(target, types.Set) and isinstance(value, types.Set):
            inferer.add_type(self.target, value, loc=self.loc)
        if isinstance(target, types.List) and None not in (value, index) and value.is_precise():
            is_many = isinstance(index, types.SliceType)
            items = unions.item_types(value) if is_many else [value]
            if items and (item := unions.unify_all(inferer.context, items)) is not None:
                inferer.add_type(self.target, types.List(item), loc=self.loc)


class _Inferer(typeinfer.TypeInferer):
    def copy(self, skip_recursion: bool = False) -> Any:
        clone = super().copy(skip_recursion)
        clone.__class__ = _Inferer
        return clone

    def constrain_statement(self, statement: Any) -> None:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            index = (
                statement.index_var if isinstance(statement, ir.StaticSetItem) else statement.index
            )
            widen = _WidenList(
                statement.target.name, statement.value.name, index.name, statement.loc
            )
            self.constraints.append(widen)
        expression: Any = getattr(statement, "value", None)
        if getattr(expression, "op", None) == "inplace_binop" and expression.fn in _ADDING:
            widen = _WidenList(expression.lhs.name, expression.rhs.name, None, statement.loc)
            self.constraints.append(widen)
        super().constrain_statement(statement)

    def propagate(self, raise_errors: bool = True) -> Any:
        """A list of unknown items holds nothing, until a function that gets it needs more."""
        while True:
            found = super().propagate(raise_errors=False) or []
            before = self.get_state_token()
            if self._skip_recursion:
                return found
            for error in found:
                self._widen_arguments(error)
            if self.get_state_token() == before:
                self._settle_empty_lists()
            if self.get_state_token() == before:
                return super().propagate(raise_errors) if found else None

    def _widen_arguments(self, error: Any) -> None:
        obstacle = failures.obstacle_in(error)
        if not isinstance(obstacle, NarrowListError):
            return
        for call, _ in self.calls:
            is_call = getattr(call, "op", None) == "call" and call.loc == error.loc
            if is_call and calls.is_translated(function := self.typevars[call.func.name].type):
                skipped = isinstance(function, types.BoundFunction)
                named = dict(call.kws) | dict(enumerate(call.args, skipped))
                for key, argument in named.items():
                    own = self.typevars[argument.name].type
                    if key in obstacle.needed and isinstance(own, _GROWING):
                        self.add_type(argument.name, obstacle.needed[key], loc=call.loc)

    def _settle_empty_lists(self) -> None:
        for name, variable in self.typevars.items():
            if isinstance(variable.type, _GROWING) and variable.type.dtype == types.undefined:
                self.add_type(name, type(variable.type)(nothing), loc=variable.define_loc)

    def resolve_call(self, function: Any, arguments: Any, named: Any) -> Any:
        kinds = (variable.type for variable in self.typevars.values())
        is_recursive = calls.key_of(function) in (operator.add, operator.iadd) and any(
            isinstance(kind, types.RecursiveCall) for kind in kinds
        )
        resolve = super().resolve_call
        return calls.resolve(self.context, function, arguments, named, resolve, is_recursive)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Inference(NopythonTypeInference):
    _name = "azero_type_inference"

    def run_pass(self, state: Any) -> bool:
        inferer = _Inferer(_Typing(state.typingctx), state.func_ir, WarningsFixer(NumbaWarning))
        stack = state.typingctx.callstack
        with stack.register(state.targetctx.target, inferer, state.func_id, state.args):
            for place, name in enumerate(state.func_ir.arg_names):
                inferer.seed_argument(name, place, state.args[place])
            if state.return_type is not None:
                inferer.seed_return(state.return_type)
            inferer.build_constraint()
            found = inferer.propagate(raise_errors=False)
            _require_wide_enough_lists(inferer, state.args)
            if found:
                raise found[0]
            state.typemap, state.return_type, state.calltypes = inferer.unify()
        state.typing_errors = None
        return True


def _require_wide_enough_lists(inferer: _Inferer, arguments: Any) -> None:
    """A cast would copy the list, and the caller would miss what is added to it."""
    needed = dict[int | str, Any]()
    for block in inferer.blocks.values():
        for statement in block.find_insts(ir.Assign):
            if isinstance(parameter := statement.value, ir.Arg):
                given = arguments[parameter.index]
                own = inferer.typevars[statement.target.name].type
                if isinstance(given, _GROWING) and own.dtype != given.dtype:
                    needed |= dict.fromkeys([parameter.index, parameter.name], own)
    if needed:
        obstacle = NarrowListError(
            "It passes a list to a function that adds another kind of item to it",
            "Let the function return a list of its own",
        )
        obstacle.needed = needed
        raise failures.typing_error(obstacle)


class _Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        own = {NopythonTypeInference: _Inference, NativeLowering: CheckedLowering}
        # Those rewrites join steps on arrays, and would skip the casts of their operands.
        passes = [(step, name) for step, name in pipeline.passes if step is not NopythonRewrites]
        pipeline.passes = [(own.get(step, step), name) for step, name in passes]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        with failures.placed_in(function):
            return super().compile_extra(function)


OPTIONS = {
    "pipeline_class": _Compiler,
    "boundscheck": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
