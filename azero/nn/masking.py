"""Layers on a padded batch. A mask has the shape of its array, and is false on the padding.

Padding holds zeros between layers, and takes no part in any sum, maximum or statistic.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from azero.nn.arrays import Array, as_rows, namespace
from azero.nn.layer import Layer
from azero.nn.layers.activation import Activation, Dropout, applies
from azero.nn.layers.linear import Conv2D, Dense, Embedding
from azero.nn.layers.merge import Concatenate, Elementwise
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.layers.pooling import GlobalPooling
from azero.nn.layers.reshaping import Reshape

LOWEST_LOGIT = -1e30

Backward = Callable[[Array], tuple[Any, list[Array]]]


def fill(array: Array, mask: Array | None, value: float = 0.0) -> Array:
    return array if mask is None else namespace(array).where(mask, array, value)


class Masked(Layer):
    """Stands in for a layer during one pass. After `forward`, `mask` is that of the output."""

    def __init__(self, layer: Layer, masks: list[Array | None]) -> None:
        self.name, self.merges, self._weights = layer.name, layer.merges, layer.weights
        self._layer, self._masks = layer, masks
        self.mask: Array | None = None

    @property
    def is_built_in(self) -> bool:
        return self._layer.is_built_in

    def forward(self, x: Any, training: bool) -> tuple[Array, Any]:
        layer, mask = self._layer, self._masks[0]
        if isinstance(layer, GlobalPooling):
            return _pool(layer, x, mask)
        if isinstance(layer, BatchNormalization) and layer.is_channels_last(x.shape):
            self.mask = mask
            return _on_real_rows(layer, x, mask, training)
        y, saved = layer.forward(
            fill(x, mask, LOWEST_LOGIT) if applies(layer, "softmax") else x, training
        )
        xs = x if layer.merges else [x]
        xp = namespace(y)
        pairs = zip(xs, self._masks, strict=True)
        masks = [xp.ones_like(one, dtype=xp.bool) if own is None else own for one, own in pairs]
        self.mask = xp.broadcast_to(_output_mask(layer, masks), y.shape)
        return fill(y, self.mask), lambda dy: layer.backward(saved, dy)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        backward: Backward = saved
        return backward(fill(dy, self.mask))


def _pool(layer: GlobalPooling, x: Array, mask: Array) -> tuple[Array, Backward]:
    """An example with no cells gives zeros."""
    xp = namespace(x)
    real = xp.mean(
        xp.astype(mask, x.dtype), axis=tuple(range(1, x.ndim - 1)), keepdims=layer.keepdims
    )
    factor = xp.astype(real > 0, x.dtype) / (1.0 if layer.largest else fill(real, real > 0, 1.0))
    y, saved = layer.forward(fill(x, mask, LOWEST_LOGIT) if layer.largest else x, False)
    return y * factor, lambda dy: layer.backward(saved, dy * factor)


def _on_real_rows(layer: Layer, x: Array, mask: Array, training: bool) -> tuple[Array, Backward]:
    xp, rows = namespace(x), mask[..., 0]
    shape = (-1, *[1] * (x.ndim - 2), x.shape[-1])  # so that the layer's axis keeps its number

    def spread(values: Array) -> Array:
        padded = xp.zeros_like(x)
        padded[rows] = as_rows(values)
        return padded

    def backward(dy: Array) -> tuple[Any, list[Array]]:
        dx, dweights = layer.backward(saved, xp.reshape(dy[rows], shape))
        return spread(dx), dweights

    y, saved = layer.forward(xp.reshape(x[rows], shape), training)
    return spread(y), backward


def _output_mask(layer: Layer, masks: list[Array]) -> Array:
    mask, xp = masks[0], namespace(masks[0])
    if isinstance(layer, Activation | Dropout):
        return mask
    if isinstance(layer, Embedding):
        return mask[..., None]
    if isinstance(layer, Elementwise):
        return reduce(operator.and_, layer.aligned(masks))
    if isinstance(layer, Concatenate) or (
        isinstance(layer, Reshape) and _keeps_padding_last(layer, mask)
    ):
        return layer.forward(layer.one_or_all(masks), False)[0]
    # A convolution may read the padding where it would have read its own border of zeros.
    in_place = isinstance(layer, Conv2D) and layer.window.same and layer.window.strides == (1, 1)
    pointwise = isinstance(layer, Conv2D) and layer.window.size == layer.window.strides == (1, 1)
    if isinstance(layer, Dense) or in_place or pointwise or layer.supports_masking:
        return xp.all(mask, axis=-1, keepdims=True)
    raise ValueError(
        f"Layer '{layer.name}' cannot take a ragged batch, since padding would change its result. "
        "Give it examples of one size at a time."
    )


def _keeps_padding_last(layer: Reshape, mask: Array) -> bool:
    xp = namespace(mask)
    flat = xp.reshape(mask, (mask.shape[0], -1))
    return layer.target_shape[0] == -1 and not xp.any(flat[:, 1:] & ~flat[:, :-1])
