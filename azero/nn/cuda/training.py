"""Training on a GPU, as graphs over arrays that stay where they are."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

import numpy as np
from numpy.typing import NDArray

from azero.nn.arrays import Array
from azero.nn.cuda.graphs import Graphs, aside
from azero.nn.cuda.kernels import MOST_NUMBERS
from azero.nn.cuda.steps import with_kernels
from azero.nn.cuda.transfers import Staged, fetch, pinned_zeros
from azero.nn.feeding import Batch
from azero.nn.head import Head
from azero.nn.layer import Weight
from azero.nn.losses import CategoricalCrossentropy
from azero.nn.plain import PlainPass
from azero.nn.program import Program


def fits_kernels(program: Program, batch: int) -> bool:
    return batch * program.widest <= MOST_NUMBERS


def losses_suit_graphs(heads: Sequence[Head]) -> bool:
    """Any other loss may need the host, or do something else each time."""
    on_logits = CategoricalCrossentropy(from_logits=True)
    return all(head.loss._kernel() or head.loss == on_logits for head in heads)


class GpuLosses:
    def __init__(self, heads: Sequence[Head], shapes: list[tuple[int, ...]]) -> None:
        self._heads = heads
        self._targets = [Staged.zeros(*shape) for shape in shapes]
        self._sample_weights = [Staged.zeros(shape[0]) for shape in shapes]
        self._sums = pinned_zeros(len(heads), 2)
        self._rows = [math.prod(shape[:-1]) for shape in shapes]

    def record(self, outputs: list[Array]) -> list[Array]:
        """Return the gradients of the outputs."""
        return [aside(partial(self._measure, *numbered)) for numbered in enumerate(outputs)]

    def _measure(self, index: int, output: Array) -> Array:
        target = self._targets[index].sent()
        sample_weights = self._sample_weights[index].sent()
        measure = self._heads[index].measure((output, None), (target, None), sample_weights)
        fetch(measure.loss, self._sums[index, :1])
        if self._heads[index].has_accuracy:
            fetch(measure.right, self._sums[index, 1:])
        return measure.gradient

    def set_targets(self, targets: list[Array], sample_weights: list[Array | None]) -> None:
        for index, (target, weights) in enumerate(zip(targets, sample_weights, strict=True)):
            self._targets[index].host[...] = target
            self._sample_weights[index].host[...] = 1 if weights is None else weights

    def tally(self) -> NDArray[np.float64]:
        return np.column_stack([self._sums, self._rows])


class GpuTrainingPlan:
    """One graph runs forward and one backward. The host waits only for the first."""

    def __init__(self, program: Program, batch: int, heads: Sequence[Head]) -> None:
        """With `heads`, their losses are in the first graph. Otherwise they may be any Python."""
        cupy = import_module("cupy")
        program = with_kernels(program, training=True)
        shapes = {slot: (batch, *shape[1:]) for slot, shape in program.shapes.items()}
        self._graphs = Graphs()
        self._inputs = [Staged.zeros(*shapes[slot]) for slot in program.inputs]
        self._forwarded = cupy.cuda.Event(disable_timing=True)
        self.losses = GpuLosses(heads, [shapes[s] for s in program.outputs]) if heads else None

        def forward() -> tuple[PlainPass, list[Array]]:
            inputs = Batch.whole([staged.sent() for staged in self._inputs])
            recorded = PlainPass(program, inputs, training=True)
            if self.losses:
                return recorded, self.losses.record(recorded.outputs.arrays)
            return recorded, [cupy.empty(shapes[slot], np.float32) for slot in program.outputs]

        self._forward, (recorded, self._doutputs) = self._graphs.capture(forward)
        self._outputs = recorded.outputs.arrays
        self._backward, gradients = self._graphs.capture(lambda: recorded.backward(self._doutputs))
        self._gradients = {key: g for key, g in gradients.items() if isinstance(key, Weight)}

    def __call__(
        self,
        arrays: list[Array],
        differentiate: Callable[[list[Array]], list[Array]] | None = None,
    ) -> dict[Weight, Array]:
        for staged, array in zip(self._inputs, arrays, strict=True):
            staged.host[...] = array
        self._forward.launch()
        self._forwarded.record()
        if differentiate:
            for staged, gradient in zip(self._doutputs, differentiate(self._outputs), strict=True):
                staged[...] = gradient
        self._backward.launch()
        self._forwarded.synchronize()
        return self._gradients
