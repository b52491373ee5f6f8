"""Turns a program into a fixed plan for `kernels.plan`: folded, fused, packed and laid out."""

import copy
import math
import threading
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.nn.context import Context
from azero.nn.graph import Layer, Shape
from azero.nn.kernels import convolution, memory
from azero.nn.kernels.matmul import panels
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.plan import STEP, Kind, run_plan
from azero.nn.layers.activation import Activation
from azero.nn.layers.linear import Conv2D, Linear
from azero.nn.layers.merge import Add, Concatenate
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.layers.pooling import GlobalPooling
from azero.nn.layers.reshaping import Reshaping
from azero.nn.plain import Array
from azero.nn.program import Program, Step, is_norm
from azero.nn.tuned import fits_winograd, is_pointwise, ops_for

Places = NDArray[np.int64]

_DENSE_GROUP = 48  # boards at once, where no convolution says otherwise


def freeze(program: Program, dtype: str) -> Callable[[list[Array]], list[Array]]:
    """A plan if every layer has a step, and otherwise a private copy that runs layer by layer."""
    if dtype == "float32" and all(_has_step(step, program) for step in program.steps):
        return Plan(program.fused(lambda layer: isinstance(layer, Linear) or is_norm(layer)))
    private = copy.deepcopy(program.fused(is_norm))
    return lambda arrays: private.forward(arrays, Context(ops=ops_for(arrays[0])))[0]


def _has_step(step: Step, program: Program) -> bool:
    layer = step.layer
    if not type(layer).__module__.startswith("azero.nn."):
        return False  # a subclass may compute something else
    if isinstance(layer, Conv2D):
        _, height, width, _ = program.shapes[step.inputs[0]]
        return is_pointwise(layer.window) or fits_winograd(layer.window, height, width)
    return True


class Plan:
    """Immutable. Each thread that calls it gets scratch memory of its own."""

    def __init__(self, program: Program) -> None:
        builder = _Builder(program)
        self._steps = np.array(builder.steps, STEP)
        self._constants = memory.empty(builder.constant_count)
        np.concatenate([np.empty(0, np.float32), *builder.constants], out=self._constants)
        self._moves = np.concatenate(builder.moves).astype(np.int32)
        sizes = builder.geometries
        self._group = max(map(convolution.group_size, sizes), default=_DENSE_GROUP)
        points = max((each.tiles * each.tile_step for each in sizes), default=0)
        self._scratch_sizes = self._group * builder.arena_size, self._group * points
        self._scratch = threading.local()
        self._shapes = [program.shapes[slot][1:] for slot in program.outputs]
        self._bounds = list(pairwise([0, *accumulate(map(math.prod, self._shapes))]))

    def __call__(self, arrays: list[Array]) -> list[Array]:
        batch = len(arrays[0])
        inputs = memory.flat(arrays[0]) if len(arrays) == 1 else np.concatenate(arrays, axis=None)
        outputs = np.empty(batch * self._bounds[-1][1], np.float32)
        if not hasattr(self._scratch, "buffers"):
            self._scratch.buffers = [memory.zeros(size) for size in self._scratch_sizes]
        tables = self._steps, self._constants, self._moves
        run_plan(*tables, inputs, outputs, batch, self._group, *self._scratch.buffers)
        return [
            outputs[start * batch : end * batch].reshape(batch, *shape)
            for (start, end), shape in zip(self._bounds, self._shapes, strict=True)
        ]


def _size(shape: Shape) -> int:
    """Values in one board, padding included."""
    return int(math.prod(shape[1:-1]) * memory.round_up(shape[-1]))


def _places(shape: Shape) -> Places:
    """Where each real value of a board lies."""
    return np.arange(_size(shape)).reshape(1, *shape[1:-1], -1)[..., : shape[-1]]


class _Builder:
    def __init__(self, program: Program) -> None:
        self.steps: list[np.void] = []
        self.constants: list[Floats] = []
        self.moves: list[Places] = []
        self.geometries: list[convolution.Geometry] = []
        self.constant_count = self.arena_size = 0
        self._shapes = program.shapes
        self._offsets: dict[int, int] = {}  # by slot
        self._free: defaultdict[int, list[int]] = defaultdict(list)  # offsets, by size

        self._exchange(Kind.READ, program.inputs)
        last_reader = {slot: step for step in program.steps for slot in step.reads}
        for step in program.steps:
            self._allocate(step.output)
            self._translate(step, step.layer)
            for slot in sorted(set(step.reads) - set(program.outputs)):
                if last_reader[slot] is step:  # reusing its memory keeps the arena in cache
                    self._free[_size(self._shapes[slot])].append(self._offsets[slot])
        self._exchange(Kind.WRITE, program.outputs)

    def _translate(self, step: Step, layer: Layer) -> None:
        source, target = step.inputs[0], step.output
        shape = self._shapes[source]
        ones, zeros = np.ones(shape[-1], np.float32), np.zeros(shape[-1], np.float32)
        if isinstance(layer, Linear):
            self._linear(step, layer)
        elif isinstance(layer, BatchNormalization):
            end = self._epilogue(*layer.scale_and_shift(), step.skip, step.relu)
            self._emit(Kind.AFFINE, source, target, **end)
        elif isinstance(layer, Add):
            for other in step.inputs[1:]:
                self._emit(Kind.AFFINE, source, target, **self._epilogue(ones, zeros, other, False))
                source = target
        elif isinstance(layer, Activation) and layer.activation in ("linear", "relu"):
            end = self._epilogue(ones, zeros, None, layer.activation == "relu")
            self._emit(Kind.AFFINE, source, target, **end)
        elif isinstance(layer, Activation):
            self._emit(Kind[layer.activation.upper()], source, target)
        elif isinstance(layer, GlobalPooling):
            self._emit(Kind.MAX if layer.largest else Kind.MEAN, source, target)
        elif isinstance(layer, Reshaping):
            moves = self._moves(_places(shape), _places(self._shapes[target]))
            self._emit(Kind.COPY, source, target, **moves)
        else:
            assert isinstance(layer, Concatenate)
            ends = list(accumulate(self._shapes[slot][layer.axis] for slot in step.inputs))
            parts = np.split(_places(self._shapes[target]), ends[:-1], layer.axis)
            for slot, part in zip(step.inputs, parts, strict=True):
                self._emit(Kind.COPY, slot, target, **self._moves(_places(self._shapes[slot]), part))

    def _linear(self, step: Step, layer: Linear) -> None:
        source, kernel = step.inputs[0], layer.kernel.value
        ones = np.ones(kernel.shape[-1], np.float32)
        bias = layer.bias.value if layer.use_bias else 0 * ones
        if step.norm:
            scale, shift = step.norm.scale_and_shift()
            kernel, bias = kernel * scale, bias * scale + shift
        fields = self._epilogue(ones, bias, step.skip, step.relu)
        if isinstance(layer, Conv2D) and not is_pointwise(layer.window):
            shape, padding = self._shapes[source][1:], int(layer.window.same)
            self.geometries.append(convolution.geometry(shape, layer.filters, padding))
            weights = self._constant(convolution.transform_filters(kernel, *shape[:2], padding))
            fields["geometry"] = self.geometries[-1]
            self._emit(Kind.CONVOLVE, source, step.output, weights=weights, **fields)
        else:
            weights = self._constant(panels(kernel))
            self._emit(Kind.DENSE, source, step.output, weights=weights, **fields)

    def _exchange(self, kind: Kind, slots: list[int]) -> None:
        """The caller's arrays lie one after the other, with no padding."""
        start = 0
        for slot in slots:
            inside = _places(self._shapes[slot])
            outside = np.arange(inside.size)
            if kind == Kind.READ:
                self._allocate(slot)
                fields = {"source": start, "source_size": inside.size}
                fields |= self._moves(outside, inside)
            else:
                fields = {"target": start, "target_size": inside.size}
                fields |= self._moves(inside, outside)
            self._emit(kind, slot, slot, **fields)
            start += inside.size

    def _allocate(self, slot: int) -> None:
        size = _size(self._shapes[slot])
        if not self._free[size]:
            self._free[size].append(self.arena_size)
            self.arena_size += size
        self._offsets[slot] = self._free[size].pop()

    def _constant(self, values: Floats) -> int:
        start = self.constant_count
        self.constants.append(memory.padded(values.ravel(), memory.LINE))
        self.constant_count += len(self.constants[-1])
        return start

    def _epilogue(self, scale: Floats, bias: Floats, skip: int | None, relu: bool) -> dict[str, Any]:
        return {
            "bias": self._constant(memory.padded(np.stack([bias, scale]))),
            "skip": -1 if skip is None else self._offsets[skip],
            "floor": 0 if relu else -np.inf,
        }

    def _moves(self, sources: Places, targets: Places) -> dict[str, int]:
        start = sum(map(len, self.moves))
        self.moves.append(np.stack([sources.ravel(), targets.ravel()], axis=1))
        return {"first_move": start, "end_move": start + sources.size}

    def _emit(self, kind: Kind, reads: int, writes: int, **fields: Any) -> None:
        shape = self._shapes[reads]
        usual = {
            "kind": kind,
            "source": self._offsets[reads],
            "target": self._offsets[writes],
            "source_size": _size(shape),
            "target_size": _size(self._shapes[writes]),
            "cells": math.prod(shape[1:-1]),
            "channels": shape[-1],
        }
        record = np.zeros(1, STEP)[0]
        for name, value in (usual | fields).items():
            record[name] = value
        self.steps.append(record)
