"""Losses that have kernels, so that each thread measures its own shard and needs no GIL."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from azero.nn.arrays import Array
from azero.nn.head import Head
from azero.nn.kernels.memory import Floats
from azero.nn.tuned.recorder import Recorder


def have_kernels(heads: Sequence[Head]) -> bool:
    return all(head.loss._kernel() and not head.has_accuracy for head in heads)


class TunedLosses:
    def __init__(self, heads: Sequence[Head], outputs: list[Floats], threads: int) -> None:
        self._heads, self._outputs = heads, outputs
        self._targets = [np.zeros_like(output) for output in outputs]
        self._sample_weights = np.ones((len(heads), len(outputs[0])))
        self._sums = np.zeros((len(heads), threads, 1))
        self._tally = np.zeros((len(heads), 3))
        self._tally[:, 2] = [math.prod(output.shape[:-1]) for output in outputs]

    def record(self, recorder: Recorder, doutputs: list[Floats]) -> None:
        rows = recorder.rows
        for index, (head, output) in enumerate(zip(self._heads, self._outputs, strict=True)):
            kernel, factor = head.loss._kernel(), head.scale / self._tally[index, 2:]
            assert kernel
            sizes = recorder.boards, output[0].size, output.shape[-1]
            given = self._targets[index][rows], self._sample_weights[index, rows], factor
            results = doutputs[index][rows], self._sums[index, recorder.thread]
            recorder.call(kernel, sizes, given, output[rows], *results)

    def set_targets(self, targets: list[Array], sample_weights: list[Array | None]) -> None:
        for index, (target, weights) in enumerate(zip(targets, sample_weights, strict=True)):
            self._targets[index][...] = target
            self._sample_weights[index] = 1 if weights is None else weights

    def tally(self) -> NDArray[np.float64]:
        """Return each head's loss, right answers and rows in the last pass."""
        self._tally[:, 0] = self._sums.sum(axis=(1, 2))
        return self._tally.copy()
