"""Records batch norm. In training, the convolutions on either side make its passes over memory."""

import numpy as np

from azero.nn.kernels import channelwise, memory, normalization
from azero.nn.kernels.tape import FirstBoard
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.program import Step
from azero.nn.tuned.linear import Backward
from azero.nn.tuned.recorder import Buffer, Recorder


def record(
    recorder: Recorder, step: Step, layer: BatchNormalization, x: Buffer, skip: Buffer | None
) -> tuple[Buffer, Backward]:
    if not recorder.training:
        scale, shift = map(memory.padded, layer.scale_and_shift())
        y = recorder.buffer(x.shape)
        recorder.finish(x, y, recorder.epilogue(y, shift, skip, step.relu), scale)
        return y, lambda _: None

    team = recorder.team
    thread = recorder.thread
    sizes = team.size, x.pitch, x.shape[-1]
    rows = x.rows, x.pitch
    moments = recorder.shared((step, "moments"), lambda: memory.zeros(team.size, 4, x.pitch))
    statistics = memory.zeros(4, x.pitch)
    shift, scale, mean, _ = statistics
    weights = tuple(weight.value for weight in layer.weights)
    factors = np.array([layer.epsilon, 0 if thread else 1 - layer.momentum], np.float32)
    recorder.call_early(x, normalization.moments, FirstBoard(), *rows, x, moments[thread])
    recorder.wait()
    recorder.call(normalization.combine_moments, sizes, moments, weights, factors, statistics)
    end = recorder.epilogue(x, shift, skip, step.relu)
    y = recorder.defer(channelwise.affine, *rows, x, scale, end, is_kept=skip is not None)

    def backward(dy: Buffer) -> None:
        sums = recorder.shared((step, "sums"), lambda: memory.zeros(team.size, 2, x.pitch))
        gated = recorder.buffer(x.shape) if step.relu and not dy.hook else dy
        unchanged = memory.padded(np.ones(x.pitch)), memory.zeros(x.pitch)
        before_relu = (y, *unchanged) if skip else (x, scale, shift)
        arguments = dy, (step.relu, *before_relu, gated), x, mean, sums[thread]
        recorder.call_early(dy, channelwise.gate_and_sum, FirstBoard(), *rows, *arguments)
        if skip:
            recorder.add_gradient(skip, gated)
        recorder.wait()
        dweights = recorder.gradient_of(layer.gamma), recorder.gradient_of(layer.beta)
        count = team.batch * x.rows.amount
        line = memory.zeros(2, x.pitch)
        recorder.call(
            normalization.combine_gradients, sizes, thread, count, sums, statistics, dweights, line
        )
        dx = recorder.defer(normalization.blend, *rows, gated, x, statistics, line)
        recorder.add_gradient(x, dx)

    return y, backward
