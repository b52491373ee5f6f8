"""Where a sliding window falls on an image."""

from collections.abc import Iterator
from dataclasses import dataclass

from azero.nn.arrays import Array, namespace

Pair = tuple[int, int]


@dataclass(frozen=True)
class Window:
    size: Pair
    strides: Pair
    dilation: Pair
    same: bool  # pad so that the output has ceil(input / stride) cells

    def output_length(self, axis: int, length: int) -> int:
        reach = 1 if self.same else self._reach(axis)
        return (length - reach) // self.strides[axis] + 1

    def _padding(self, axis: int, length: int) -> Pair:
        """Cells before and after. As in Keras, an odd one goes after."""
        needed = (self.output_length(axis, length) - 1) * self.strides[axis] + self._reach(axis)
        total = max(needed - length, 0)
        return total // 2, total - total // 2

    def patches(self, x: Array, fill: float = 0.0) -> Array:
        """What the window sees: [batch, row, column, cell of the window, channel]."""
        framed, _ = self._frame(x, fill)
        seen = [framed[:, rows, columns, :] for rows, columns in self._taps(*x.shape[1:3])]
        return namespace(x).stack(seen, axis=3)

    def patches_backward(self, x: Array, dpatches: Array) -> Array:
        dframed, inside = self._frame(namespace(x).zeros_like(x), 0.0)
        for tap, (rows, columns) in enumerate(self._taps(*x.shape[1:3])):
            dframed[:, rows, columns, :] += dpatches[:, :, :, tap, :]
        return dframed[inside]

    def _frame(self, x: Array, fill: float) -> tuple[Array, tuple[slice, ...]]:
        """Images with their padding, and the index that crops it off again."""
        batch, height, width, channels = x.shape
        (top, bottom), (left, right) = self._padding(0, height), self._padding(1, width)
        inside = (slice(None), slice(top, top + height), slice(left, left + width), slice(None))
        shape = (batch, top + height + bottom, left + width + right, channels)
        framed = namespace(x).full(shape, fill, dtype=x.dtype, device=x.device)
        framed[inside] = x
        return framed, inside

    def _taps(self, height: int, width: int) -> Iterator[tuple[slice, slice]]:
        """For each cell of the window, the rows and columns of the padded image that it visits."""
        for rows in self._slices(0, height):
            for columns in self._slices(1, width):
                yield rows, columns

    def _reach(self, axis: int) -> int:
        return (self.size[axis] - 1) * self.dilation[axis] + 1

    def _slices(self, axis: int, length: int) -> Iterator[slice]:
        stride = self.strides[axis]
        span = (self.output_length(axis, length) - 1) * stride + 1
        for start in range(0, self._reach(axis), self.dilation[axis]):
            yield slice(start, start + span, stride)
