"""Walks the symbolic graph that calling layers on tensors builds."""

from collections import defaultdict
from collections.abc import Sequence

from azero.nn.layer import Call, Layer, Tensor


def calls_between(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> list[Call]:
    """Return the calls from the inputs to the outputs, each after those that it needs."""
    return _walk(inputs, outputs)[0]


def layers_between(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> list[Layer]:
    """Return the layers in Keras's order, with the furthest from the outputs first."""
    calls, met = _walk(inputs, outputs)
    depths: defaultdict[Call | Layer, int] = defaultdict(int)
    for call in reversed(calls):
        depths[call] = depths[call.layer] = depth = max(depths[call], depths[call.layer])
        for tensor in call.inputs:
            depths[tensor.call] = max(depths[tensor.call], depth + 1)
    return sorted(met, key=lambda layer: -depths[layer])


def _walk(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> tuple[list[Call], list[Layer]]:
    finished: dict[Call, None] = {}
    met: dict[Layer, None] = {}
    pending = [tensor.call for tensor in reversed(outputs) if tensor not in inputs]
    while pending:  # not recursive, since a tower may be deeper than Python's stack
        call = pending[-1]
        if not call.inputs:
            raise ValueError(
                f"The outputs need '{call.layer.name}', which is not among the inputs."
            )
        met[call.layer] = None
        missing = [x.call for x in call.inputs if x not in inputs and x.call not in finished]
        if missing:
            pending.append(missing[0])
        else:
            finished[pending.pop()] = None
    return list(finished), list(met)
