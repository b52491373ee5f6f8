"""Optimiser steps, each in one pass over a weight. `keep` is what weight decay leaves."""

import numpy as np

from azero.jit import inlined, kernel
from azero.nn.kernels.memory import Floats

_NEGLIGIBLE = np.float32(1e-30)


@inlined
def _moving_average(old: float, new: float, step: float) -> float:
    """A dead unit's averages would decay into denormal numbers, which some CPUs crawl through."""
    average = old + (new - old) * step
    return average * (np.float32(0) if abs(average) < _NEGLIGIBLE else np.float32(1))


@kernel
def adam(weight: Floats, gradient: Floats, mean: Floats, square: Floats, factors: Floats) -> None:
    keep, rate, mean_step, square_step, epsilon = factors
    for i in range(len(weight)):
        mean[i] = first = _moving_average(mean[i], gradient[i], mean_step)
        square[i] = second = _moving_average(square[i], gradient[i] * gradient[i], square_step)
        weight[i] = keep * weight[i] - rate * first / (np.sqrt(second) + epsilon)


@kernel
def rmsprop(weight: Floats, gradient: Floats, square: Floats, factors: Floats) -> None:
    keep, rate, square_step, epsilon = factors
    for i in range(len(weight)):
        square[i] = second = _moving_average(square[i], gradient[i] * gradient[i], square_step)
        weight[i] = keep * weight[i] - rate * gradient[i] / np.sqrt(second + epsilon)
