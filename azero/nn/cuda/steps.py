"""Puts layers that run CUDA kernels in the place of a program's hot steps."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from array_api_compat import is_cupy_namespace

from azero.nn.arrays import Array, namespace
from azero.nn.cuda import kernels, three_by_three
from azero.nn.cuda.graphs import aside
from azero.nn.layer import Layer
from azero.nn.layers.activation import Activation
from azero.nn.layers.linear import Conv2D, Linear
from azero.nn.layers.merge import Concatenate, Elementwise
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.layers.pooling import GlobalPooling
from azero.nn.layers.reshaping import Reshape
from azero.nn.program import Program, Step

_MOST_JOINED = 8  # for more arrays, CuPy sends their addresses from the host


def suits_graphs(program: Program) -> bool:
    """Whether it is on a GPU, and no step needs the host or cuBLAS, which a graph cannot hold."""
    is_single = set(program.dtypes.values()) == {"float32"} and not program.has_unknown_sizes
    return is_single and is_cupy_namespace(program.device.xp) and all(map(_suits, program.steps))


def _suits(step: Step) -> bool:
    if not step.layer.is_built_in:
        return False
    match step.layer:
        case Conv2D(window=window):
            return window.strides == window.dilation == (1, 1)
        case Concatenate():
            return len(step.inputs) <= _MOST_JOINED
    kinds = Linear | BatchNormalization | Activation | Elementwise | GlobalPooling | Reshape
    return isinstance(step.layer, kinds)


def with_kernels(program: Program, training: bool) -> Program:
    """Return a program for `PlainPass`. Outside training, it keeps the weights as they are now."""
    uses = Counter(step.layer for step in program.steps)

    def may_fuse(step: Step) -> bool:
        layer, shape = step.layer, program.shapes[step.output]
        if isinstance(layer, BatchNormalization):
            learns = layer.trainable and layer.scale and layer.center and not step.inference
            return layer.is_channels_last(shape) and (learns or not training)
        return True

    def substitute(step: Step) -> Step:
        layer: Layer
        if isinstance(step.layer, Linear):
            is_tower = three_by_three.suits(step.layer, program.shapes[step.inputs[0]])
            layer = (_ThreeByThree if is_tower else _Convolution)(
                step,
                training,
                passes_gradient=step.inputs[0] not in program.inputs,
                is_shared=uses[step.layer] > 1,
            )
        elif isinstance(step.layer, GlobalPooling):
            layer = _Pooling(step)
        elif isinstance(step.layer, BatchNormalization) and may_fuse(step):
            layer = (_Normalization if training else _Affine)(step)
        else:
            return step
        return Step(layer, step.reads, step.output)

    return replace(program, steps=list(map(substitute, program.fused(training, may_fuse).steps)))


class _Fused(Layer):
    """A step as one layer. It takes the input and, if there is one, the skip connection."""

    merges = True

    def __init__(self, step: Step) -> None:
        super().__init__(name=step.layer.name)
        self.layer: Any = step.layer
        self._weights = step.layer.weights
        self.relu, self.has_skip = step.relu, step.skip is not None

    def skip_of(self, x: list[Array]) -> Array | None:
        return x[1] if self.has_skip else None


class _Convolution(_Fused):
    """A dense layer is a convolution on boards of one cell."""

    def __init__(self, step: Step, training: bool, passes_gradient: bool, is_shared: bool) -> None:
        super().__init__(step)
        layer = self.layer
        self._passes_gradient = passes_gradient
        self._is_shared = is_shared
        self._is_dense = not isinstance(layer, Conv2D)
        own: tuple[Array, Array] = layer.kernel.value, layer.bias.value if layer.use_bias else None
        kernel, self._bias = own if training else layer.folded(step.norm)
        self._kernel = kernel[None, None] if self._is_dense else kernel

    def _boards(self, array: Array) -> Array:
        return array.reshape(-1, 1, 1, array.shape[-1]) if self._is_dense else array

    def _padding(self, boards: Array) -> tuple[int, int]:
        if self._is_dense:
            return 0, 0
        top, left = (self.layer.window.padding(axis, boards.shape[1 + axis])[0] for axis in (0, 1))
        return top, left

    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        y = self._output(x[0], self.skip_of(x))
        return y, (x[0], y)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        x, y = saved
        dy = namespace(dy).where(y > 0, dy, 0.0) if self.relu else dy
        task = partial(self._weight_gradients, x, dy)
        dweights = task() if self._is_shared else aside(task)  # a shared layer's are added up
        dx = self._input_gradient(x, dy) if self._passes_gradient else 0.0
        return [dx, *[dy] * self.has_skip], dweights

    def _weight_gradients(self, x: Array, dy: Array) -> list[Array]:
        dkernel = self._kernel_gradient(x, dy).reshape(self.layer.kernel.shape)
        if not self.layer.use_bias:
            return [dkernel]
        by_example = kernels.reduce(_cells(dy)) if dy.ndim > 2 else dy
        return [dkernel, kernels.sum_of_parts(by_example)]

    def _output(self, x: Array, skip: Array | None) -> Array:
        boards = self._boards(x)
        shape = self.layer.compute_output_shape(x.shape)
        out = (1, 1) if self._is_dense else shape[1:3]
        padding = self._padding(boards)
        y = kernels.convolve(boards, self._kernel, out, padding, self._bias, skip, self.relu)
        return y.reshape(shape)

    def _input_gradient(self, x: Array, dy: Array) -> Array:
        """It is a convolution too, with the window turned around."""
        boards = self._boards(x)
        top, left = self._padding(boards)
        turned = self._kernel[::-1, ::-1].transpose(0, 1, 3, 2)
        padding = turned.shape[0] - 1 - top, turned.shape[1] - 1 - left
        dx = kernels.convolve(self._boards(dy), turned, boards.shape[1:3], padding)
        return dx.reshape(x.shape)

    def _kernel_gradient(self, x: Array, dy: Array) -> Array:
        boards = self._boards(x)
        window = self._kernel.shape[:2]
        return kernels.kernel_gradient(boards, self._boards(dy), window, self._padding(boards))


class _ThreeByThree(_Convolution):
    def __init__(self, step: Step, training: bool, passes_gradient: bool, is_shared: bool) -> None:
        super().__init__(step, training, passes_gradient, is_shared)
        self._fixed = None if training else three_by_three.pack(self._kernel)

    def _output(self, x: Array, skip: Array | None) -> Array:
        kernel = self._fixed or three_by_three.pack(self._kernel)
        return three_by_three.convolve(x, kernel, self._bias, skip, self.relu)

    def _input_gradient(self, x: Array, dy: Array) -> Array:
        return three_by_three.convolve(dy, three_by_three.pack(self._kernel, turned=True))

    def _kernel_gradient(self, x: Array, dy: Array) -> Array:
        return three_by_three.kernel_gradient(x, dy)


def _cells(array: Array) -> Array:
    """Reshape to [batch, cells, channels]."""
    return array.reshape(len(array), math.prod(array.shape[1:-1]), array.shape[-1])


class _Pooling(_Fused):
    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        cells = _cells(x[0])
        largest = self.layer.largest
        y = kernels.reduce(cells, largest, 1.0 if largest else 1 / cells.shape[1])
        return y.reshape(self.layer.compute_output_shape(x[0].shape)), (x[0].shape, cells, y)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        shape, cells, y = saved
        if self.layer.largest:
            return [kernels.maximum_gradient(cells, y, dy).reshape(shape)], []
        shares = dy.reshape(len(dy), *[1] * (len(shape) - 2), -1) / cells.shape[1]
        return [namespace(dy).broadcast_to(shares, shape)], []


class _Normalization(_Fused):
    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        y, statistics = kernels.normalize(self.layer, x[0], self.skip_of(x), self.relu)
        return y, (x[0], statistics, y if self.relu else None)

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        x, statistics, rectified = saved
        gamma = self.layer.gamma.value
        dx, dskip, *dweights = kernels.normalize_backward(gamma, x, statistics, rectified, dy)
        return [dx, *[dskip] * self.has_skip], dweights


class _Affine(_Fused):
    """A batch norm outside training, where there is no convolution to fold it into."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._scale, self._shift = self.layer.scale_and_shift()

    def forward(self, x: list[Array], training: bool) -> tuple[Array, Any]:
        y = sum(x[1:], x[0] * self._scale + self._shift)
        return namespace(y).maximum(y, 0.0) if self.relu else y, None
