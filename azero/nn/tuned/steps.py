"""Records a program on a tape: each step forward, and then each step backward."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from azero.nn.arrays import CPU, Shape
from azero.nn.kernels import channelwise, memory
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.tape import Advancing, PerBoard
from azero.nn.layers.activation import Activation, Dropout
from azero.nn.layers.linear import Conv2D, Linear
from azero.nn.layers.merge import Add, Concatenate
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.layers.pooling import GlobalPooling
from azero.nn.layers.reshaping import Reshape
from azero.nn.plain import checked_backward
from azero.nn.program import Program, Step
from azero.nn.tuned import linear, normalization
from azero.nn.tuned.linear import Backward
from azero.nn.tuned.recorder import Buffer, Places, Recorder

_FUNCTIONS = {
    "sigmoid": channelwise.SIGMOID,
    "softmax": channelwise.SOFTMAX,
    "tanh": channelwise.TANH,
}


def suits_kernels(program: Program) -> bool:
    """Where sizes vary, each takes a recording, which only a convolution repays."""
    if "float64" in program.dtypes.values() or min(map(len, program.shapes.values())) < 2:
        return False
    if program.device != CPU:
        return False
    return not program.has_unknown_sizes or any(isinstance(s.layer, Conv2D) for s in program.steps)


def has_kernel(step: Step, program: Program, training: bool) -> bool:
    layer, shapes = step.layer, [program.shapes[slot] for slot in step.inputs]
    if not layer.is_built_in:
        return False
    if training and step.inference and isinstance(layer, BatchNormalization | Dropout):
        return False
    match layer:
        case Linear():
            return linear.has_kernel(layer, shapes[0][1:])
        case BatchNormalization():
            learns = layer.trainable and layer.scale and layer.center
            return layer.is_channels_last(shapes[0]) and (learns or not training)
        case Activation():
            return layer.axis % len(shapes[0]) == len(shapes[0]) - 1
        case Add():
            return len(set(shapes)) == 1 or _adds_to_every_cell(shapes)
    return isinstance(layer, Concatenate | Dropout | GlobalPooling | Reshape)


def _adds_to_every_cell(shapes: list[Shape]) -> bool:
    """Whether the shapes are a board and then a vector with as many channels."""
    return len(shapes) == 2 and len(shapes[0]) > 2 and shapes[1][1:] == shapes[0][-1:]


def can_share_batch(step: Step, program: Program) -> bool:
    """Whether threads may each take a part of a training batch through this step."""
    pools_examples = isinstance(step.layer, BatchNormalization) and step.layer.trainable
    return has_kernel(step, program, True) or (step.layer.is_built_in and not pools_examples)


def record_forward(
    recorder: Recorder, program: Program, inputs: Sequence[Floats], outputs: Sequence[Floats]
) -> Callable[[Sequence[Floats]], None]:
    """Record the pass from `inputs` to `outputs`. Return what records the backward pass."""
    training = recorder.training
    program = program.fused(training, lambda step: has_kernel(step, program, training))
    values = {slot: read(recorder, x) for slot, x in zip(program.inputs, inputs, strict=True)}
    for buffer in values.values():
        buffer.needs_gradient = False
    last_reader = {slot: step for step in program.steps for slot in step.reads}
    backward_steps = []
    for step in program.steps:
        values[step.output], backward = _record_step(recorder, program, step, values)
        if recorder.training:
            backward_steps.append((values[step.output], backward))
        del backward  # it holds on to buffers
        for slot in set(step.reads) - set(program.outputs):
            if last_reader[slot] is step:
                del values[slot]
    results = [values[slot] for slot in program.outputs]
    for buffer, array in zip(results, outputs, strict=True):
        places = buffer.places, np.arange(array[0].size)
        recorder.move(buffer, Advancing(array), places, (buffer.size, array[0].size))

    def record_backward(doutputs: Sequence[Floats]) -> None:
        for buffer, array in zip(results, doutputs, strict=True):
            recorder.add_gradient(buffer, read(recorder, array))
        while backward_steps:
            y, backward = backward_steps.pop()
            assert y.gradient
            backward(y.gradient)
            y.gradient = None

    return record_backward


def read(recorder: Recorder, array: Floats) -> Buffer:
    buffer = recorder.blank(array.shape[1:])
    places = np.arange(array[0].size), buffer.places
    recorder.move(Advancing(array), buffer, places, (array[0].size, buffer.size))
    return buffer


def _record_step(
    recorder: Recorder, program: Program, step: Step, values: dict[int, Buffer]
) -> tuple[Buffer, Backward]:
    layer, shape = step.layer, program.shapes[step.output][1:]
    xs = [values[slot] for slot in step.inputs]
    skip = None if step.skip is None else values[step.skip]
    if not has_kernel(step, program, recorder.training):
        y = recorder.blank(shape)
        return y, _plain(recorder, step, xs, y)
    if isinstance(layer, Reshape):
        y = recorder.blank(shape)
        return y, _rearrange(recorder, xs, [y.places], y)
    if isinstance(layer, Concatenate):
        y, axis = recorder.blank(shape), layer.axis % (len(shape) + 1) - 1
        ends = list(accumulate(x.shape[axis] for x in xs))
        return y, _rearrange(recorder, xs, np.split(y.places, ends[:-1], axis), y)
    if isinstance(layer, BatchNormalization):
        return normalization.record(recorder, step, layer, xs[0], skip)
    y = recorder.buffer(shape)
    if isinstance(layer, Linear):
        return y, linear.record(recorder, step, xs[0], skip, y)
    if isinstance(layer, Dropout) and recorder.training:
        return y, _drop(recorder, step, layer, xs[0], y)
    if isinstance(layer, GlobalPooling):
        return y, _pool(recorder, layer.largest, xs[0], y)
    if xs[0].shape != xs[-1].shape:
        return y, _add_to_every_cell(recorder, xs[0], xs[1], y)
    if isinstance(layer, Activation) and layer.activation in _FUNCTIONS:
        return y, _activate(recorder, _FUNCTIONS[layer.activation], xs[0], y)
    return y, _add(recorder, xs, isinstance(layer, Activation) and layer.activation == "relu", y)


def _plain(recorder: Recorder, step: Step, xs: list[Buffer], y: Buffer) -> Backward:
    """A layer that has no kernel runs its own methods on views of the buffers."""
    layer, training = step.layer, recorder.training and not step.inference
    inputs, output = [x.view() for x in xs], y.view()
    saved: list[Any] = [None]

    def forward(count: int) -> None:
        x = layer.one_or_all([array[:count] for array in inputs])
        output[:count], saved[0] = layer.forward(x, training)

    def backward(dy: Buffer) -> None:
        dxs = [recorder.blank(x.shape) for x in xs]
        gradient, targets = dy.view(), [dx.view() for dx in dxs]
        targets += [recorder.gradient_of(weight) for weight in layer.weights if weight.has_gradient]

        def run(_count: int) -> None:
            values = checked_backward(layer, saved[0], gradient, [x.shape for x in inputs])
            for target, value in zip(targets, values, strict=True):
                target[...] = value

        recorder.tape.python(run)
        for x, dx in zip(xs, dxs, strict=True):
            recorder.add_gradient(x, dx)

    recorder.tape.python(forward)
    return backward


def _rearrange(recorder: Recorder, xs: list[Buffer], parts: list[Places], y: Buffer) -> Backward:
    for x, part in zip(xs, parts, strict=True):
        recorder.move(x, y, (x.places, part), (x.size, y.size))

    def backward(dy: Buffer) -> None:
        for x, part in zip(xs, parts, strict=True):
            dx = recorder.blank(x.shape)
            recorder.move(dy, dx, (part, x.places), (dy.size, dx.size))
            recorder.add_gradient(x, dx)

    return backward


def _drop(recorder: Recorder, step: Step, layer: Dropout, x: Buffer, y: Buffer) -> Backward:
    """The factors are drawn for the whole batch, so the number of threads does not change them."""
    drawn = recorder.shared(step, lambda: memory.zeros(recorder.team.batch, *x.shape))
    if recorder.thread == 0:
        recorder.team.before_each_pass.append(
            lambda: np.copyto(drawn, layer.draw_factors(drawn.shape))
        )
    factors, size = read(recorder, drawn[recorder.rows]), PerBoard(x.size)
    recorder.call(channelwise.product, size, x, factors, y)

    def backward(dy: Buffer) -> None:
        dx = recorder.buffer(x.shape)
        recorder.call(channelwise.product, size, dy, factors, dx)
        recorder.add_gradient(x, dx)

    return backward


def _pool(recorder: Recorder, largest: bool, x: Buffer, y: Buffer) -> Backward:
    sizes = PerBoard(1), math.prod(x.shape[:-1]), x.pitch, largest
    recorder.call(channelwise.pool, *sizes, x, y)

    def backward(dy: Buffer) -> None:
        dx, end = recorder.buffer(x.shape), recorder.epilogue(x, skip=x.gradient)
        recorder.call(channelwise.pool_backward, *sizes, (x, y, dy), end, dx)
        x.gradient = dx

    return backward


def _add_to_every_cell(recorder: Recorder, x: Buffer, vector: Buffer, y: Buffer) -> Backward:
    """This is mean pooling the other way round, but for a factor."""
    cells = math.prod(x.shape[:-1])
    sizes, factor = (PerBoard(1), cells, x.pitch, False), memory.padded(np.full(x.pitch, cells))
    scaled = recorder.buffer(vector.shape)
    recorder.finish(vector, scaled, recorder.epilogue(vector), factor)
    end = recorder.epilogue(x, skip=x)
    recorder.call(channelwise.pool_backward, *sizes, (x, scaled, scaled), end, y)

    def backward(dy: Buffer) -> None:
        dvector = recorder.buffer(vector.shape)
        recorder.call(channelwise.pool, *sizes, dy, dvector)
        recorder.finish(dvector, dvector, recorder.epilogue(dvector), factor)
        recorder.add_gradient(vector, dvector)
        recorder.add_gradient(x, dy)

    return backward


def _activate(recorder: Recorder, function: int, x: Buffer, y: Buffer) -> Backward:
    sizes = x.rows, x.pitch, x.shape[-1], function
    recorder.call(channelwise.activate, *sizes, x, y)

    def backward(dy: Buffer) -> None:
        dx = recorder.blank(x.shape)
        recorder.call(channelwise.activate_backward, *sizes, y, dy, dx)
        recorder.add_gradient(x, dx)

    return backward


def _add(recorder: Recorder, xs: list[Buffer], relu: bool, y: Buffer) -> Backward:
    """Record a sum of several inputs, or a ReLU or a copy of one."""
    recorder.finish(xs[0], y, recorder.epilogue(y, relu=relu))
    for other in xs[1:]:
        recorder.finish(y, y, recorder.epilogue(y, skip=other))

    def backward(dy: Buffer) -> None:
        if relu:
            dy = linear.gate_and_sum(recorder, dy, y, sums=memory.zeros(2, y.pitch))
        for x in xs:
            recorder.add_gradient(x, dy)

    return backward
