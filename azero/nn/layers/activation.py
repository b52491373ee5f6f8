"""Functions applied to each value, or to each row."""

from dataclasses import dataclass
from typing import Any

from azero.errors import suggestion
from azero.nn.arrays import Array, namespace
from azero.nn.graph import Layer

FUNCTIONS = ("linear", "relu", "sigmoid", "softmax", "tanh")


def log_softmax(logits: Array) -> Array:
    xp = namespace(logits)
    shifted = logits - xp.max(logits, axis=-1, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=-1, keepdims=True))


@dataclass(eq=False)
class Activation(Layer):
    activation: str

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.activation not in FUNCTIONS:
            raise ValueError(
                f"Layer '{self.name}' has the unknown activation '{self.activation}'. "
                + suggestion(self.activation, FUNCTIONS)
            )

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp = namespace(x)
        match self.activation:
            case "relu":
                y = xp.maximum(x, 0.0)
            case "sigmoid":
                y = (1 + xp.tanh(x / 2)) / 2  # this form cannot overflow
            case "softmax":
                y = xp.exp(log_softmax(x))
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
                dx = y * (dy - namespace(y).sum(dy * y, axis=-1, keepdims=True))
            case "tanh":
                dx = dy * (1 - y * y)
            case _:
                dx = dy
        return dx, []


class ReLU(Activation):
    def __init__(self, *, name: str = "") -> None:
        super().__init__("relu", name=name)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name}


class Softmax(Activation):
    """Over the last axis."""

    def __init__(self, *, name: str = "") -> None:
        super().__init__("softmax", name=name)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name}


def applies(layer: Layer, function: str) -> bool:
    return isinstance(layer, Activation) and layer.activation == function
