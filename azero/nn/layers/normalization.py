"""Batch normalisation."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from azero.nn.arrays import Array, as_rows, namespace
from azero.nn.graph import Layer, Shape
from azero.nn.initializers import Initializer


@dataclass(eq=False)
class BatchNormalization(Layer):
    """Normalises the last axis: by the batch when training, and otherwise by moving averages."""

    _: KW_ONLY
    momentum: float = 0.99
    epsilon: float = 1e-3
    gamma_initializer: str | Initializer = "ones"

    def build(self, input_shape: Shape) -> None:
        shape = input_shape[-1:]
        self.gamma = self.add_weight(shape=shape, name="gamma", initializer=self.gamma_initializer)
        self.beta = self.add_weight(shape=shape, name="beta", initializer="zeros")
        self.moving_mean = self.add_weight(
            shape=shape, name="moving_mean", initializer="zeros", trainable=False
        )
        self.moving_variance = self.add_weight(
            shape=shape, name="moving_variance", initializer="ones", trainable=False
        )

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        if input_shape[-1:] != self.gamma.value.shape:
            raise self.mismatch(f"shape {input_shape[:-1] + self.gamma.value.shape}", input_shape)
        return input_shape

    def scale_and_shift(self) -> tuple[Array, Array]:
        """What the layer amounts to outside training."""
        scale = self.gamma.value * (self.moving_variance.value + self.epsilon) ** -0.5
        return scale, self.beta.value - self.moving_mean.value * scale

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp = namespace(x)
        mean, variance = self.moving_mean.value, self.moving_variance.value
        if training:
            mean, variance = xp.mean(as_rows(x), axis=0), xp.var(as_rows(x), axis=0)
            for moving, new in ((self.moving_mean, mean), (self.moving_variance, variance)):
                moving.value[...] += (new - moving.value) * (1 - self.momentum)
        inverse_deviation = (variance + self.epsilon) ** -0.5
        normal = (x - mean) * inverse_deviation
        return normal * self.gamma.value + self.beta.value, (normal, inverse_deviation, training)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        normal, inverse_deviation, training = saved
        xp = namespace(dy)
        dgamma, dbeta = xp.sum(as_rows(dy * normal), axis=0), xp.sum(as_rows(dy), axis=0)
        if training:  # each input also moves the batch's mean and variance
            dy = dy - (dbeta + normal * dgamma) / as_rows(dy).shape[0]
        return dy * (self.gamma.value * inverse_deviation), [dgamma, dbeta]
