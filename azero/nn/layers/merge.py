"""Layers that join several inputs."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, ClassVar

from azero.nn.arrays import Array, namespace
from azero.nn.graph import Layer, Shape


class Add(Layer):
    merges = True

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        for shape in input_shape:
            if shape != input_shape[0]:
                raise self.mismatch(f"shape {input_shape[0]} for every input", shape)
        return input_shape[0]

    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        return sum(x[1:], x[0]), len(x)

    def backward(self, count: int, dy: Array) -> tuple[Any, list[Array]]:
        return [dy] * count, []


@dataclass(eq=False)
class Concatenate(Layer):
    axis: int = -1

    merges: ClassVar[bool] = True

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        first = input_shape[0]
        if not 0 < abs(self.axis) < len(first):
            raise self.mismatch(f"an axis {self.axis} other than the batch", first)
        axis = self.axis % len(first)
        before, after = first[:axis], first[axis + 1 :]
        for shape in input_shape:
            if len(shape) != len(first) or (shape[:axis], shape[axis + 1 :]) != (before, after):
                raise self.mismatch(f"shape {first} on every axis but {self.axis}", shape)
        return (*before, sum(shape[axis] for shape in input_shape), *after)

    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        ends = [0, *accumulate(part.shape[self.axis] for part in x)]
        return namespace(x[0]).concat(x, axis=self.axis), ends

    def backward(self, ends: list[int], dy: Array) -> tuple[Any, list[Array]]:
        before = (slice(None),) * (self.axis % dy.ndim)
        return [dy[(*before, slice(start, end), ...)] for start, end in pairwise(ends)], []
