"""The policy's loss: cross-entropy over the legal moves alone."""

import math
from collections.abc import Callable

import numpy as np

from azero import nn
from azero.core.jit import kernel
from azero.nn.arrays import Array, namespace
from azero.nn.kernels.losses import Sizes
from azero.nn.kernels.simd import Pointer
from azero.nn.masking import LOWEST_LOGIT

ILLEGAL = -1.0  # in a policy target


class MaskedCrossentropy(nn.CategoricalCrossentropy):
    """Moves whose target is ILLEGAL are left out of the softmax, and get no gradient."""

    def terms(self, target: Array, output: Array) -> tuple[Array, Array]:
        xp = namespace(output)
        legal = target != ILLEGAL
        return super().terms(xp.where(legal, target, 0.0), xp.where(legal, output, LOWEST_LOGIT))

    def _kernel(self) -> Callable[..., None] | None:
        return _masked_crossentropy if self.from_logits else None


@kernel
def _masked_crossentropy(
    sizes: Sizes,
    given: tuple[Pointer, Pointer, Pointer],
    logits: Pointer,
    gradient: Pointer,
    total: Pointer,
) -> None:
    examples, _, moves = sizes
    target, weights, factor = given
    losses = 0.0
    for i in range(examples):
        first = i * moves
        end = (i + 1) * moves
        top = np.float32(LOWEST_LOGIT)
        for move in range(first, end):
            top = max(top, logits[move] if target[move] != ILLEGAL else top)
        exponentials = mass = weighted = 0.0
        for move in range(first, end):
            gradient[move] = np.float32(0)
            if target[move] != ILLEGAL:
                gradient[move] = math.exp(logits[move] - top)
                exponentials += gradient[move]
                mass += target[move]
                weighted += target[move] * (logits[move] - top)
        losses += weights[i] * (mass * math.log(exponentials) - weighted)
        slope = factor[0] * weights[i]
        share = mass / exponentials
        for move in range(first, end):
            wanted = target[move] if target[move] != ILLEGAL else 0.0
            gradient[move] = np.float32(slope * (gradient[move] * share - wanted))
    total[0] = losses
