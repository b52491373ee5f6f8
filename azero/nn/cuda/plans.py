"""Inference and training on a GPU, as graphs over arrays that stay where they are."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from azero.nn.arrays import Array, namespace
from azero.nn.cuda.graphs import Graphs, side_by_side
from azero.nn.cuda.kernels import MOST_NUMBERS
from azero.nn.cuda.steps import with_kernels
from azero.nn.feeding import Batch
from azero.nn.layer import Weight
from azero.nn.plain import PlainPass
from azero.nn.program import Program

_NUMBERS_IN_A_LAYER, _MOST_BOARDS = 1 << 23, 1 << 14  # at once, in inference
_FEWEST_BOARDS = 128  # fewer take as long
_SIZES_AN_OCTAVE = 4


def fits_kernels(program: Program, batch: int) -> bool:
    return batch * program.widest <= MOST_NUMBERS


def _zeros(program: Program, slots: list[int], batch: int) -> list[Array]:
    xp = program.device.xp
    return [xp.zeros((batch, *program.shapes[slot][1:]), dtype=xp.float32) for slot in slots]


def _send(targets: list[Array], arrays: list[Array]) -> None:
    for target, array in zip(targets, arrays, strict=True):
        target[: len(array)].set(np.ascontiguousarray(array, np.float32))


class _Recording(NamedTuple):
    replay: Callable[[], None]
    outputs: list[Array]


class GpuInferencePlan:
    """A batch is filled up to one of a few sizes, each with its graph. Threads take turns."""

    def __init__(self, program: Program) -> None:
        self._program, self._graphs = with_kernels(program, training=False), Graphs()
        self._capacity = min(_MOST_BOARDS, max(1, _NUMBERS_IN_A_LAYER // program.widest))
        self._inputs = _zeros(program, program.inputs, self._capacity)
        self._recordings, self._lock = dict[int, _Recording](), threading.Lock()
        self._recording_for(self._capacity)  # the smaller ones then fit in its memory

    def __call__(self, arrays: list[Array]) -> list[Array]:
        batch, shapes = len(arrays[0]), map(self._program.shapes.__getitem__, self._program.outputs)
        results = [np.empty((batch, *shape[1:]), np.float32) for shape in shapes]
        for first in range(0, batch, self._capacity):
            rows, count = slice(first, first + self._capacity), min(self._capacity, batch - first)
            with self._lock:
                replay, outputs = self._recording_for(count)
                _send(self._inputs, [array[rows] for array in arrays])
                replay()
                for result, output in zip(results, outputs, strict=True):
                    output[:count].get(out=result[rows])
        return results

    def _recording_for(self, count: int) -> _Recording:
        step = max(_FEWEST_BOARDS, 2 ** int(math.log2(count)) // _SIZES_AN_OCTAVE)
        if (size := min(self._capacity, step * math.ceil(count / step))) not in self._recordings:
            batch = Batch.whole([array[:size] for array in self._inputs])

            def forward() -> list[Array]:
                return PlainPass(self._program, batch, False, forward_only=True).outputs.arrays

            self._recordings[size] = _Recording(*self._graphs.capture(forward))
        return self._recordings[size]


class GpuTrainingPlan:
    """One graph runs forward and one backward. The losses between them may be any Python."""

    def __init__(self, program: Program, batch: int) -> None:
        program, self._graphs = with_kernels(program, training=True), Graphs()
        self._inputs = _zeros(program, program.inputs, batch)
        self._doutputs = _zeros(program, program.outputs, batch)
        self._forward, recorded = self._graphs.capture(
            lambda: PlainPass(program, Batch.whole(self._inputs), training=True)
        )
        self._outputs = recorded.outputs.arrays
        self._backward, gradients = self._graphs.capture(lambda: recorded.backward(self._doutputs))
        self._gradients = {key: g for key, g in gradients.items() if isinstance(key, Weight)}

    def __call__(
        self, arrays: list[Array], differentiate: Callable[[list[Array]], list[Array]]
    ) -> dict[Weight, Array]:
        _send(self._inputs, arrays)
        self._forward()
        for staged, gradient in zip(self._doutputs, differentiate(self._outputs), strict=True):
            staged[...] = gradient
        self._backward()
        return self._gradients


class GpuUpdatePlan:
    """An optimiser's plain arithmetic on every weight, with the step's factors on the device."""

    def __init__(self, update: Callable[..., None], calls: list[Any], factors: int) -> None:
        xp, self._graphs = namespace(calls[0][0]), Graphs()
        self._calls, self._factors = calls, xp.zeros(factors, dtype=xp.float32)
        tasks = [partial(update, *arrays, *self._factors) for arrays in calls]
        self._replay, _ = self._graphs.capture(partial(side_by_side, tasks))

    def __call__(self, factors: Sequence[float]) -> None:
        self._factors.set(np.array(factors, np.float32))
        self._replay()
