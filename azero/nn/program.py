"""A graph as a flat list of steps on numbered slots. Nested models are written out."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from azero.errors import suggestion
from azero.nn.arrays import Device, Shape
from azero.nn.graph import calls_between
from azero.nn.layer import Layer, Tensor, Weight, detached_copy, device_of_all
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
    inference: bool = False  # runs as outside training, even in training
    norm: BatchNormalization | None = None
    skip: int | None = None
    relu: bool = False

    @property
    def reads(self) -> tuple[int, ...]:
        return self.inputs if self.skip is None else (*self.inputs, self.skip)


@dataclass(frozen=True)
class Program:
    steps: list[Step]
    shapes: dict[int, Shape]  # by slot
    dtypes: dict[int, str]
    inputs: list[int]
    outputs: list[int]
    paths: dict[str, list[int]]  # the slots that each layer fills, by names such as `tower/dense`

    @classmethod
    def from_graph(cls, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> "Program":
        steps: list[Step] = []
        dtypes = dict(enumerate(tensor.dtype for tensor in inputs))
        paths: defaultdict[str, list[int]] = defaultdict(list)

        def write(
            graph: tuple[Sequence[Tensor], ...], sources: Sequence[int], scope: str, inference: bool
        ) -> list[int]:
            slots = {(x.call, x.index): slot for x, slot in zip(graph[0], sources, strict=True)}
            for call in calls_between(*graph):
                layer, results = call.layer, [slots[x.call, x.index] for x in call.inputs]
                if layer.graph:
                    results = write(
                        layer.graph, results, f"{scope}{layer.name}/", inference or call.inference
                    )
                for stage in [] if layer.graph else layer.stages():
                    steps.append(Step(stage, tuple(results), len(dtypes), inference))
                    results, dtypes[len(dtypes)] = [len(dtypes)], str(layer.dtype)
                paths[scope + layer.name] += results
                slots |= {(call, index): slot for index, slot in enumerate(results)}
            return [slots[x.call, x.index] for x in graph[1]]

        sources = list(dtypes)
        program = cls(
            steps, {}, dtypes, sources, write((inputs, outputs), sources, "", False), dict(paths)
        )
        return program.for_shapes([tensor.shape for tensor in inputs])

    def for_shapes(self, input_shapes: Sequence[Shape]) -> "Program":
        """Return the program with these input shapes. A layer that they do not fit refuses them."""
        shapes = {
            slot: (None, *shape[1:]) for slot, shape in zip(self.inputs, input_shapes, strict=True)
        }
        for step in self.steps:
            given = step.layer.one_or_all([shapes[slot] for slot in step.inputs])
            shapes[step.output] = tuple(step.layer.compute_output_shape(given))
        return replace(self, shapes=shapes)

    @property
    def has_unknown_sizes(self) -> bool:
        return any(None in self.shapes[slot][1:] for slot in self.inputs)

    @property
    def widest(self) -> int:
        """The most numbers that one example has in any slot. All sizes must be known."""
        return max(math.prod(shape[1:]) for shape in self.shapes.values())

    @property
    def weights(self) -> list[Weight]:
        return list(dict.fromkeys(weight for step in self.steps for weight in step.layer.weights))

    @property
    def device(self) -> Device:
        return device_of_all(self.weights)

    def to(self, device: Device) -> Self:
        for weight in self.weights:
            weight.move_to(device)
        return self

    def copy(self) -> "Program":
        """Return a copy that has weights of its own."""
        return detached_copy(self, [step.layer for step in self.steps])

    def producer(self, slot: int) -> Step | None:
        return next((step for step in self.steps if step.output == slot), None)

    def slot_of(self, path: str) -> int:
        if path not in self.paths:
            raise ValueError(f"There is no layer '{path}'. {suggestion(path, self.paths)}")
        if len(self.paths[path]) > 1:
            raise ValueError(f"Layer '{path}' gives {len(self.paths[path])} outputs, not one.")
        return self.paths[path][0]

    def computing(self, outputs: list[int]) -> "Program":
        """Return the program with only the steps that these slots need."""
        needed, steps = set(outputs), []
        for step in reversed(self.steps):
            if step.output in needed:
                needed.update(step.reads)
                steps.append(step)
        return replace(self, steps=steps[::-1], outputs=outputs)

    def fused(self, training: bool, allowed: Callable[[Step], bool]) -> "Program":
        """Fold each sum and ReLU into the step before it, where nothing else reads that step.

        Outside training a batch norm is a constant scale and shift, and is folded too.
        """
        readers = Counter([*self.outputs, *(slot for step in self.steps for slot in step.reads)])
        steps: dict[int, Step] = {}  # by output slot, in order
        for step in self.steps:
            for slot in step.inputs:
                lead = steps.get(slot) if readers[slot] == 1 else None
                both = lead and allowed(lead) and allowed(step)
                is_even = len({self.shapes[each] for each in step.inputs}) == 1  # no broadcast
                if lead and both and is_even and (longer := _extend(lead, step, training)):
                    del steps[slot]
                    step = longer
                    break
            steps[step.output] = step
        return replace(self, steps=list(steps.values()))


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
