"""Layers that keep the values and change the shape."""

import math
from collections.abc import Sequence
from typing import Any

from azero.nn.arrays import Array, Shape, namespace
from azero.nn.layer import Layer


class Reshape(Layer):
    """`target_shape` leaves out the batch. One size may be -1."""

    def __init__(self, target_shape: Sequence[int], **options: Any) -> None:
        super().__init__(**options)
        self.target_shape = sizes = tuple(target_shape)
        if sizes.count(-1) > 1 or any(size != -1 and size < 1 for size in sizes):
            raise ValueError(
                f"Layer '{self.name}' needs positive sizes and one -1 at most, not {sizes}."
            )

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        rest, target = None, self.target_shape
        if None not in input_shape[1:]:
            rest, remainder = divmod(math.prod(input_shape[1:]), abs(math.prod(target)))
            if remainder or (rest != 1 and -1 not in target):
                raise self.mismatch(f"values that fill {(input_shape[0], *target)}", input_shape)
        return (input_shape[0], *(rest if size == -1 else size for size in target))

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        return namespace(x).reshape(x, self.compute_output_shape(x.shape)), x.shape

    def backward(self, shape: Shape, dy: Array) -> tuple[Any, list[Array]]:
        return namespace(dy).reshape(dy, shape), []


class Flatten(Reshape):
    def __init__(self, **options: Any) -> None:
        super().__init__((-1,), **options)
