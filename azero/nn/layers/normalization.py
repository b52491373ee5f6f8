"""Batch normalisation."""

from typing import Any

from azero.nn.arrays import Array, Shape, as_rows, namespace
from azero.nn.initializers import Initializer
from azero.nn.layer import Layer


class BatchNormalization(Layer):
    """Normalises by the batch when training, and otherwise, or if frozen, by moving averages."""

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: str | Initializer = "zeros",
        gamma_initializer: str | Initializer = "ones",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if not (0 <= momentum <= 1 and epsilon > 0):
            raise ValueError(
                f"Layer '{self.name}' needs a momentum from 0 to 1, and an epsilon above 0."
            )
        self.axis, self.momentum, self.epsilon = axis, momentum, epsilon
        self.center, self.scale = center, scale
        self._initializers = gamma_initializer, beta_initializer

    def build(self, input_shape: Shape) -> None:
        shape = (input_shape[self.axis_of(self.axis, input_shape)],)
        if self.scale:
            self.gamma = self.add_weight(shape, self._initializers[0], name="gamma")
        if self.center:
            self.beta = self.add_weight(shape, self._initializers[1], name="beta")
        self.moving_mean = self.add_weight(shape, "zeros", name="moving_mean", trainable=False)
        self.moving_variance = self.add_weight(
            shape, "ones", name="moving_variance", trainable=False
        )

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        axis = self.axis_of(self.axis, input_shape)
        expected = (*input_shape[:axis], *self.moving_mean.shape, *input_shape[axis + 1 :])
        if input_shape[axis] not in (None, expected[axis]):
            raise self.mismatch(f"shape {expected}", input_shape)
        return expected

    def is_channels_last(self, shape: Shape) -> bool:
        return self.axis_of(self.axis, shape) == len(shape) - 1

    def scale_and_shift(self) -> tuple[Array, Array]:
        """Return the scale and the shift that the layer applies outside training."""
        gamma, beta = self._gamma_and_beta()
        scale = gamma * (self.moving_variance.value + self.epsilon) ** -0.5
        return scale, beta - self.moving_mean.value * scale

    def _gamma_and_beta(self) -> tuple[Array, Array]:
        return self.gamma.value if self.scale else 1.0, self.beta.value if self.center else 0.0

    def forward(self, x: Array, training: bool) -> tuple[Array, Any]:
        xp, by_batch = namespace(x), training and self.trainable
        x = xp.moveaxis(x, self.axis, -1)
        mean, variance = self.moving_mean.value, self.moving_variance.value
        if by_batch:
            mean, variance = xp.mean(as_rows(x), axis=0), xp.var(as_rows(x), axis=0)
            for moving, new in ((self.moving_mean, mean), (self.moving_variance, variance)):
                moving.value[...] += (new - moving.value) * (1 - self.momentum)
        inverse_deviation = (variance + self.epsilon) ** -0.5
        normal, (gamma, beta) = (x - mean) * inverse_deviation, self._gamma_and_beta()
        y = xp.moveaxis(normal * gamma + beta, -1, self.axis)
        return y, (normal, gamma * inverse_deviation, by_batch)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        normal, scale, by_batch = saved
        xp = namespace(dy)
        dy = xp.moveaxis(dy, self.axis, -1)
        dgamma, dbeta = xp.sum(as_rows(dy * normal), axis=0), xp.sum(as_rows(dy), axis=0)
        if by_batch:  # each input also moves the batch's mean and variance
            dy = dy - (dbeta + normal * dgamma) / as_rows(dy).shape[0]
        return xp.moveaxis(dy * scale, -1, self.axis), [dgamma] * self.scale + [dbeta] * self.center
