"""Layers that reduce each channel over the cells."""

from typing import Any, ClassVar

from azero.nn.arrays import Array, namespace
from azero.nn.graph import Layer, Shape


class GlobalPooling(Layer):
    rank: ClassVar[int]  # of the input, with batch and channels
    largest: ClassVar[bool]  # the maximum, not the mean

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        if len(input_shape) != self.rank:
            raise self.mismatch(f"{self.rank} axes", input_shape)
        return input_shape[0], input_shape[-1]

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp = namespace(x)
        cells = xp.reshape(x, (x.shape[0], -1, x.shape[-1]))
        y = xp.max(cells, axis=1) if self.largest else xp.mean(cells, axis=1)
        return y, (x.shape, cells, y)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        shape, cells, y = saved
        xp = namespace(dy)
        if self.largest:  # cells that tie share the gradient
            winners = xp.astype(cells == y[:, None, :], dy.dtype)
            dx = winners * (dy / xp.sum(winners, axis=1))[:, None, :]
        else:
            dx = xp.repeat(dy[:, None, :] / cells.shape[1], cells.shape[1], axis=1)
        return xp.reshape(dx, shape), []


class GlobalAveragePooling1D(GlobalPooling):
    rank, largest = 3, False


class GlobalAveragePooling2D(GlobalPooling):
    rank, largest = 4, False


class GlobalMaxPooling1D(GlobalPooling):
    rank, largest = 3, True


class GlobalMaxPooling2D(GlobalPooling):
    rank, largest = 4, True
