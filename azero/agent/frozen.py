"""A network as search calls it: with fixed weights, and ready to be sent to workers."""

from collections.abc import Callable, Sequence
from typing import Any

from azero import nn
from azero.agent.outputs import logits_and_value
from azero.core import files
from azero.core.jit import HAS_BYTE_PRODUCTS
from azero.game.spec import Floats
from azero.nn import storage
from azero.nn.feeding import Batch
from azero.nn.program import Program
from azero.nn.tuned.freezing import Frozen, InferencePlan
from azero.parallel.pickling import SentOnce, StaysInParent
from azero.search.batching import BatchingServer

Infer = Callable[[list[Floats]], Sequence[Floats]]

_NUMBERS_IN_A_LAYER = 1 << 24  # on a device at once; a convolution's patches are nine times that


class FrozenNetwork(SentOnce):
    """A snapshot of a network's weights, as a function from boards to logits and values.

    With `quantize`, its convolutions use 8-bit integers if this processor is faster that way.
    """

    def __init__(self, network: nn.Model, quantize: bool = False) -> None:
        self._infer = self._compile(logits_and_value(network), quantize)
        weights = {name: weight.numpy() for name, weight in network.named_weights.items()}
        self._parts = storage.describe(network), weights, quantize

    def _compile(self, program: Program, quantize: bool) -> Infer:
        return InferencePlan(program.copy(), quantize and HAS_BYTE_PRODUCTS)

    def __call__(self, boards: Floats) -> tuple[Floats, Floats]:
        logits, values = self._infer([boards])
        return logits, values

    def __reduce__(self) -> tuple[Any, ...]:
        return _frozen_from, self._parts


class FrozenOnDevice(FrozenNetwork, StaysInParent):
    """All local workers share it through a batching server. A cluster gets a copy for its CPUs."""

    def _compile(self, program: Program, quantize: bool) -> Infer:
        frozen = Frozen(program)
        most_boards = max(1, _NUMBERS_IN_A_LAYER // program.widest)
        server = BatchingServer(lambda boards: frozen(Batch.whole([boards])).arrays, most_boards)
        return lambda inputs: server(*inputs)


def _frozen_from(
    layers: list[dict[str, Any]], weights: files.Arrays, quantize: bool
) -> FrozenNetwork:
    return FrozenNetwork(storage.rebuild(layers, weights), quantize)
