"""Records dense layers, and convolutions of size 1 and 3."""

from collections.abc import Callable
from typing import Any

import numpy as np

from azero.nn.kernels import amx, channelwise, convolution, matmul, memory, quantized, winograd
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.tape import FirstBoard
from azero.nn.layers.linear import Conv2D, Linear
from azero.nn.program import Step
from azero.nn.tuned.recorder import Buffer, Recorder
from azero.nn.tuned.three_by_three import Bfloat16, Packed, Quantized, Winograd

Backward = Callable[[Buffer], None]

_FEWEST_BFLOAT16_CHANNELS = 32  # with fewer, the rounding costs what the products save


def record(recorder: Recorder, step: Step, x: Buffer, skip: Buffer | None, y: Buffer) -> Backward:
    layer = step.layer
    assert isinstance(layer, Linear)
    product = _product_for(layer, x.shape, recorder.team.approximate)
    assert product
    if not recorder.training:
        frozen = Quantized() if recorder.team.quantize and _suits_bytes(product, x, y) else product
        packed, bias = recorder.shared(step, lambda: _fold(step, layer, frozen.pack))
        frozen.forward(recorder, x, packed, recorder.epilogue(y, bias, skip, step.relu), y)
        y.is_rectified = step.relu
        return lambda _: None

    in_bfloat16 = recorder.team.approximate and _suits_bfloat16(product, x, y)
    trained = Bfloat16(x, y) if in_bfloat16 else product
    kernel, bias = layer.kernel.value, memory.zeros(y.pitch)
    if layer.use_bias:
        recorder.crop(layer.bias.value, bias[: y.shape[-1]])
    end = recorder.epilogue(y, bias, skip, step.relu)
    trained.forward(recorder, x, trained.prepare(recorder, kernel), end, y)

    def backward(dy: Buffer) -> None:
        if layer.use_bias or step.relu:
            sums = recorder.scratch(2, y.pitch)
            dy = gate_and_sum(recorder, dy, y if step.relu else None, sums)
            if layer.use_bias:
                recorder.crop(sums[0], recorder.gradient_of(layer.bias))
        if skip:
            recorder.add_gradient(skip, dy)
        dkernel = recorder.gradient_of(layer.kernel)
        aligned = y.pitch == y.shape[-1]
        wide = dkernel if aligned else recorder.scratch(*kernel.shape[:-1], y.pitch)
        trained.backward(recorder, x, kernel, dy, wide)
        if not aligned:
            recorder.crop(wide, dkernel)

    return backward


def gate_and_sum(recorder: Recorder, dy: Buffer, relu: Buffer | None, sums: Floats) -> Buffer:
    """Return the gradient before the ReLU whose output is `relu`, and sum it by channel."""
    gated = recorder.buffer(dy.shape) if relu else dy
    zeros = memory.zeros(dy.pitch)
    gate = relu is not None, relu or dy, memory.padded(np.ones(dy.pitch)), zeros, gated
    arguments = dy.rows, dy.pitch, dy, gate, dy, zeros, sums
    recorder.call(channelwise.gate_and_sum, FirstBoard(), *arguments)
    return gated


def has_kernel(layer: Linear, shape: tuple[int, ...]) -> bool:
    return not isinstance(layer, Conv2D) or _is_pointwise(layer) or _suits_winograd(layer, shape)


def _is_pointwise(layer: Conv2D) -> bool:
    return layer.window.size == layer.window.strides == (1, 1)


def _suits_winograd(layer: Conv2D, shape: tuple[int, ...]) -> bool:
    window = layer.window
    is_ordinary = window.size == (3, 3) and window.strides == window.dilation == (1, 1)
    return is_ordinary and max(shape[:2]) <= convolution.LARGEST_SIDE


def group_size(layer: Linear, shape: tuple[int, ...], approximate: bool) -> int:
    """Return how many boards the layer is fastest on at once, or 0 if that does not matter."""
    product = _product_for(layer, shape, approximate)
    return product.sizes.group if isinstance(product, Winograd) else 0


def _product_for(
    layer: Linear, shape: tuple[int, ...], approximate: bool
) -> "_Pointwise | Winograd | None":
    if not isinstance(layer, Conv2D) or _is_pointwise(layer):
        return _Pointwise()
    if not _suits_winograd(layer, shape):
        return None
    height, width, channels = shape
    tiling = winograd.tiling(height, width, int(layer.window.same), approximate)
    return Winograd(tiling, channels, layer.filters)


def _is_same_3x3(product: "_Pointwise | Winograd", x: Buffer, y: Buffer) -> bool:
    """Its channels must fill whole vectors, since the padding may hold stale values."""
    return isinstance(product, Winograd) and x.shape[:2] == y.shape[:2] and x.pitch == x.shape[-1]


def _suits_bfloat16(product: "_Pointwise | Winograd", x: Buffer, y: Buffer) -> bool:
    """A network's input keeps its digits."""
    is_hidden = x.needs_gradient and y.pitch == y.shape[-1]
    is_wide = min(x.pitch, y.pitch) >= _FEWEST_BFLOAT16_CHANNELS
    return _is_same_3x3(product, x, y) and is_hidden and is_wide and amx.is_available()


def _suits_bytes(product: "_Pointwise | Winograd", x: Buffer, y: Buffer) -> bool:
    return _is_same_3x3(product, x, y) and x.shape[1] <= quantized.WIDEST and x.is_rectified


def _fold(step: Step, layer: Linear, pack: Callable[[Floats], Packed]) -> tuple[Packed, Floats]:
    kernel, bias = layer.folded(step.norm)
    return pack(kernel), memory.padded(bias)


class _Pointwise:
    def pack(self, kernel: Floats) -> Packed:
        return (matmul.panels(kernel),)

    def prepare(self, recorder: Recorder, kernel: Floats) -> Packed:
        return (kernel,)  # `matmul` packs as it goes

    def forward(
        self, recorder: Recorder, x: Buffer, packed: Packed, end: tuple[Any, ...], y: Buffer
    ) -> None:
        (kernel,), depth, columns = packed, x.shape[-1], y.shape[-1]
        if recorder.training:
            shape = x.rows, depth, columns
            recorder.call(matmul.matmul, (x, x.pitch, 1), (kernel, columns, 1), y, y.pitch, shape)
        else:
            shape = x.rows, depth, y.pitch
            recorder.call(matmul.multiply_packed, (x, x.pitch, 1), kernel, y, shape)
        recorder.finish(y, y, end)

    def backward(
        self, recorder: Recorder, x: Buffer, kernel: Floats, dy: Buffer, dkernel: Floats
    ) -> None:
        depth, columns = kernel.shape[-2:]
        right = dy, dy.pitch, 1
        shape = depth, x.rows, dy.pitch  # with the padding, which spares packing
        recorder.call(matmul.matmul, (x, 1, x.pitch), right, dkernel, dy.pitch, shape)
        if x.needs_gradient:
            dx = recorder.buffer(x.shape)
            transposed = kernel, 1, columns
            recorder.call(matmul.matmul, right, transposed, dx, dx.pitch, (x.rows, columns, depth))
            recorder.add_gradient(x, dx)
