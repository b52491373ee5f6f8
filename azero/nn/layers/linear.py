"""Dense, convolutional and embedding layers."""

from typing import Any

from azero.nn.arrays import Array, Shape, as_rows, fits, is_sparse, namespace
from azero.nn.initializers import Initializer
from azero.nn.layer import Layer
from azero.nn.layers.activation import Activation
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.window import Sizes, Window


class Linear(Layer):
    """A product with a kernel whose last two axes are [in, out], then a bias and an activation."""

    def __init__(
        self,
        activation: str | None = None,
        use_bias: bool = True,
        kernel_initializer: str | Initializer = "glorot_uniform",
        bias_initializer: str | Initializer = "zeros",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.activation, self.use_bias = activation, use_bias
        self._initializers = kernel_initializer, bias_initializer
        self._after = [Activation(activation, name=self.name)] if activation else []

    def stages(self) -> list[Layer]:
        return [self, *self._after]

    def add_kernel(self, *shape: int) -> None:
        self.kernel = self.add_weight(shape, self._initializers[0], name="kernel")
        if self.use_bias:
            self.bias = self.add_weight(shape[-1:], self._initializers[1], name="bias")

    def check_channels(self, input_shape: Shape) -> None:
        expected = (*(input_shape[:-1] or (None,)), self.kernel.shape[-2])
        if not fits(expected, input_shape):
            raise self.mismatch(f"shape {expected}", input_shape)

    def with_bias(self, y: Array) -> Array:
        return y + self.bias.value if self.use_bias else y

    def bias_gradient(self, dy: Array) -> list[Array]:
        return [namespace(dy).sum(as_rows(dy), axis=0)] if self.use_bias else []

    def folded(self, norm: BatchNormalization | None) -> tuple[Array, Array]:
        """Return the kernel and bias that do the work of this layer and a batch norm after it."""
        kernel = self.kernel.value
        bias = self.with_bias(namespace(kernel).zeros(kernel.shape[-1], dtype=kernel.dtype))
        scale, shift = norm.scale_and_shift() if norm else (1, 0)
        return kernel * scale, bias * scale + shift


class Dense(Linear):
    """Acts on the last axis of an input of any rank, or on a SciPy sparse matrix."""

    def __init__(
        self, units: int, activation: str | None = None, use_bias: bool = True, **options: Any
    ) -> None:
        super().__init__(activation, use_bias, **options)
        self.units = units

    def build(self, input_shape: Shape) -> None:
        self.add_kernel(input_shape[-1], self.units)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        self.check_channels(input_shape)
        return (*input_shape[:-1], self.units)

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        y = self.with_bias((x if is_sparse(x) else as_rows(x)) @ self.kernel.value)
        return namespace(y).reshape(y, (*x.shape[:-1], self.units)), x

    def backward(self, x: Array, dy: Array) -> tuple[Any, list[Array]]:
        if is_sparse(x):  # always a model's input, so nothing needs its gradient
            return 0.0, [x.T @ dy, *self.bias_gradient(dy)]
        dx, dkernel = as_rows(dy) @ self.kernel.value.T, as_rows(x).T @ as_rows(dy)
        return namespace(x).reshape(dx, x.shape), [dkernel, *self.bias_gradient(dy)]


class Conv2D(Linear):
    """Acts on [batch, height, width, channels]."""

    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1),
        padding: str = "valid",
        *,
        dilation_rate: Sizes = (1, 1),
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.filters, self.padding = filters, padding
        self.window = Window.of(self, kernel_size, strides, dilation_rate, padding)

    def build(self, input_shape: Shape) -> None:
        self.window.shape_after(self, input_shape)
        self.add_kernel(*self.window.size, input_shape[-1], self.filters)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        self.check_channels(input_shape)
        return (*self.window.shape_after(self, input_shape), self.filters)

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp, kernel = namespace(x), as_rows(self.kernel.value)
        shape = self.compute_output_shape(x.shape)
        patches = xp.reshape(self.window.patches(x), (-1, kernel.shape[0]))
        return self.with_bias(xp.reshape(patches @ kernel, shape)), (x, patches)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        x, patches = saved
        xp, kernel = namespace(x), self.kernel.value
        dkernel = xp.reshape(patches.T @ as_rows(dy), kernel.shape)
        dpatches = xp.reshape(as_rows(dy) @ as_rows(kernel).T, (*dy.shape[:3], -1, x.shape[3]))
        return self.window.patches_backward(x, dpatches), [dkernel, *self.bias_gradient(dy)]


class Embedding(Layer):
    """A dense layer on one-hot rows that are given by their indices."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: str | Initializer = "uniform",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.input_dim, self.output_dim = input_dim, output_dim
        self._initializer = embeddings_initializer

    def build(self, input_shape: Shape) -> None:
        shape = self.input_dim, self.output_dim
        self.embeddings = self.add_weight(shape, self._initializer, name="embeddings")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.output_dim)

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp = namespace(x)
        indices = as_indices(xp.reshape(x, (-1,)), self.input_dim, f"Layer '{self.name}'")
        rows = xp.take(self.embeddings.value, indices, axis=0)
        return xp.reshape(rows, (*x.shape, self.output_dim)), indices

    def backward(self, indices: Array, dy: Array) -> tuple[Any, list[Array]]:
        xp = namespace(dy)
        used, rows = xp.sort(xp.unique_values(indices)), xp.arange(self.input_dim, device=dy.device)
        sums = xp.astype(used[:, None] == indices, dy.dtype) @ as_rows(dy)
        # The standard cannot write at indices, so each row looks for its own sum.
        places = xp.searchsorted(used[:-1], rows)
        is_used = xp.take(used, places) == rows
        gradient = xp.where(is_used[:, None], xp.take(sums, places, axis=0), 0.0)
        return xp.zeros_like(dy[..., 0]), [gradient]


def as_indices(values: Array, count: int, owner: str) -> Array:
    xp = namespace(values)
    good = (values >= 0) & (values < count) & (values == xp.floor(values))
    if not xp.all(good):
        bad = float(values[~good][0])
        raise ValueError(f"{owner} takes whole numbers from 0 to {count - 1}, but got {bad:g}.")
    return xp.astype(values, xp.int64)
