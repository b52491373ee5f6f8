"""Records dense layers, and convolutions of size 1 and 3."""

from collections.abc import Callable
from typing import Any

import numpy as np

from azero.core.jit import LANES
from azero.nn.kernels import channelwise, convolution, matmul, memory, quantized, winograd
from azero.nn.kernels.matmul import PANEL
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.tape import FirstBoard, Hook, PerBoard, Tape
from azero.nn.kernels.transforms import FILTER, LONE, filter_kernel, lone_kernel
from azero.nn.layers.linear import Conv2D, Linear
from azero.nn.program import Step
from azero.nn.tuned.recorder import Buffer, Recorder

Backward = Callable[[Buffer], None]
Packed = tuple[Floats, ...]  # a kernel, in the forms that its product reads


def record(recorder: Recorder, step: Step, x: Buffer, skip: Buffer | None, y: Buffer) -> Backward:
    layer = step.layer
    assert isinstance(layer, Linear)
    product = _product_for(layer, x.shape, recorder.team.approximate)
    assert product
    if not recorder.training:
        frozen = _Quantized() if recorder.team.quantize and _suits_bytes(product, x, y) else product
        packed, bias = recorder.shared(step, lambda: _fold(step, layer, frozen.pack))
        frozen.forward(recorder, x, packed, recorder.epilogue(y, bias, skip, step.relu), y)
        y.is_rectified = step.relu
        return lambda _: None

    kernel, bias = layer.kernel.value, memory.zeros(y.pitch)
    if layer.use_bias:
        recorder.crop(layer.bias.value, bias[: y.shape[-1]])
    end = recorder.epilogue(y, bias, skip, step.relu)
    product.forward(recorder, x, product.prepare(recorder, kernel), end, y)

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
        product.backward(recorder, x, kernel, dy, wide)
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
    return product.sizes.group if isinstance(product, _Winograd) else 0


def _product_for(
    layer: Linear, shape: tuple[int, ...], approximate: bool
) -> "_Pointwise | _Winograd | None":
    if not isinstance(layer, Conv2D) or _is_pointwise(layer):
        return _Pointwise()
    if not _suits_winograd(layer, shape):
        return None
    height, width, channels = shape
    tiling = winograd.tiling(height, width, int(layer.window.same), approximate)
    return _Winograd(tiling, channels, layer.filters)


def _suits_bytes(product: "_Pointwise | _Winograd", x: Buffer, y: Buffer) -> bool:
    """Stale values in the padding of the channels would spoil a board's scale."""
    is_same_3x3 = isinstance(product, _Winograd) and x.shape[:2] == y.shape[:2]
    fits = is_same_3x3 and x.shape[1] <= quantized.WIDEST and x.pitch == x.shape[-1]
    return fits and x.is_rectified


def _fold(step: Step, layer: Linear, pack: Callable[[Floats], Packed]) -> tuple[Packed, Floats]:
    kernel, bias = layer.folded(step.norm)
    return pack(kernel), memory.padded(bias)


class _Quantized:
    def pack(self, kernel: Floats) -> Packed:
        return quantized.pack(kernel)

    def forward(
        self, recorder: Recorder, x: Buffer, packed: Packed, end: tuple[Any, ...], y: Buffer
    ) -> None:
        (height, width, _), scratch = x.shape, recorder.scratch(x.size // 4)
        arguments = (height, x.pitch, y.pitch), x, packed, end, scratch, y
        recorder.call(quantized.convolve_kernel(width), PerBoard(1), *arguments)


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


class _Winograd:
    def __init__(self, tiling: winograd.Tiling, channels: int, filters: int) -> None:
        self.sizes = convolution.geometry(tiling, channels, filters)
        self._tiling = tiling
        self._row_weights = winograd.axes(self._tiling)[0].filters.astype(np.float32)

    def pack(self, kernel: Floats) -> Packed:
        tape = Tape()
        filters = self._transform(tape.call, memory.zeros, kernel)
        tape.run()
        taps = memory.padded(kernel).reshape(9, kernel.shape[2], -1, LANES).transpose(2, 1, 0, 3)
        return filters, memory.padded(taps)

    def prepare(self, recorder: Recorder, kernel: Floats) -> Packed:
        return (self._transform(recorder.call, recorder.scratch, kernel),)

    def _transform(
        self,
        call: Callable[..., None],
        allocate: Callable[..., Floats],
        kernel: Floats,
        transpose: bool = False,
    ) -> Floats:
        depth, columns = kernel.shape[2:]
        steps = columns, 1
        if transpose:
            depth, columns, steps = columns, depth, (1, columns)
        point_step = memory.odd_lines(depth * memory.round_up(columns, PANEL))
        filters, scratch = allocate(self.sizes.points, point_step), allocate(9, depth, PANEL)
        transform = FILTER.address_of(filter_kernel(self._tiling)), self._row_weights
        arguments = kernel, steps, (depth, columns), scratch, filters, point_step
        call(convolution.transform_filters, transform, *arguments)
        return filters

    def _points(self, recorder: Recorder) -> Floats:
        """Return room for the points of one group, twice over in training."""
        boards = min(recorder.boards, self.sizes.group) * (2 if recorder.training else 1)
        return recorder.scratch(boards * self.sizes.tiles * self.sizes.tile_step)

    def forward(
        self, recorder: Recorder, x: Buffer, packed: Packed, end: tuple[Any, ...], y: Buffer
    ) -> None:
        filters, taps = packed[0], packed[-1]
        address = 0 if recorder.training else LONE.address_of(lone_kernel(self._tiling))
        lone = address, self._row_weights, taps
        y.hook = Hook()
        arguments = recorder.source(x), filters, filters.shape[1], lone, end, self._points(recorder)
        recorder.call(convolution.convolve, PerBoard(1), self.sizes, *arguments, y, y.hook)

    def backward(
        self, recorder: Recorder, x: Buffer, kernel: Floats, dy: Buffer, dkernel: Floats
    ) -> None:
        sizes, size = self.sizes, dkernel[0, 0].size
        sums = recorder.scratch(sizes.points, memory.odd_lines(size))
        filters = self._transform(recorder.call, recorder.scratch, kernel, transpose=True)
        dx = recorder.buffer(x.shape)
        dx.hook = Hook()
        recorder.call(
            convolution.convolve_backward,
            *(PerBoard(1), sizes, convolution.backward_transforms(self._tiling)),
            *(recorder.source(x), recorder.source(dy)),
            *(filters, filters.shape[1], recorder.epilogue(x, skip=x.gradient)),
            *(self._points(recorder), sums, sums.shape[1], dx, x.needs_gradient, dx.hook),
        )
        x.gradient = dx
        to_taps = convolution.taps_to_points(self._tiling), 1, 9
        shape = 9, sizes.points, size
        recorder.call(matmul.matmul, to_taps, (sums, sums.shape[1], 1), dkernel, size, shape)
