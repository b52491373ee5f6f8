"""Layers that keep the values and change the shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from azero.nn.arrays import Array, namespace
from azero.nn.graph import Layer, Shape


class Reshaping(Layer):
    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        return namespace(x).reshape(x, self.compute_output_shape(x.shape)), x.shape

    def backward(self, shape: Shape, dy: Array) -> tuple[Any, list[Array]]:
        return namespace(dy).reshape(dy, shape), []


@dataclass(eq=False)
class Reshape(Reshaping):
    """`target_shape` leaves out the batch. One size may be -1."""

    target_shape: Sequence[int]

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        size = math.prod(input_shape[1:])
        rest = size // max(1, math.prod(length for length in self.target_shape if length != -1))
        shape = [rest if length == -1 else length for length in self.target_shape]
        if math.prod(shape) != size or min(shape) < 1 or self.target_shape.count(-1) > 1:
            raise self.mismatch(f"values that fill {tuple(self.target_shape)}", input_shape)
        return (input_shape[0], *shape)


class Flatten(Reshaping):
    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], math.prod(input_shape[1:])
