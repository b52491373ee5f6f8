"""Functions applied to each value, or along one axis."""

from typing import Any

from azero.errors import suggestion
from azero.nn import initializers
from azero.nn.arrays import Array, Shape, namespace
from azero.nn.layer import Layer

FUNCTIONS = ("linear", "relu", "sigmoid", "softmax", "tanh")


def log_softmax(logits: Array, axis: int = -1) -> Array:
    xp = namespace(logits)
    shifted = logits - xp.max(logits, axis=axis, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=axis, keepdims=True))


class Activation(Layer):
    axis = -1  # of a softmax

    def __init__(self, activation: str, **options: Any) -> None:
        super().__init__(**options)
        self.activation = activation
        if activation not in FUNCTIONS:
            raise ValueError(
                f"Layer '{self.name}' has the unknown activation '{activation}'. "
                + suggestion(str(activation), FUNCTIONS)
            )

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        if self.activation == "softmax":
            self.axis_of(self.axis, input_shape)
        return input_shape

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp = namespace(x)
        match self.activation:
            case "relu":
                y = xp.maximum(x, 0.0)
            case "sigmoid":
                y = xp.exp(-xp.logaddexp(-x, 0.0))  # this form cannot overflow
            case "softmax":
                y = xp.exp(log_softmax(x, self.axis))
            case "tanh":
                y = xp.tanh(x)
            case _:
                y = x
        return y, y

    def backward(self, y: Array, dy: Array) -> tuple[Any, list[Array]]:
        match self.activation:
            case "relu":
                dx = namespace(y).where(y > 0, dy, 0.0)
            case "sigmoid":
                dx = dy * y * (1 - y)
            case "softmax":
                dx = y * (dy - namespace(y).sum(dy * y, axis=self.axis, keepdims=True))
            case "tanh":
                dx = dy * (1 - y * y)
            case _:
                dx = dy
        return dx, []


class ReLU(Activation):
    def __init__(self, **options: Any) -> None:
        super().__init__("relu", **options)


class Softmax(Activation):
    def __init__(self, axis: int = -1, **options: Any) -> None:
        super().__init__("softmax", **options)
        self.axis = axis


class Dropout(Layer):
    def __init__(self, rate: float, *, seed: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        if not 0 <= rate < 1:
            raise ValueError(f"Layer '{self.name}' needs a rate from 0 up to 1, not {rate}.")
        self.rate, self.rng = rate, initializers.generator(seed)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def draw_factors(self, shape: Shape) -> Array:
        return (self.rng.random(shape, "float32") >= self.rate) / (1 - self.rate)

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        if not training:
            return x, 1.0
        factors = namespace(x).asarray(self.draw_factors(x.shape), dtype=x.dtype, device=x.device)
        return x * factors, factors

    def backward(self, factors: Array, dy: Array) -> tuple[Any, list[Array]]:
        return dy * factors, []


def applies(layer: Layer, function: str) -> bool:
    return isinstance(layer, Activation) and layer.is_built_in and layer.activation == function
