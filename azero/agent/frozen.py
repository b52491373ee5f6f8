"""A network as search calls it: with fixed weights, and ready to be sent to workers."""

import threading
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, cast

import numpy as np

from azero import nn
from azero.agent.outputs import logits_and_value
from azero.core import files
from azero.core.jit import HAS_BYTE_PRODUCTS
from azero.game.spec import Floats
from azero.mcts.batching import BatchingServer
from azero.mcts.taped import REPLAY, Tape
from azero.nn import storage
from azero.nn.cuda.inference import GpuInferencePlan
from azero.nn.feeding import Batch
from azero.nn.kernels.tape import WORDS, Recording, replay
from azero.nn.program import Program
from azero.nn.tuned.freezing import Frozen, InferencePlan
from azero.parallel.pickling import SentOnce, StaysInParent

Infer = Callable[[list[Floats]], Sequence[Floats]]

_NUMBERS_IN_A_LAYER = 1 << 24  # on a device at once; a convolution's patches are nine times that


class FrozenNetwork(SentOnce):
    """A snapshot of a network's weights, as a function from boards to logits and values.

    With `quantize`, its convolutions round more, in the way that is fastest on this processor.
    """

    def __init__(self, network: nn.Model, quantize: bool = False) -> None:
        self._plan: InferencePlan | GpuInferencePlan | None
        self._infer = self._compile(logits_and_value(network), quantize)
        weights = deepcopy(storage.on_host(storage.weight_arrays(network)))
        self._parts = storage.describe(network), weights, quantize
        self._threads = threading.local()

    def _compile(self, program: Program, quantize: bool) -> Infer:
        in_bytes = quantize and HAS_BYTE_PRODUCTS
        self._plan = InferencePlan(program.copy(), in_bytes, approximate=quantize)
        return self._plan

    def __call__(self, boards: Floats) -> tuple[Floats, Floats]:
        logits, values = self._infer([boards])
        return logits, values

    def tape(self) -> Tape | None:
        """Return this thread's, unless a layer needs Python. Ask again before each use."""
        if not self._plan:
            return None
        recording = self._plan.recording()
        if getattr(self._threads, "recording", None) is not recording:
            self._threads.tape = _tape_of(recording)
            self._threads.recording = recording
        return cast(Tape | None, self._threads.tape)

    def __reduce__(self) -> tuple[Any, ...]:
        return _frozen_from, self._parts


class FrozenOnDevice(FrozenNetwork, StaysInParent):
    """Workers in Python share it through a batching server. A cluster gets a copy for its CPUs."""

    def _compile(self, program: Program, quantize: bool) -> Infer:
        frozen = Frozen(program)
        self._plan = frozen.plan
        most_boards = max(1, _NUMBERS_IN_A_LAYER // program.widest)
        server = BatchingServer(lambda boards: frozen(Batch.whole([boards])).arrays, most_boards)
        return lambda inputs: server(*inputs)


def _tape_of(recording: Recording) -> Tape | None:
    if recording.tape.has_python:
        return None
    (boards,) = recording.inputs
    logits, values = recording.outputs
    return Tape(
        replay=REPLAY.address_of(replay),
        calls=recording.tape.kernel_calls(),
        group=recording.group,
        words=np.empty(WORDS, np.int64),
        boards=boards.reshape(len(boards), -1),
        logits=logits,
        values=values,
    )


def _frozen_from(
    layers: list[dict[str, Any]], weights: files.Arrays, quantize: bool
) -> FrozenNetwork:
    return FrozenNetwork(storage.rebuild(layers, weights), quantize)
