"""The policy's loss: cross-entropy over the legal moves alone."""

import math
from collections.abc import Callable

import numpy as np

from azero import nn
from azero.core.jit import short_kernel
from azero.game.base import Floats
from azero.nn.arrays import Array, namespace
from azero.nn.masking import LOWEST_LOGIT

ILLEGAL = -1.0  # in a policy target


class MaskedCrossentropy(nn.CategoricalCrossentropy):
    """Moves whose target is ILLEGAL are left out of the softmax, and get no gradient."""

    def terms(self, target: Array, output: Array) -> tuple[Array, Array]:
        xp, legal = namespace(output), target != ILLEGAL
        return super().terms(xp.where(legal, target, 0.0), xp.where(legal, output, LOWEST_LOGIT))

    def _kernel(self) -> Callable[..., float] | None:
        return _masked_crossentropy if self.from_logits else None


@short_kernel
def _masked_crossentropy(
    target: Floats, logits: Floats, width: int, weights: Floats, factor: float, gradient: Floats
) -> float:
    total = 0.0
    for i in range(len(logits)):
        top = np.float32(LOWEST_LOGIT)
        for move in range(width):
            top = max(top, logits[i, move] if target[i, move] != ILLEGAL else top)
        exponentials = mass = weighted = 0.0
        for move in range(width):
            gradient[i, move] = 0
            if target[i, move] != ILLEGAL:
                gradient[i, move] = math.exp(logits[i, move] - top)
                exponentials, mass = exponentials + gradient[i, move], mass + target[i, move]
                weighted += target[i, move] * (logits[i, move] - top)
        total += weights[i] * (mass * math.log(exponentials) - weighted)
        slope, share = factor * weights[i], mass / exponentials
        for move in range(width):
            gradient[i, move] = slope * (gradient[i, move] * share - max(target[i, move], 0))
    return total
