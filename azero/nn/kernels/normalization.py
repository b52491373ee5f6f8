"""Batch norm in training. Each thread sums its own rows, and then reads every thread's sums."""

import math

from azero.core.jit import LANES, kernel
from azero.nn.kernels.channelwise import RUN, next_channels
from azero.nn.kernels.simd import Pointer, load, splat, store

Sizes = tuple[int, int, int]  # threads, pitch, channels


@kernel
def moments(board: int, rows: int, pitch: int, x: Pointer, out: Pointer) -> None:
    """Writes four rows: a sample of `x`, the sums of `x - sample` and its square, and `rows`.

    Summing around a sample keeps the variance exact in float32, however large the mean.
    Rows that start after board 0 are added to those before them.
    """
    sample, sums, squares, count = out, out + pitch, out + 2 * pitch, out + 3 * pitch
    for c in range(0, pitch, LANES):
        if not board:
            store(sample + c, load(x + rows // 2 * pitch + c))
            store(sums + c, splat(0.0))
            store(squares + c, splat(0.0))
        store(count + c, load(count + c) + splat(rows) if board else splat(rows))
    for first in range(0, rows, RUN):
        for c in range(0, pitch, LANES):
            total, square, centre = splat(0.0), splat(0.0), load(sample + c)
            for row in range(first, min(rows, first + RUN)):
                value = load(x + row * pitch + c) - centre
                total, square = total + value, square + value * value
            store(sums + c, load(sums + c) + total)
            store(squares + c, load(squares + c) + square)


@kernel
def combine_moments(
    sizes: Sizes,
    parts: Pointer,
    weights: tuple[Pointer, Pointer, Pointer, Pointer],
    factors: Pointer,  # epsilon, and the step of the moving averages
    out: Pointer,
) -> None:
    """Writes four rows: the shift and scale that normalise, the mean, and 1 / deviation."""
    threads, pitch, channels = sizes
    gamma, beta, moving_mean, moving_variance = weights
    for c in range(channels):
        count = total = square = 0.0
        for thread in range(threads):
            part = parts + thread * 4 * pitch + c
            rows, offset = part[3 * pitch] * 1.0, part[0] * 1.0 - parts[c]
            count += rows
            total += part[pitch] + rows * offset
            square += part[2 * pitch] + offset * (2 * part[pitch] + rows * offset)
        mean, variance = parts[c] + total / count, abs(square / count - (total / count) ** 2)
        inverse_deviation = 1 / math.sqrt(variance + factors[0])
        scale = gamma[c] * inverse_deviation
        out[c], out[pitch + c] = beta[c] - mean * scale, scale
        out[2 * pitch + c], out[3 * pitch + c] = mean, inverse_deviation
        if factors[1]:
            moving_mean[c] += (mean - moving_mean[c]) * factors[1]
            moving_variance[c] += (variance - moving_variance[c]) * factors[1]


@kernel
def combine_gradients(
    sizes: Sizes,
    thread: int,
    batch_rows: int,
    parts: Pointer,  # from `gate_and_sum`
    statistics: Pointer,  # from `combine_moments`
    dweights: tuple[Pointer, Pointer],
    out: Pointer,
) -> None:
    """Writes this thread's part of the weights' gradients, and the two rows that `blend` needs."""
    threads, pitch, channels = sizes
    for c in range(channels):
        plain = weighted = 0.0
        for other in range(threads):
            plain += parts[2 * other * pitch + c]
            weighted += parts[(2 * other + 1) * pitch + c]
        scale, inverse_deviation = statistics[pitch + c], statistics[3 * pitch + c]
        dweights[0][c] = parts[(2 * thread + 1) * pitch + c] * inverse_deviation
        dweights[1][c] = parts[2 * thread * pitch + c]
        out[c] = -scale * plain / batch_rows
        out[pitch + c] = -scale * weighted * inverse_deviation**2 / batch_rows


@kernel
def blend(
    rows: int, pitch: int, dy: Pointer, x: Pointer, statistics: Pointer, line: Pointer, dx: Pointer
) -> None:
    scale, mean, shift, slope = statistics + pitch, statistics + 2 * pitch, line, line + pitch
    c = 0
    for at in range(0, rows * pitch, LANES):
        through_statistics = (load(x + at) - load(mean + c)) * load(slope + c) + load(shift + c)
        store(dx + at, load(dy + at) * load(scale + c) + through_statistics)
        c = next_channels(c, pitch)
