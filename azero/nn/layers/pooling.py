"""Layers that reduce each channel over a window, or over all cells."""

import math
from typing import Any, ClassVar

from azero.nn.arrays import Array, Shape, namespace
from azero.nn.layer import Layer
from azero.nn.window import Sizes, Window


def _shares_of_maximum(values: Array, largest: Array, axis: int) -> Array:
    """Cells that tie share the gradient."""
    xp = namespace(values)
    winners = xp.astype(values == xp.expand_dims(largest, axis=axis), values.dtype)
    return winners / xp.maximum(xp.sum(winners, axis=axis, keepdims=True), 1.0)


class GlobalPooling(Layer):
    rank: ClassVar[int]  # of the input, with batch and channels
    largest: ClassVar[bool]  # the maximum, not the mean

    def __init__(self, *, keepdims: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.keepdims = keepdims

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        if len(input_shape) != self.rank:
            raise self.mismatch(f"a shape of {self.rank} axes", input_shape)
        return (input_shape[0], *[1] * (self.rank - 2) * self.keepdims, input_shape[-1])

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp = namespace(x)
        cells = xp.reshape(x, (x.shape[0], math.prod(x.shape[1:-1]), x.shape[-1]))
        y = xp.max(cells, axis=1) if self.largest else xp.mean(cells, axis=1)
        return xp.reshape(y, self.compute_output_shape(x.shape)), (x.shape, cells, y)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        shape, cells, y = saved
        xp = namespace(dy)
        if self.largest:
            shares = _shares_of_maximum(cells, y, axis=1)
        else:
            shares = xp.full_like(cells, 1 / cells.shape[1])
        return xp.reshape(shares * xp.reshape(dy, y.shape)[:, None, :], shape), []


class GlobalAveragePooling1D(GlobalPooling):
    rank, largest = 3, False


class GlobalAveragePooling2D(GlobalPooling):
    rank, largest = 4, False


class GlobalMaxPooling1D(GlobalPooling):
    rank, largest = 3, True


class GlobalMaxPooling2D(GlobalPooling):
    rank, largest = 4, True


class WindowPooling(Layer):
    """Padding takes no part in a maximum or a mean."""

    largest: ClassVar[bool]

    def __init__(
        self,
        pool_size: Sizes = (2, 2),
        strides: Sizes | None = None,
        padding: str = "valid",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.window = Window.of(
            self, pool_size, pool_size if strides is None else strides, 1, padding
        )

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*self.window.shape_after(self, input_shape), input_shape[-1])

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp = namespace(x)
        if self.largest:
            patches = self.window.patches(x, -math.inf)
            y = xp.max(patches, axis=3)
            return y, (x, patches, y)
        inside = self.window.patches(xp.ones_like(x[:1, :, :, :1]))
        shares = inside / xp.sum(inside, axis=3, keepdims=True)
        return xp.sum(self.window.patches(x) * shares, axis=3), (x, shares, None)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        x, seen, y = saved
        shares = _shares_of_maximum(seen, y, axis=3) if self.largest else seen
        return self.window.patches_backward(x, shares * dy[:, :, :, None, :]), []


class MaxPooling2D(WindowPooling):
    largest = True


class AveragePooling2D(WindowPooling):
    largest = False
