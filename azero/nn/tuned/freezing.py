"""Inference with fixed weights. A small group of boards goes through all layers, in cache."""

import copy
import threading
from collections.abc import Callable

import numpy as np

from azero.nn.arrays import Array
from azero.nn.kernels import memory
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.tape import Tape
from azero.nn.layers.linear import Linear
from azero.nn.program import Program
from azero.nn.tuned import linear
from azero.nn.tuned.recorder import Recorder, Team
from azero.nn.tuned.steps import record_forward

_GROUP_WITHOUT_CONVOLUTION = 48
_GROUPS_A_CALL = 12


def freeze(program: Program, dtype: str) -> Callable[[list[Array]], list[Array]]:
    private = copy.deepcopy(program)
    if dtype == "float32":
        return InferencePlan(private)
    return lambda arrays: private.forward(arrays, training=False)[0]


class InferencePlan:
    """The packed weights are shared. Each thread that calls gets its own tape and buffers."""

    def __init__(self, program: Program) -> None:
        self._program, self._team, self._lock = program, Team(), threading.Lock()
        wishes = [
            linear.group_size(step.layer, program.shapes[step.inputs[0]][1:])
            for step in program.steps
            if isinstance(step.layer, Linear)
        ]
        self._group = max(wishes, default=0) or _GROUP_WITHOUT_CONVOLUTION
        self._capacity = self._group * _GROUPS_A_CALL
        self._local = threading.local()
        self._local.recording = self._record()

    def _record(self) -> tuple[Tape, list[Floats], list[Floats]]:
        program, recorder = self._program, Recorder(self._group, False, self._team)
        inputs, outputs = (
            [memory.zeros(self._capacity, *program.shapes[slot][1:]) for slot in slots]
            for slots in (program.inputs, program.outputs)
        )
        with self._lock:
            record_forward(recorder, program, inputs, outputs)
        return recorder.tape, inputs, outputs

    def __call__(self, arrays: list[Array]) -> list[Array]:
        if not hasattr(self._local, "recording"):
            self._local.recording = self._record()
        tape, inputs, outputs = self._local.recording
        batch = len(arrays[0])
        results = [np.empty((batch, *output.shape[1:]), np.float32) for output in outputs]
        for first in range(0, batch, self._capacity):
            count = min(self._capacity, batch - first)
            for staged, array in zip(inputs, arrays, strict=True):
                staged[:count] = array[first : first + count]
            tape.run(count, self._group)
            for result, staged in zip(results, outputs, strict=True):
                result[first : first + count] = staged[:count]
        return results
