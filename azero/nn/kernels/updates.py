"""Optimiser steps, each in one pass over a weight. `keep` is what weight decay leaves."""

from typing import Any

import numpy as np

from azero.core.jit import inlined, kernel
from azero.nn.kernels.simd import Pointer

_ZERO: Any = np.float32(0)
_NEGLIGIBLE = np.float32(1e-30)


@inlined
def _flushed(value: float) -> float:
    """A dead unit's averages would decay into denormal numbers, which some CPUs crawl through."""
    return _ZERO if abs(value) < _NEGLIGIBLE else value


@inlined
def _moving_average(old: float, new: float, step: float) -> float:
    return _flushed(old + (new - old) * step)


@kernel
def adam(
    size: int, weight: Pointer, gradient: Pointer, mean: Pointer, square: Pointer, factors: Pointer
) -> None:
    keep, rate, epsilon = factors[0], factors[1], factors[4]
    mean_step, square_step = factors[2], factors[3]
    for i in range(size):
        mean[i] = first = _moving_average(mean[i], gradient[i], mean_step)
        square[i] = second = _moving_average(square[i], gradient[i] * gradient[i], square_step)
        weight[i] = keep * weight[i] - rate * first / (np.sqrt(second) + epsilon)


@kernel
def rmsprop(
    size: int, weight: Pointer, gradient: Pointer, square: Pointer, factors: Pointer
) -> None:
    keep, rate, square_step, epsilon = factors[0], factors[1], factors[2], factors[3]
    for i in range(size):
        square[i] = second = _moving_average(square[i], gradient[i] * gradient[i], square_step)
        weight[i] = keep * weight[i] - rate * gradient[i] / np.sqrt(second + epsilon)


@kernel
def rmsprop_with_extras(
    size: int,
    weight: Pointer,
    gradient: Pointer,
    square: Pointer,
    drift: Pointer,
    mean: Pointer,
    factors: Pointer,
) -> None:
    keep, rate, average_step, epsilon = factors[0], factors[1], factors[2], factors[3]
    momentum, mean_step = factors[4], average_step * factors[5]
    for i in range(size):
        square[i] = second = _moving_average(square[i], gradient[i] * gradient[i], average_step)
        mean[i] = first = _moving_average(mean[i], gradient[i], mean_step)
        push = rate * gradient[i] / np.sqrt(abs(second - first * first) + epsilon)
        drift[i] = step = _flushed(momentum * drift[i] + push)
        weight[i] = keep * weight[i] - step


@kernel
def sgd(size: int, weight: Pointer, gradient: Pointer, drift: Pointer, factors: Pointer) -> None:
    keep, rate, momentum, nesterov = factors[0], factors[1], factors[2], factors[3]
    for i in range(size):
        push = rate * gradient[i]
        drift[i] = step = _flushed(momentum * drift[i] - push)
        weight[i] = keep * weight[i] + (momentum * step - push if nesterov else step)


@kernel
def follow(size: int, weight: Pointer, value: Pointer, factors: Pointer) -> None:
    share = factors[1]
    for i in range(size):
        weight[i] += share * (value[i] - weight[i])
