"""Puts layers that run CUDA kernels in the place of a program's hot steps."""

from dataclasses import replace
from typing import Any

from array_api_compat import is_cupy_namespace

from azero.nn.arrays import Array, namespace
from azero.nn.cuda import kernels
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

    def may_fuse(step: Step) -> bool:
        layer, shape = step.layer, program.shapes[step.output]
        if isinstance(layer, BatchNormalization):
            learns = layer.trainable and layer.scale and layer.center and not step.inference
            return layer.is_channels_last(shape) and (learns or not training)
        return True

    def substitute(step: Step) -> Step:
        layer: Layer
        if isinstance(step.layer, Linear):
            layer = _Convolution(step, training, step.inputs[0] not in program.inputs)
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

    def __init__(self, step: Step, training: bool, passes_gradient: bool) -> None:
        super().__init__(step)
        layer, self._passes_gradient = self.layer, passes_gradient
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
        boards, shape = self._boards(x[0]), self.layer.compute_output_shape(x[0].shape)
        sizes = (1, 1) if self._is_dense else shape[1:3], self._padding(boards)
        y = kernels.convolve(boards, self._kernel, *sizes, self._bias, self.skip_of(x), self.relu)
        return y.reshape(shape), (x[0], y.reshape(shape))

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        (x, y), dx, window = saved, 0.0, self._kernel.shape[:2]
        dy = namespace(dy).where(y > 0, dy, 0.0) if self.relu else dy
        boards, gradient = self._boards(x), self._boards(dy)
        top, left = self._padding(boards)
        if self._passes_gradient:  # a convolution too, with the window turned around
            turned = self._kernel[::-1, ::-1].transpose(0, 1, 3, 2)
            padding = window[0] - 1 - top, window[1] - 1 - left
            dx = kernels.convolve(gradient, turned, boards.shape[1:3], padding).reshape(x.shape)
        dkernel = kernels.kernel_gradient(boards, gradient, window, (top, left))
        dweights = [dkernel.reshape(self.layer.kernel.shape), *self.layer.bias_gradient(dy)]
        return [dx, *[dy] * self.has_skip], dweights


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
