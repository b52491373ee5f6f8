"""Losses with their gradients, each in one pass. Arrays are [example, number].

A row of `width` numbers has one loss. Each kernel returns the weighted sum of the losses, and
writes the gradient of `factor` times that sum.
"""

import numpy as np

from azero.core.jit import short_kernel
from azero.nn.kernels.memory import Floats


@short_kernel
def squared_error(
    target: Floats, output: Floats, width: int, weights: Floats, factor: float, gradient: Floats
) -> float:
    total = 0.0
    for i in range(len(output)):
        slope, squares = np.float32(2 * factor * weights[i] / width), np.float32(0)
        for j in range(output.shape[1]):
            error = output[i, j] - target[i, j]
            gradient[i, j], squares = error * slope, squares + error * error
        total += weights[i] * squares / width
    return total
