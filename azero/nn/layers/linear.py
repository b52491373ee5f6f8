"""Dense and convolutional layers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from azero.nn.arrays import Array, as_rows, namespace
from azero.nn.graph import Layer, Shape
from azero.nn.initializers import Initializer
from azero.nn.layers.activation import Activation
from azero.nn.window import Pair, Window


@dataclass(eq=False, kw_only=True)
class Linear(Layer):
    """A product with a kernel whose last two axes are [in, out], then a bias and an activation."""

    activation: str | None = None
    use_bias: bool = True
    kernel_initializer: str | Initializer = "glorot_uniform"
    bias_initializer: str | Initializer = "zeros"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._after = [Activation(self.activation, name=self.name)] if self.activation else []

    def stages(self) -> list[Layer]:
        return [self, *self._after]

    def add_kernel(self, *shape: int) -> None:
        if min(shape) < 1:
            raise ValueError(f"Layer '{self.name}' would have an empty kernel, of shape {shape}.")
        self.kernel = self.add_weight(
            shape=shape, name="kernel", initializer=self.kernel_initializer
        )
        if self.use_bias:
            self.bias = self.add_weight(
                shape=shape[-1:], name="bias", initializer=self.bias_initializer
            )

    def check_channels(self, input_shape: Shape) -> None:
        if input_shape[-1] != (channels := self.kernel.value.shape[-2]):
            raise self.mismatch(f"shape {(*input_shape[:-1], channels)}", input_shape)

    def with_bias(self, y: Array) -> Array:
        return y + self.bias.value if self.use_bias else y

    def bias_gradient(self, dy: Array) -> list[Array]:
        return [namespace(dy).sum(as_rows(dy), axis=0)] if self.use_bias else []


@dataclass(eq=False, init=False)
class Dense(Linear):
    """Acts on the last axis of an input of any rank."""

    units: int

    def __init__(
        self, units: int, activation: str | None = None, use_bias: bool = True, **options: Any
    ) -> None:
        self.units = units
        super().__init__(activation=activation, use_bias=use_bias, **options)

    def build(self, input_shape: Shape) -> None:
        self.add_kernel(input_shape[-1], self.units)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        self.check_channels(input_shape)
        return (*input_shape[:-1], self.units)

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        y = self.with_bias(as_rows(x) @ self.kernel.value)
        return namespace(x).reshape(y, (*x.shape[:-1], self.units)), x

    def backward(self, x: Array, dy: Array) -> tuple[Any, list[Array]]:
        dx = as_rows(dy) @ self.kernel.value.T
        dkernel = as_rows(x).T @ as_rows(dy)
        return namespace(x).reshape(dx, x.shape), [dkernel, *self.bias_gradient(dy)]


@dataclass(eq=False)
class Conv2D(Linear):
    """Acts on [batch, height, width, channels]."""

    filters: int
    kernel_size: int | Sequence[int]
    strides: int | Sequence[int] = (1, 1)
    padding: str = "valid"
    _: KW_ONLY
    dilation_rate: int | Sequence[int] = (1, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.window = make_window(
            self, self.kernel_size, self.strides, self.dilation_rate, self.padding
        )

    def build(self, input_shape: Shape) -> None:
        self.add_kernel(*self.window.size, input_shape[-1], self.filters)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        self.check_channels(input_shape)
        return (*windowed_shape(self, self.window, input_shape), self.filters)

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp, kernel = namespace(x), as_rows(self.kernel.value)
        patches = xp.reshape(self.window.patches(x), (-1, kernel.shape[0]))
        y = xp.reshape(patches @ kernel, self.compute_output_shape(x.shape))
        return self.with_bias(y), (x, patches)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        x, patches = saved
        xp, kernel = namespace(x), self.kernel.value
        dkernel = xp.reshape(patches.T @ as_rows(dy), kernel.shape)
        dpatches = xp.reshape(as_rows(dy) @ as_rows(kernel).T, (*dy.shape[:3], -1, x.shape[3]))
        return self.window.patches_backward(x, dpatches), [dkernel, *self.bias_gradient(dy)]


def make_window(
    layer: Layer,
    size: int | Sequence[int],
    strides: int | Sequence[int],
    dilation: int | Sequence[int],
    padding: str,
) -> Window:
    def pair(value: int | Sequence[int]) -> Pair:
        values = tuple(value) if isinstance(value, Sequence) else (value, value)
        if len(values) != 2 or min(values) < 1:
            raise ValueError(f"Layer '{layer.name}' needs one or two positive sizes, not {value}.")
        return values

    if padding.lower() not in ("same", "valid"):
        raise ValueError(f"Layer '{layer.name}' has padding '{padding}'; use 'same' or 'valid'.")
    return Window(pair(size), pair(strides), pair(dilation), padding.lower() == "same")


def windowed_shape(layer: Layer, window: Window, input_shape: Shape) -> Shape:
    """Batch, height and width of the output."""
    if len(input_shape) != 4:
        raise layer.mismatch("[batch, height, width, channels]", input_shape)
    height, width = (window.output_length(axis, input_shape[1 + axis]) for axis in (0, 1))
    if min(height, width) < 1:
        raise layer.mismatch(f"an image that holds its {window.size} window", input_shape)
    return input_shape[0], height, width
