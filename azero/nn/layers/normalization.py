"""Batch normalisation."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from azero.nn.context import Context
from azero.nn.graph import Layer, Shape
from azero.nn.initializers import Initializer
from azero.nn.plain import Array, namespace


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

    def forward(
        self, x: Array, context: Context, skip: Array | None = None, relu: bool = False
    ) -> tuple[Array, Any]:
        """A sum with `skip` and a ReLU that follow can be done in the same pass over memory."""
        mean, variance = self.moving_mean.value, self.moving_variance.value
        if context.training:
            mean, variance = self._batch_statistics(x, context)
        inverse_deviation = (variance + self.epsilon) ** -0.5
        scale = self.gamma.value * inverse_deviation
        y = context.ops.affine(x, scale, self.beta.value - mean * scale, skip, relu)
        return y, (x, mean, inverse_deviation, scale)

    def _batch_statistics(self, x: Array, context: Context) -> tuple[Array, Array]:
        xp = namespace(x)
        moments = context.total(context.ops.moments(x)) / _rows_in_batch(x, context)
        mean = xp.astype(moments[0, :], x.dtype)
        variance = xp.astype(xp.abs(moments[1, :] - moments[0, :] ** 2), x.dtype)
        if context.leader:
            for moving, new in ((self.moving_mean, mean), (self.moving_variance, variance)):
                moving.value += (new - moving.value) * (1 - self.momentum)
        return mean, variance

    def backward(self, saved: Any, dy: Array, context: Context) -> tuple[Any, list[Array]]:
        x, mean, inverse_deviation, scale = saved
        sums = namespace(x).astype(context.ops.sums(dy, x, mean), x.dtype)
        gradients = [sums[1, :] * inverse_deviation, sums[0, :]]
        if not context.training:
            return dy * scale, gradients
        # Each input also moves the batch's mean and variance, and through them every output.
        means = context.total(sums) * (-scale / _rows_in_batch(x, context))
        slope = means[1, :] * inverse_deviation**2
        return context.ops.blend(dy, scale, x, slope, means[0, :] - slope * mean), gradients


def _rows_in_batch(x: Array, context: Context) -> int:
    return int(round(math.prod(x.shape[:-1]) / context.share))
