"""numba's code generation, with checks wherever machine numbers would differ from Python's."""

import operator
from functools import partial
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from azero.game.translation import failures
from azero.game.translation.calls import Replaced
from azero.game.translation.constants import SMALLER_NUMBERS
from azero.game.translation.obstacles import ObstacleError, current_line, give_up_if
from azero.game.translation.records import converted
from azero.game.translation.tables import Value

_WITH_OVERFLOW = {
    operator.add: "sadd_with_overflow",
    operator.sub: "ssub_with_overflow",
    operator.mul: "smul_with_overflow",
}
_READS = "getitem", "static_getitem", "getattr", "pair_first"
# By symbol, the functions that one of their callees calls, with the results that those expect.
_called_back = dict[str, set[Any]]()


class _Lower(Lower):
    def lower(self) -> None:
        def cast(builder: Any, value: Value, source: Any, target: Any) -> Value:
            return converted(self.context, builder, source, target, value)

        self.context.cast = cast  # on this function's own copy of the context
        super().lower()

    def pre_lower(self) -> None:
        super().pre_lower()
        if self.function.name in _called_back:
            if _called_back[self.function.name] != {self.fndesc.restype}:
                reason = "It calls itself from a generator expression, or through another function"
                raise ObstacleError(reason, "Let it call itself directly, in a plain loop")
            address = self.builder.bitcast(self.function, cgutils.voidptr_t)
            self.builder.store(address, _address_of(self.module, self.function.name))

    def lower_inst(self, statement: Any) -> None:
        if failures.is_users(self.loc.filename):
            current_line.set((self.loc.filename, self.loc.line))
        if isinstance(statement, ir.Assign) and getattr(statement.value, "op", None) in _READS:
            self._require_same_list(statement.value, self.typeof(statement.target.name))
        super().lower_inst(statement)

    def lower_expr(self, result: Any, expression: Any) -> Value:
        """numba takes a cast to pass a new reference on, but ours may copy into the arena."""
        signature = self.fndesc.calltypes.get(expression)
        own = result if signature is None else signature.return_type
        if own == result or not self.context.data_model_manager[own].contains_nrt_meminfo():
            return super().lower_expr(result, expression)
        value = super().lower_expr(own, expression)
        cast = self.context.cast(self.builder, value, own, result)
        self.incref(result, cast)
        self.decref(own, value)
        return cast

    def _require_same_list(self, read: Any, target: Any) -> None:
        """A list that is a part of something else cannot change its type."""
        if not isinstance(target, types.List):
            return
        holder = self.typeof(read.value.name)
        if read.op == "getattr":
            own = self.context.typing_context.resolve_getattr(holder, read.attr)
        elif read.op == "pair_first":
            own = holder.first_type
        else:
            signature = self.fndesc.calltypes.get(read)
            own = holder[read.index] if signature is None else signature.return_type
        if own.dtype != target.dtype:
            raise ObstacleError(
                "A list here gets another kind of item than it starts with",
                "Start it with the kind that it will hold, such as 0.0 for fractions",
            )

    def _call_stand_in(self, signature: Replaced, variables: list[Any], result: Any) -> Value:
        values = list(map(self._cast_var, variables, signature.args))
        value = self.context.get_function(signature.function, signature)(self.builder, values)
        if result is None:
            return value
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_getitem(self, result: Any, read: Any, holder: Any, index: Any, signature: Any) -> Any:
        if isinstance(signature, Replaced):
            return self._call_stand_in(signature, [holder, index], result)
        return super().lower_getitem(result, read, holder, index, signature)

    def _lower_call_normal(self, function: Any, call: Any, signature: Any) -> Value:
        if isinstance(signature, Replaced):
            return self._call_stand_in(signature, call.args, None)
        return super()._lower_call_normal(function, call, signature)

    def lower_setitem(self, holder: Any, index: Any, value: Any, signature: Any) -> Any:
        if isinstance(signature, Replaced):
            return self._call_stand_in(signature, [holder, index, value], None)
        array = self.typeof(holder.name)
        is_narrowed = (
            isinstance(array, types.Array)
            and isinstance(array.dtype, types.Integer)
            and array.dtype.bitwidth < 64
            and self.typeof(value.name) == types.int64
        )
        if is_narrowed:
            number = self.loadvar(value.name)
            above_lowest = self.builder.sub(number, number.type(array.dtype.minval))
            span = number.type(array.dtype.maxval - array.dtype.minval)
            reason = f"It puts a number into an array of {array.dtype} that does not fit there"
            is_outside = self.builder.icmp_unsigned(">", above_lowest, span)
            give_up_if(
                self.context, self.builder, is_outside, reason, "Give the array a wider type"
            )
        return super().lower_setitem(holder, index, value, signature)

    def lower_binop(self, result: Any, operation: Any, function: Any) -> Value:
        signature = self.fndesc.calltypes[operation]
        operands = [operation.lhs, operation.rhs]
        if isinstance(signature, Replaced):
            return self._call_stand_in(signature, operands, result)
        are_whole = all(isinstance(kind, types.Integer) for kind in signature.args)
        if are_whole and signature.return_type == types.int64:
            numbers = [self._cast_var(operand, types.int64) for operand in operands]
            self._check_overflow(function, *numbers)
        return super().lower_binop(result, operation, function)

    def _check_overflow(self, function: Any, first: Value, second: Value) -> None:
        builder = self.builder
        reason = "It makes a number that does not fit in 64 bits"
        give_up = partial(give_up_if, self.context, builder, reason=reason, advice=SMALLER_NUMBERS)
        if function in _WITH_OVERFLOW:
            give_up(
                builder.extract_value(getattr(builder, _WITH_OVERFLOW[function])(first, second), 1)
            )
        if function in (operator.lshift, operator.rshift):
            give_up(builder.icmp_unsigned(">", second, second.type(63)))
        if function is operator.lshift:
            restored = builder.ashr(builder.shl(first, second), second)
            give_up(builder.icmp_signed("!=", restored, first))
        if function is operator.pow:
            is_negative = builder.icmp_signed("<", second, second.type(0))
            give_up(is_negative, reason="It has a negative power", advice="Make the base a float")
            floats = [
                builder.sitofp(own, self.context.get_value_type(types.float64))
                for own in (first, second)
            ]
            power = builder.call(
                builder.module.declare_intrinsic("llvm.pow", [floats[0].type]), floats
            )
            give_up(builder.fcmp_ordered(">=", builder.fmul(power, power), power.type(2.0**126)))

    def _lower_call_RecursiveCall(self, function: Any, call: Any, signature: Any) -> Value:  # noqa: N802
        """numba patches in the address of a caller later, and code from disk would lack it.

        So a function that is called back leaves its address in a variable.
        """
        if signature.args in function.dispatcher_type.dispatcher.overloads:
            values = self.fold_call_args(function, signature, call.args, call.vararg, call.kws)
            return self.context.get_function(function.dispatcher_type, signature)(
                self.builder, values
            )

        def read_address(builder: Any, kind: Any, name: str) -> Value:
            _called_back[name] = _called_back.get(name, set()) | {signature.return_type}
            address = builder.load(_address_of(builder.module, name))
            reason = "It calls a function that in turn calls it"
            give_up_if(self.context, builder, cgutils.is_null(builder, address), reason)
            return builder.bitcast(address, kind.as_pointer())

        codegen = self.context.codegen()
        codegen.insert_unresolved_ref = read_address
        try:
            return super()._lower_call_RecursiveCall(function, call, signature)
        finally:
            del codegen.insert_unresolved_ref


def _address_of(module: Any, function: str) -> Value:
    name = f"address.{function}"
    if name not in module.globals:
        variable = cgutils.add_global_variable(module, cgutils.voidptr_t, name)
        variable.initializer = cgutils.voidptr_t(None)
        variable.linkage = "weak"
    return module.globals[name]


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedLowering(NativeLowering):
    _name = "azero_lowering"
    lowering_class = _Lower
