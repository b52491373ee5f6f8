"""The plain path: the costly operations, written to the Array API for any shape and precision."""

from typing import Any, TypeAlias

from azero.nn.window import Window

Array: TypeAlias = Any  # of any library that follows the Array API standard


def namespace(array: Array) -> Any:
    return array.__array_namespace__()


def as_rows(array: Array) -> Array:
    """[..., channels] as [rows, channels]."""
    return namespace(array).reshape(array, (-1, array.shape[-1]))


def pad(x: Array, window: Window, fill: float = 0.0) -> tuple[Array, tuple[slice, ...]]:
    """Images with the border that the window needs, and the index that crops it off again."""
    batch, height, width, channels = x.shape
    (top, bottom), (left, right) = window.padding(0, height), window.padding(1, width)
    inside = (slice(None), slice(top, top + height), slice(left, left + width), slice(None))
    shape = (batch, top + height + bottom, left + width + right, channels)
    if shape == x.shape:
        return x, inside
    framed = namespace(x).full(shape, fill, dtype=x.dtype, device=x.device)
    framed[inside] = x
    return framed, inside


class PlainOps:
    """What layers and optimisers call. `TunedOps` overrides the cases that it has kernels for."""

    def matmul(self, a: Array, b: Array) -> Array:
        return a @ b

    def convolve(self, x: Array, kernel: Array, window: Window) -> Array:
        """x: [batch, height, width, in]; kernel: [rows, columns, in, out]."""
        patches = self._patches(x, window)
        y = self.matmul(as_rows(patches), as_rows(kernel))
        return namespace(x).reshape(y, (*patches.shape[:3], -1))

    def convolve_backward(
        self, x: Array, kernel: Array, window: Window, dy: Array
    ) -> tuple[Array, Array]:
        xp = namespace(x)
        dkernel = self.matmul(as_rows(self._patches(x, window)).T, as_rows(dy))
        dpatches = self.matmul(as_rows(dy), as_rows(kernel).T)
        dpatches = xp.reshape(dpatches, (*dy.shape[:3], -1, x.shape[3]))
        dframed, inside = pad(xp.zeros_like(x), window)
        for tap, (rows, columns) in enumerate(window.taps(*x.shape[1:3])):
            dframed[:, rows, columns, :] += dpatches[:, :, :, tap, :]
        return dframed[inside], xp.reshape(dkernel, kernel.shape)

    def _patches(self, x: Array, window: Window) -> Array:
        framed, _ = pad(x, window)
        taps = [framed[:, rows, columns, :] for rows, columns in window.taps(*x.shape[1:3])]
        return namespace(x).concat(taps, axis=-1)

    def sums(self, weights: Array, x: Array, centre: Array) -> Array:
        """For each channel, the sums of `weights` and of `weights * (x - centre)`: [2, channels]."""
        xp = namespace(x)
        terms = as_rows(weights), as_rows(weights * (x - centre))
        return xp.stack([xp.sum(term, axis=0, dtype=xp.float64) for term in terms])

    def moments(self, x: Array) -> Array:
        """For each channel, the sums of `x` and of its square, in float64: [2, channels]."""
        xp = namespace(x)
        rows = xp.astype(as_rows(x), xp.float64)
        return xp.stack([xp.sum(rows, axis=0), xp.sum(rows * rows, axis=0)])

    def affine(self, x: Array, scale: Array, shift: Array, skip: Array | None, relu: bool) -> Array:
        """`scale` and `shift` have one value a channel."""
        y = x * scale + shift
        y = y if skip is None else y + skip
        return self.relu(y) if relu else y

    def blend(self, a: Array, a_scale: Array, b: Array, b_scale: Array, shift: Array) -> Array:
        return a * a_scale + b * b_scale + shift

    def relu(self, x: Array) -> Array:
        return namespace(x).maximum(x, 0.0)

    def relu_backward(self, y: Array, dy: Array) -> Array:
        return namespace(y).where(y > 0, dy, 0.0)

    def pool(self, x: Array, largest: bool) -> Array:
        """The maximum or the mean over the cells of [batch, cells, channels]."""
        xp = namespace(x)
        return xp.max(x, axis=1) if largest else xp.mean(x, axis=1)

    def max_pool_backward(self, x: Array, y: Array, dy: Array) -> Array:
        """Cells that tie share the gradient."""
        xp = namespace(x)
        winners = xp.astype(x == y[:, None, :], x.dtype)
        return winners * (dy / xp.sum(winners, axis=1))[:, None, :]

    def adam(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, beta_1, beta_2, epsilon = factors
        mean, square = state
        mean += (gradient - mean) * (1 - beta_1)
        square += (gradient * gradient - square) * (1 - beta_2)
        weight[...] = keep * weight - rate * mean / (namespace(weight).sqrt(square) + epsilon)

    def rmsprop(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, rho, epsilon = factors
        (square,) = state
        square += (gradient * gradient - square) * (1 - rho)
        weight[...] = keep * weight - rate * gradient / namespace(weight).sqrt(square + epsilon)
