"""Steps on numpy arrays that numba lacks, or takes seconds to compile."""

from collections.abc import Callable, Sequence
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.np.arrayobj import _empty_nd_impl

from azero.core.jit import intrinsic
from azero.game.translation import arena
from azero.game.translation.obstacles import give_up_if
from azero.game.translation.tables import Value


def new_array(context: Any, builder: Any, kind: Any, shape: Sequence[Value]) -> Value:
    array = _empty_nd_impl(context, builder, kind, shape)
    return arena.adopt(context, builder, kind, array._getvalue())


def shape_of(context: Any, builder: Any, kind: Any, array: Value) -> list[Value]:
    return list(cgutils.unpack_tuple(builder, context.make_helper(builder, kind, array).shape))


def each_item(
    context: Any,
    builder: Any,
    kind: Any,
    array: Value,
    item_at: Callable[[Sequence[Value]], Value],
) -> None:
    """Set each item of the array to what the function emits for its indices."""
    struct = context.make_array(kind)(context, builder, array)
    shape = shape_of(context, builder, kind, array)
    with cgutils.loop_nest(builder, shape, cgutils.intp_t) as indices:
        pointer = cgutils.get_item_pointer(context, builder, kind, struct, indices)
        context.pack_value(builder, kind.dtype, item_at(indices), pointer)


def read(context: Any, builder: Any, kind: Any, array: Value, indices: Sequence[Value]) -> Value:
    struct = context.make_array(kind)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, kind, struct, indices)
    return context.unpack_value(builder, kind.dtype, pointer)


def copied_array(context: Any, builder: Any, source: Any, target: Any, array: Value) -> Value:
    """Return a contiguous copy with the target's type of items. The arena holds it."""

    def item_at(indices: Sequence[Value]) -> Value:
        item = read(context, builder, source, array, indices)
        return context.cast(builder, item, source.dtype, target.dtype)

    own = types.Array(target.dtype, target.ndim, "C")
    copy = new_array(context, builder, own, shape_of(context, builder, source, array))
    each_item(context, builder, own, copy, item_at)
    return copy


@intrinsic
def fill(_: Any, target: Any, source: Any) -> Any:
    """`target[...] = source`, for a number or an array."""
    is_array = isinstance(source, types.Array)
    if not target.mutable or (is_array and source.ndim > target.ndim):
        return None

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        if not is_array:
            item = context.cast(builder, values[1], source, target.dtype)
            each_item(context, builder, target, values[0], lambda indices: item)
            return
        own = types.Array(target.dtype, source.ndim, "C")
        copy = copied_array(context, builder, source, own, values[1])  # the two may overlap
        sizes = shape_of(context, builder, own, copy)
        skipped = target.ndim - source.ndim
        are_single = [builder.icmp_signed("==", size, size.type(1)) for size in sizes]
        wanted = shape_of(context, builder, target, values[0])[skipped:]
        for size, is_single, other in zip(sizes, are_single, wanted, strict=True):
            fits = builder.or_(is_single, builder.icmp_signed("==", size, other))
            give_up_if(context, builder, builder.not_(fits), "The shapes of its arrays differ")

        def item_at(indices: Sequence[Value]) -> Value:
            pairs = zip(are_single, indices[skipped:], strict=True)
            own_indices = [builder.select(is_one, index.type(0), index) for is_one, index in pairs]
            return read(context, builder, own, copy, own_indices)

        each_item(context, builder, target, values[0], item_at)

    return types.none(target, source), emit


@intrinsic
def axis_last(_: Any, array: Any, axis: Any) -> Any:
    """Return a view in which that axis comes last, and the others keep their order."""
    kind = array.copy(layout="A")

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
        view = context.make_helper(builder, kind, values[0])
        count = cgutils.intp_t(array.ndim)
        is_negative = builder.icmp_signed("<", values[1], count.type(0))
        chosen = builder.select(is_negative, builder.add(values[1], count), values[1])
        give_up_if(
            context, builder, builder.icmp_unsigned(">=", chosen, count), "It has no such axis"
        )
        for name in "shape", "strides":
            numbers = cgutils.unpack_tuple(builder, getattr(view, name))
            last = numbers[-1]
            for place in range(array.ndim - 1):
                is_chosen = builder.icmp_signed("==", chosen, count.type(place))
                last = builder.select(is_chosen, numbers[place], last)
                is_before = builder.icmp_signed(">", chosen, count.type(place))
                numbers[place] = builder.select(is_before, numbers[place], numbers[place + 1])
            setattr(view, name, cgutils.pack_array(builder, [*numbers[:-1], last]))
        return impl_ret_borrowed(context, builder, kind, view._getvalue())

    return kind(array, types.int64), emit
