"""Muon (Jordan et al. 2024): a matrix moves by its momentum, with all singular values near 1.

So its rare directions are learnt as soon as its common ones. All other weights follow Adam.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from azero import nn
from azero.core.jit import inlined, kernel
from azero.nn.arrays import Array, namespace
from azero.nn.kernels import memory
from azero.nn.kernels.matmul import matmul, matrix
from azero.nn.kernels.simd import Pointer
from azero.nn.kernels.tape import Tape
from azero.nn.kernels.updates import moving_average

_MOMENTUM = 0.95
_MEAN_STEP: Any = np.float32(1 - _MOMENTUM)
_SIZE = 0.4  # the root mean square of an update, in learning rates
_ITERATIONS = 3  # of Newton and Schulz; the usual five learn no faster here
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_TINY = 1e-24
_NARROWEST = 16  # the layers that give the outputs are narrower, and do better with Adam


@dataclass(eq=False)
class Muon(nn.Adam):
    _is_elementwise = False

    def _factors(self, rate: float) -> tuple[float, ...]:
        return *super()._factors(rate), rate

    def _record_update(
        self, tape: Tape, weight: Array, gradient: Array, state: list[Array]
    ) -> None:
        if not _is_matrix(weight):
            super()._record_update(tape, weight, gradient, state)
            return
        columns = weight.shape[-1]
        rows = weight.size // columns
        pitch = memory.round_up(columns)
        room = tuple(memory.zeros(height, pitch) for height in (rows, rows, columns, columns))
        arrays = weight, gradient, state[0]
        tape.call(_update, (rows, columns, pitch), arrays, room, self._taped_factors)

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        *of_adam, rate = factors
        if not _is_matrix(weight):
            super()._update(weight, gradient, state, *of_adam)
            return
        xp = namespace(weight)
        mean = state[0]
        mean += (gradient - mean) * (1 - _MOMENTUM)
        step = xp.reshape(gradient + (mean - gradient) * _MOMENTUM, (-1, weight.shape[-1]))
        step = step / xp.sqrt(xp.sum(step * step) + _TINY)
        for _ in range(_ITERATIONS):
            gram = step.T @ step
            step = _LINEAR * step + step @ (_CUBIC * gram + _QUINTIC * gram @ gram)
        length = rate * _SIZE * math.sqrt(max(step.shape))
        weight[...] = factors[0] * weight - length * xp.reshape(step, weight.shape)


def _is_matrix(weight: Array) -> bool:
    return bool(weight.ndim == 4 or (weight.ndim == 2 and min(weight.shape) >= _NARROWEST))


@kernel
def _update(
    sizes: tuple[int, int, int],
    arrays: tuple[Pointer, Pointer, Pointer],
    room: tuple[Pointer, Pointer, Pointer, Pointer],
    factors: Pointer,
) -> None:
    rows, columns, pitch = sizes
    weight, gradient, mean = arrays
    step, spare, gram, polynomial = room
    squares = _TINY
    for row in range(rows):
        for column in range(columns):
            at = row * columns + column
            mean[at] = moving_average(mean[at], gradient[at], _MEAN_STEP)
            ahead = gradient[at] + (mean[at] - gradient[at]) * np.float32(_MOMENTUM)
            step[row * pitch + column] = ahead
            squares += ahead * ahead
    shrink = np.float32(1 / math.sqrt(squares))
    for at in range(rows * pitch):
        step[at] *= shrink
    for _ in range(_ITERATIONS):
        _newton_schulz(sizes, step, gram, polynomial, spare)
        step, spare = spare, step
    keep = factors[0]
    length = np.float32(factors[5] * _SIZE * math.sqrt(max(rows, columns)))
    for row in range(rows):
        for column in range(columns):
            at = row * columns + column
            weight[at] = keep * weight[at] - length * step[row * pitch + column]


@inlined
def _newton_schulz(
    sizes: tuple[int, int, int], step: Pointer, gram: Pointer, polynomial: Pointer, out: Pointer
) -> None:
    rows, columns, pitch = sizes
    matmul(matrix(step, 1, pitch), matrix(step, pitch, 1), gram, pitch, (columns, rows, columns))
    square = matrix(gram, pitch, 1)
    matmul(square, square, polynomial, pitch, (columns, columns, columns))
    for at in range(columns * pitch):
        polynomial[at] = np.float32(_CUBIC) * gram[at] + np.float32(_QUINTIC) * polynomial[at]
    for column in range(columns):
        polynomial[column * pitch + column] += np.float32(_LINEAR)
    right = matrix(polynomial, pitch, 1)
    matmul(matrix(step, pitch, 1), right, out, pitch, (rows, columns, columns))
