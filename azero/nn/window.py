"""Where a sliding window falls on an image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from azero.nn.arrays import Array, Shape, namespace
from azero.nn.layer import Layer

Pair = tuple[int, int]
Sizes = int | Sequence[int]


@dataclass(frozen=True)
class Window:
    size: Pair
    strides: Pair
    dilation: Pair
    same: bool  # pad so that the output has ceil(input / stride) cells

    @classmethod
    def of(
        cls, layer: Layer, size: Sizes, strides: Sizes, dilation: Sizes, padding: str
    ) -> "Window":
        def pair(value: Sizes) -> Pair:
            values = tuple(map(int, value if isinstance(value, Sequence) else (value, value)))
            if len(values) != 2 or min(values) < 1:
                raise ValueError(
                    f"Layer '{layer.name}' needs one or two positive sizes, not {value}."
                )
            return values

        if padding.lower() not in ("same", "valid"):
            raise ValueError(
                f"Layer '{layer.name}' has padding '{padding}'; use 'same' or 'valid'."
            )
        return cls(pair(size), pair(strides), pair(dilation), padding.lower() == "same")

    def output_length(self, axis: int, length: int) -> int:
        reach = 1 if self.same else self._reach(axis)
        return (length - reach) // self.strides[axis] + 1

    def padding(self, axis: int, length: int) -> Pair:
        """Return the cells of padding before and after. As in Keras, an odd one goes after."""
        needed = (self.output_length(axis, length) - 1) * self.strides[axis] + self._reach(axis)
        total = max(needed - length, 0)
        return total // 2, total - total // 2

    def shape_after(self, layer: Layer, input_shape: Shape) -> Shape:
        """Return the batch, height and width of the output."""
        if len(input_shape) != 4:
            raise layer.mismatch("shape (batch, height, width, channels)", input_shape)
        sizes = [
            size and self.output_length(axis, size) for axis, size in enumerate(input_shape[1:3])
        ]
        if any(size is not None and size < 1 for size in sizes):
            smallest = input_shape[0], self._reach(0), self._reach(1), input_shape[3]
            raise layer.mismatch(f"an image of at least {smallest}", input_shape)
        return (input_shape[0], *sizes)

    def patches(self, x: Array, fill: float = 0.0) -> Array:
        """Return what the window sees, as [batch, row, column, cell of the window, channel]."""
        framed, _ = self._frame(x, fill)
        seen = [framed[:, rows, columns, :] for rows, columns in self._taps(*x.shape[1:3])]
        return namespace(x).stack(seen, axis=3)

    def patches_backward(self, x: Array, dpatches: Array) -> Array:
        dframed, inside = self._frame(namespace(x).zeros_like(x), 0.0)
        for tap, (rows, columns) in enumerate(self._taps(*x.shape[1:3])):
            dframed[:, rows, columns, :] += dpatches[:, :, :, tap, :]
        return dframed[inside]

    def _frame(self, x: Array, fill: float) -> tuple[Array, tuple[slice, ...]]:
        """Return the images with their padding, and the index that crops it off again."""
        batch, height, width, channels = x.shape
        (top, bottom), (left, right) = self.padding(0, height), self.padding(1, width)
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
