"""The tuned path: numba kernels in place of the plain operations, for float32 NumPy arrays."""

import numpy as np

from azero.nn.kernels import channelwise, convolution, matmul, updates
from azero.nn.kernels.memory import flat
from azero.nn.plain import Array, PlainOps, as_rows
from azero.nn.window import Window

_POINTWISE = (1, 1), (1, 1)


def fits_winograd(window: Window, height: int, width: int) -> bool:
    ordinary = (window.size, window.strides, window.dilation) == ((3, 3), (1, 1), (1, 1))
    return ordinary and max(height, width) <= convolution.LARGEST_SIDE


def is_pointwise(window: Window) -> bool:
    return (window.size, window.strides) == _POINTWISE


class TunedOps(PlainOps):
    matmul = staticmethod(matmul.matmul)
    affine = staticmethod(channelwise.affine)
    blend = staticmethod(channelwise.blend)
    relu_backward = staticmethod(channelwise.relu_backward)
    pool = staticmethod(channelwise.pool)
    max_pool_backward = staticmethod(channelwise.max_pool_backward)

    def convolve(self, x: Array, kernel: Array, window: Window) -> Array:
        if fits_winograd(window, *x.shape[1:3]):
            return convolution.convolve(x, kernel, int(window.same))
        if is_pointwise(window):
            return self.matmul(as_rows(x), kernel[0, 0]).reshape(*x.shape[:3], -1)
        return super().convolve(x, kernel, window)

    def convolve_backward(
        self, x: Array, kernel: Array, window: Window, dy: Array
    ) -> tuple[Array, Array]:
        if fits_winograd(window, *x.shape[1:3]):
            return convolution.convolve_backward(x, kernel, int(window.same), dy)
        if is_pointwise(window):
            dx = self.matmul(as_rows(dy), kernel[0, 0].T)
            return dx.reshape(x.shape), self.matmul(as_rows(x).T, as_rows(dy))[None, None]
        return super().convolve_backward(x, kernel, window, dy)

    def sums(self, weights: Array, x: Array, centre: Array) -> Array:
        return channelwise.sums(weights, np.zeros_like(centre), x, centre)

    def moments(self, x: Array) -> Array:
        # Summing around a sample keeps the variance exact in float32, however large the mean.
        rows = x.reshape(-1, x.shape[-1])
        sample = rows[len(rows) // 2]
        totals = channelwise.sums(x, sample, x, sample)
        shift = len(rows) * sample.astype(np.float64)
        totals[1] += sample * (2 * totals[0] + shift)
        totals[0] += shift
        return totals

    def adam(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, beta_1, beta_2, epsilon = factors
        values = np.array([keep, rate, 1 - beta_1, 1 - beta_2, epsilon], np.float32)
        updates.adam(weight.ravel(), flat(gradient), state[0].ravel(), state[1].ravel(), values)

    def rmsprop(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, rho, epsilon = factors
        values = np.array([keep, rate, 1 - rho, epsilon], np.float32)
        updates.rmsprop(weight.ravel(), flat(gradient), state[0].ravel(), values)


_PLAIN, _TUNED = PlainOps(), TunedOps()


def ops_for(array: Array) -> PlainOps:
    return _TUNED if isinstance(array, np.ndarray) and array.dtype == np.float32 else _PLAIN
