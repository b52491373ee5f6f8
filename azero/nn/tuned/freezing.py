"""Inference with fixed weights. A small group of boards goes through all layers, in cache."""

import threading
from functools import lru_cache
from typing import cast

from azero.nn.arrays import CPU, Array, device_of, namespace
from azero.nn.cuda.inference import GpuInferencePlan
from azero.nn.cuda.steps import suits_graphs
from azero.nn.feeding import Batch
from azero.nn.kernels import memory
from azero.nn.kernels.tape import Recording
from azero.nn.layers.linear import Linear
from azero.nn.plain import PlainPass
from azero.nn.program import Program
from azero.nn.tuned import linear
from azero.nn.tuned.recorder import Recorder, Team
from azero.nn.tuned.steps import record_forward, suits_kernels

_GROUP_WITHOUT_CONVOLUTION = 48
_GROUPS_A_CALL = 12


class Frozen:
    """A program with its own copy of the weights."""

    def __init__(self, program: Program) -> None:
        self._program = private = program.copy()
        plan = InferencePlan if private.device == CPU else GpuInferencePlan
        self._plan_for = lru_cache(8)(lambda shapes: plan(private.for_shapes(shapes)))
        self._suits_kernels = suits_kernels(private) or suits_graphs(private)
        self.plan: InferencePlan | GpuInferencePlan | None = None
        if self._suits_kernels and not private.has_unknown_sizes:  # now, so that threads share one
            self.plan = self._plan_for(tuple(private.shapes[slot] for slot in private.inputs))

    def __call__(self, batch: Batch) -> Batch:
        if self._suits_kernels and batch.is_dense:
            shapes = tuple((None, *array.shape[1:]) for array in batch.arrays)
            return Batch.whole(self._plan_for(shapes)(batch.arrays))
        return PlainPass(self._program, batch, training=False, forward_only=True).outputs.on(CPU)

    def has_weights_of(self, program: Program) -> bool:
        pairs = zip(self._program.weights, program.weights, strict=True)
        return all(_are_equal(own.value, other.value) for own, other in pairs)


def _are_equal(one: Array, other: Array) -> bool:
    return device_of(one) == device_of(other) and bool(namespace(one).all(one == other))


class InferencePlan:
    """The packed weights are shared. Each thread that calls gets its own tape and buffers."""

    def __init__(self, program: Program, quantize: bool = False, approximate: bool = False) -> None:
        self._program = program
        self._team = Team(quantize=quantize, approximate=approximate)
        self._lock = threading.Lock()
        wishes = [
            linear.group_size(step.layer, program.shapes[step.inputs[0]][1:], approximate)
            for step in program.steps
            if isinstance(step.layer, Linear)
        ]
        self._group = max(wishes, default=0) or _GROUP_WITHOUT_CONVOLUTION
        self._capacity = self._group * _GROUPS_A_CALL
        self._local = threading.local()
        self._local.recording = self._record()

    def _record(self) -> Recording:
        program, recorder = self._program, Recorder(self._group, False, self._team)
        inputs, outputs = (
            [memory.zeros(self._capacity, *program.shapes[slot][1:]) for slot in slots]
            for slots in (program.inputs, program.outputs)
        )
        with self._lock:
            record_forward(recorder, program, inputs, outputs)
        return Recording(tape=recorder.tape, group=self._group, inputs=inputs, outputs=outputs)

    def recording(self) -> Recording:
        if not hasattr(self._local, "recording"):
            self._local.recording = self._record()
        return cast(Recording, self._local.recording)

    def __call__(self, arrays: list[Array]) -> list[Array]:
        return self.recording().run(arrays)
