"""Records the products of a 3x3 convolution: in float32, in bfloat16 or in 8-bit integers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from azero.core.jit import LANES
from azero.nn.kernels import bfloat16, convolution, matmul, memory, quantized, winograd
from azero.nn.kernels.matmul import PANEL
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.tape import Hook, PerBoard, Tape
from azero.nn.kernels.transforms import FILTER, LONE, filter_kernel, lone_kernel
from azero.nn.tuned.recorder import Buffer, Recorder

Packed = tuple[Floats, ...]  # a kernel, in the forms that its product reads


class Winograd:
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


class Bfloat16:
    """For training alone. A processor may slow AMX down, and 8-bit inference is then faster."""

    def __init__(self, x: Buffer, y: Buffer) -> None:
        height, width, channels = x.shape
        filters = y.shape[-1]
        self._sizes = bfloat16.geometry(height, width, channels, filters)
        self._turned = bfloat16.geometry(height, width, filters, channels)

    def prepare(self, recorder: Recorder, kernel: Floats) -> Packed:
        return (self._packed(recorder, self._sizes, kernel),)

    def _packed(self, recorder: Recorder, sizes: bfloat16.Geometry, kernel: Floats) -> Floats:
        filters = recorder.scratch(3, sizes.depth, sizes.filters)
        recorder.call(bfloat16.pack_filters, sizes, kernel, filters)
        return filters

    def _room(self, recorder: Recorder, sizes: bfloat16.Geometry) -> tuple[Floats, Floats]:
        rounded = recorder.scratch(sizes.with_halos, sizes.channels // 2)
        return rounded, recorder.scratch(sizes.positions, sizes.filters)

    def forward(
        self, recorder: Recorder, x: Buffer, packed: Packed, end: tuple[Any, ...], y: Buffer
    ) -> None:
        y.hook = Hook()
        arguments = recorder.source(x), *packed, end, self._room(recorder, self._sizes)
        recorder.call(bfloat16.convolve, PerBoard(1), self._sizes, *arguments, y, y.hook)

    def backward(
        self, recorder: Recorder, x: Buffer, kernel: Floats, dy: Buffer, dkernel: Floats
    ) -> None:
        sizes = self._sizes
        turned = recorder.scratch(kernel.size)
        recorder.call(bfloat16.turn_filters, sizes, kernel, turned)
        filters = self._packed(recorder, self._turned, turned)
        pairs = (
            recorder.scratch(sizes.positions, sizes.channels),
            recorder.scratch(bfloat16.PAIRS, sizes.channels, sizes.positions),
            recorder.scratch(bfloat16.PAIRS, sizes.with_halos, sizes.filters),
        )
        dx = recorder.buffer(x.shape)
        dx.hook = Hook()
        recorder.call(
            bfloat16.convolve_backward,
            *(PerBoard(1), self._turned, recorder.source(x), recorder.source(dy)),
            *(filters, recorder.epilogue(x, skip=x.gradient)),
            *(self._room(recorder, self._turned), pairs, dkernel, dx, dx.hook),
        )
        x.gradient = dx


class Quantized:
    def pack(self, kernel: Floats) -> Packed:
        return quantized.pack(kernel)

    def forward(
        self, recorder: Recorder, x: Buffer, packed: Packed, end: tuple[Any, ...], y: Buffer
    ) -> None:
        (height, width, _), scratch = x.shape, recorder.scratch(x.size // 4)
        arguments = (height, x.pitch, y.pitch), x, packed, end, scratch, y
        recorder.call(quantized.convolve_kernel(width), PerBoard(1), *arguments)
