"""The symbolic graph that calling layers on tensors builds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from azero.nn.layer import Layer

Shape = tuple[Any, ...]  # sizes, with None for the batch and for any other that is unknown


@dataclass(eq=False, frozen=True)
class Call:
    """One use of a layer."""

    layer: Layer
    inputs: tuple[Tensor, ...]
    inference: bool = False  # a nested model that was called with training=False


@dataclass(eq=False, frozen=True)
class Tensor:
    """A stand-in for a batch of arrays."""

    name: str
    shape: Shape
    dtype: str
    call: Call = field(repr=False)
    index: int = field(default=0, repr=False)  # among the call's outputs


def fits(expected: Shape, actual: Shape) -> bool:
    """Whether the two could be the same, once their unknown sizes are known."""
    return len(expected) == len(actual) and all(
        a is None or b is None or a == b for a, b in zip(expected, actual, strict=True)
    )


def calls_between(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> list[Call]:
    """The calls that lead from the inputs to the outputs, each after those that it needs."""
    return _walk(inputs, outputs)[0]


def layers_between(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> list[Layer]:
    """In Keras's order: the furthest from the outputs first, and then as a walk meets them."""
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
