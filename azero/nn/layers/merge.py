"""Layers that join several inputs."""

import math
from itertools import accumulate, pairwise
from typing import Any

from azero.nn.arrays import Array, Shape, fits, namespace
from azero.nn.layer import Layer


def raised_shape(shape: Shape, rank: int) -> Shape:
    """As in Keras, an input of lower rank gets axes of size 1 just after the batch."""
    return (shape[0], *[1] * (rank - len(shape)), *shape[1:])


class Elementwise(Layer):
    """Axes of size 1 are broadcast."""

    merges = True

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        rank = max(map(len, input_shape))
        result = raised_shape(input_shape[0], rank)
        for shape in input_shape[1:]:
            pairs = list(zip(result, raised_shape(shape, rank), strict=True))
            if any(len({a, b} - {None, 1}) > 1 for a, b in pairs):
                raise self.mismatch(f"shape {result}, or one that broadcasts with it", shape)
            result = tuple(b if a == 1 or (a is None and b != 1) else a for a, b in pairs)
        return result

    def aligned(self, arrays: list[Array]) -> list[Array]:
        self.compute_output_shape([x.shape for x in arrays])
        rank = max(x.ndim for x in arrays)
        return [namespace(x).reshape(x, raised_shape(x.shape, rank)) for x in arrays]


def _summed_to(shape: Shape, gradient: Array) -> Array:
    """Sum a gradient over the axes that were broadcast."""
    if shape == gradient.shape:
        return gradient
    xp = namespace(gradient)
    axes = tuple(i for i, size in enumerate(raised_shape(shape, gradient.ndim)) if size == 1)
    return xp.reshape(xp.sum(gradient, axis=axes), shape)


class Add(Elementwise):
    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        first, *others = self.aligned(x)
        return sum(others, first), [term.shape for term in x]

    def backward(self, shapes: list[Shape], dy: Array) -> tuple[Any, list[Array]]:
        return [_summed_to(shape, dy) for shape in shapes], []


class Multiply(Elementwise):
    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        first, *others = self.aligned(x)
        return math.prod(others, start=first), x

    def backward(self, x: list[Array], dy: Array) -> tuple[Any, list[Array]]:
        factors = self.aligned(x)
        products = (math.prod(factors[:i] + factors[i + 1 :], start=dy) for i in range(len(x)))
        return [
            _summed_to(one.shape, product) for one, product in zip(x, products, strict=True)
        ], []


class Concatenate(Layer):
    merges = True

    def __init__(self, axis: int = -1, **options: Any) -> None:
        super().__init__(**options)
        self.axis = axis

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        axis, result = self.axis_of(self.axis, input_shape[0]), input_shape[0]
        for shape in input_shape[1:]:
            if not fits((*result[:axis], None, *result[axis + 1 :]), shape):
                raise self.mismatch(f"shape {result} on every axis but {self.axis}", shape)
            length = result[axis] and shape[axis] and result[axis] + shape[axis]
            known = [a or b for a, b in zip(result, shape, strict=True)]
            result = (*known[:axis], length, *known[axis + 1 :])
        return result

    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        ends = [0, *accumulate(part.shape[self.axis] for part in x)]
        return namespace(x[0]).concat(x, axis=self.axis), ends

    def backward(self, ends: list[int], dy: Array) -> tuple[Any, list[Array]]:
        before = (slice(None),) * (self.axis % dy.ndim)
        return [dy[(*before, slice(start, end), ...)] for start, end in pairwise(ends)], []
