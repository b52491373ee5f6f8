"""A graph as a flat list of steps on numbered slots, and the passes over it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from azero.nn.arrays import Array
from azero.nn.graph import Layer, Shape, Tensor, Weight, in_order
from azero.nn.layers.activation import applies
from azero.nn.layers.linear import Linear
from azero.nn.layers.merge import Add
from azero.nn.layers.normalization import BatchNormalization


@dataclass(frozen=True)
class Step:
    """A layer, and those that have been fused onto it, in the order in which they apply."""

    layer: Layer
    inputs: tuple[int, ...]
    output: int
    norm: BatchNormalization | None = None
    skip: int | None = None
    relu: bool = False

    @property
    def reads(self) -> tuple[int, ...]:
        return self.inputs if self.skip is None else (*self.inputs, self.skip)


@dataclass(frozen=True)
class Program:
    steps: list[Step]
    shapes: list[Shape]  # of each slot
    inputs: list[int]
    outputs: list[int]

    @classmethod
    def from_graph(cls, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> "Program":
        slots = {tensor: slot for slot, tensor in enumerate(inputs)}
        shapes, steps = [tensor.shape for tensor in inputs], []
        for tensor in in_order(outputs):
            if tensor in slots:
                continue
            if tensor.layer is None:
                raise ValueError(
                    f"The outputs need '{tensor.name}', which is not among the inputs."
                )
            sources = tuple(slots[source] for source in tensor.inputs)
            for stage in tensor.layer.stages():
                steps.append(Step(stage, sources, len(shapes)))
                sources = (len(shapes),)
                shapes.append(tensor.shape)
            slots[tensor] = sources[0]
        return cls(steps, shapes, list(range(len(inputs))), [slots[tensor] for tensor in outputs])

    def producer(self, slot: int) -> Step | None:
        return next((step for step in self.steps if step.output == slot), None)

    def computing(self, outputs: list[int]) -> "Program":
        """Only the steps that these slots need."""
        needed, steps = set(outputs), []
        for step in reversed(self.steps):
            if step.output in needed:
                needed.update(step.reads)
                steps.append(step)
        return replace(self, steps=steps[::-1], outputs=outputs)

    def fused(self, training: bool, has_kernel: Callable[[Step], bool]) -> "Program":
        """Fold each sum and ReLU into the step before it, where nothing else reads that step.

        Outside training a batch norm is a constant scale and shift, and is folded too.
        """
        readers = Counter([*self.outputs, *(slot for step in self.steps for slot in step.reads)])
        steps: dict[int, Step] = {}  # by output slot, in order
        for step in self.steps:
            for slot in step.inputs:
                lead = steps.get(slot) if readers[slot] == 1 else None
                both = lead and has_kernel(lead) and has_kernel(step)
                if lead and both and (longer := _extend(lead, step, training)):
                    del steps[slot]
                    step = longer
                    break
            steps[step.output] = step
        return replace(self, steps=list(steps.values()))

    def forward(self, arrays: Sequence[Array], training: bool) -> tuple[list[Array], list[Any]]:
        """The plain path, for a program that is not fused: outputs, and what each step saved."""
        values, saved = dict(zip(self.inputs, arrays, strict=True)), []
        for step in self.steps:
            x = step.layer.one_or_all([values[slot] for slot in step.inputs])
            values[step.output], kept = step.layer.forward(x, training)
            saved.append(kept)
        return [values[slot] for slot in self.outputs], saved

    def backward(self, saved: list[Any], doutputs: Sequence[Array]) -> dict[int | Weight, Array]:
        """The gradient of each input slot and each trainable weight. Empties `saved` as it goes."""
        gradients: dict[int | Weight, Array] = {}

        def accumulate(keys: Sequence[int | Weight], parts: Sequence[Array]) -> None:
            for key, part in zip(keys, parts, strict=True):
                gradients[key] = gradients[key] + part if key in gradients else part

        accumulate(self.outputs, doutputs)
        for step in reversed(self.steps):
            dx, dweights = step.layer.backward(saved.pop(), gradients.pop(step.output))
            accumulate(step.inputs, dx if step.layer.merges else [dx])
            accumulate([weight for weight in step.layer.weights if weight.trainable], dweights)
        return gradients


def _extend(lead: Step, step: Step, training: bool) -> Step | None:
    longer, layer = replace(lead, output=step.output), step.layer
    if not isinstance(lead.layer, Linear | BatchNormalization) or lead.relu:
        return None
    if applies(layer, "relu"):
        return replace(longer, relu=True)
    if lead.skip is not None:
        return None
    if isinstance(layer, Add) and len(step.inputs) == 2:
        return replace(longer, skip=step.inputs[step.inputs[0] == lead.output])
    if isinstance(layer, BatchNormalization) and isinstance(lead.layer, Linear):
        return None if training or lead.norm else replace(longer, norm=layer)
    return None
