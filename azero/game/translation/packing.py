"""Compiled code that reads a state from its packed record, and writes it back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.np.arrayobj import populate_array

from azero.core.jit import intrinsic
from azero.game.state.schema import Array, Maybe, Node, Record, Repeat, Scalar
from azero.game.translation import arena, records, tables
from azero.game.translation.arrays import shape_of
from azero.game.translation.classes import Classes
from azero.game.translation.obstacles import give_up_if
from azero.game.translation.tables import Value
from azero.game.translation.value_types import Table

_FIXED_SIZES = "Keep each array and list of the state at one size"


def loader(state: Record, classes: Classes) -> Any:
    """Return `load(position)`. The state is a copy, so the rules may do with it as they like."""
    kind = classes.of_node(state)

    @intrinsic
    def load(_: Any, position: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Value:
            size = cgutils.intp_t(state.dtype.itemsize)
            copy = arena.allocate(context, builder, cgutils.int8_t, size)
            cgutils.raw_memcpy(builder, copy, _data(context, builder, position, values[0]), size, 1)
            value = _Packer(context, builder, classes).load(state, copy)
            return impl_ret_borrowed(context, builder, kind, value)

        return kind(position), emit

    return load


def storer(state: Record, classes: Classes) -> Any:
    """Return `store(position, given, after)`, where `after` is what `play` has returned."""
    kind = classes.of_node(state)

    @intrinsic
    def store(_: Any, position: Any, given: Any, after: Any) -> Any:
        if after != types.none:
            records.require_fit(after, kind, "state")

        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
            maybe = context.make_helper(
                builder,
                types.Optional(kind),
                context.cast(builder, values[2], after, types.Optional(kind)),
            )
            value = builder.select(maybe.valid, maybe.data, values[1])
            _Packer(context, builder, classes).store(
                state, _data(context, builder, position, values[0]), value
            )

        return types.none(position, given, after), emit

    return store


def _data(context: Any, builder: Any, kind: Any, array: Value) -> Value:
    return builder.bitcast(context.make_helper(builder, kind, array).data, cgutils.voidptr_t)


@dataclass
class _Packer:
    context: Any
    builder: Any
    classes: Classes

    def load(self, node: Node, start: Value) -> Value:
        context = self.context
        builder = self.builder
        kind = self.classes.of_node(node)
        match node:
            case Scalar():
                return context.unpack_value(builder, kind, self._typed(start, kind))
            case Array(item, shape):
                array = context.make_array(kind)(context, builder)
                strides = np.empty(shape, item).strides
                populate_array(
                    array,
                    data=self._typed(start, kind.dtype),
                    shape=list(map(cgutils.intp_t, shape)),
                    strides=list(map(cgutils.intp_t, strides)),
                    itemsize=item.itemsize,
                    meminfo=None,
                )
                return array._getvalue()
            case Maybe(item):
                maybe = context.make_helper(builder, kind)
                maybe.valid = self.load(Scalar(bool), start)
                maybe.data = self.load(item, self._field(node, "item", start))
                return maybe._getvalue()
            case Repeat(_, item, count):
                own = Table(self.classes.of_node(item))
                table = tables.tabulate(
                    context,
                    builder,
                    own,
                    cgutils.intp_t(count),
                    lambda place: self.load(item, self._item(node, place, start)),
                )
                return context.cast(builder, table, own, kind)
        starts = [self._field(node, name, start) for name in node.names]
        fields = list(map(self.load, node.fields, starts))
        return records.make(
            context, builder, kind, list(map(self.classes.of_node, node.fields)), fields
        )

    def store(self, node: Node, start: Value, value: Value) -> None:
        context = self.context
        builder = self.builder
        kind = self.classes.of_node(node)
        match node:
            case Scalar():
                context.pack_value(builder, kind, value, self._typed(start, kind))
            case Array(_, shape):
                for size, wanted in zip(
                    shape_of(context, builder, kind, value), shape, strict=True
                ):
                    self._require_size(size, wanted)
                size = cgutils.intp_t(node.dtype.itemsize)
                cgutils.raw_memcpy(builder, start, _data(context, builder, kind, value), size, 1)
            case Maybe(item):
                maybe = context.make_helper(builder, kind, value)
                cgutils.memset(builder, start, cgutils.intp_t(node.dtype.itemsize), 0)
                with builder.if_then(maybe.valid):
                    self.store(Scalar(bool), start, maybe.valid)
                    self.store(item, self._field(node, "item", start), maybe.data)
            case Repeat(_, item, count):
                own = Table(self.classes.of_node(item))
                table = context.cast(builder, value, kind, own)
                self._require_size(tables.size_of(builder, table), count)
                with cgutils.for_range(builder, cgutils.intp_t(count)) as loop:
                    part = tables.item_of(context, builder, own, table, loop.index)
                    self.store(item, self._item(node, loop.index, start), part)
            case Record(_, names, fields):
                parts = records.fields_of(context, builder, kind, value)
                for name, field, own, part in zip(names, fields, kind.types, parts, strict=True):
                    part = context.cast(builder, part, own, self.classes.of_node(field))
                    self.store(field, self._field(node, name, start), part)

    def _require_size(self, size: Value, wanted: int) -> None:
        differs = self.builder.icmp_signed("!=", size, size.type(wanted))
        give_up_if(self.context, self.builder, differs, "It changes the state's size", _FIXED_SIZES)

    def _typed(self, start: Value, kind: Any) -> Value:
        return self.builder.bitcast(start, self.context.get_data_type(kind).as_pointer())

    def _field(self, node: Record | Maybe, name: str, start: Value) -> Value:
        assert node.dtype.fields
        return self.builder.gep(start, [cgutils.intp_t(node.dtype.fields[name][1])])

    def _item(self, node: Repeat, place: Value, start: Value) -> Value:
        offset = self.builder.mul(place, cgutils.intp_t(node.item.dtype.itemsize))
        return self.builder.gep(start, [offset])
