"""Optimiser steps, each in one pass over a weight. `keep` is what weight decay leaves."""

from typing import Any

import numpy as np

from azero.core.jit import inlined, kernel
from azero.nn.kernels.matmul import PANEL, Matrix, matmul, matrix, multiply
from azero.nn.kernels.simd import Pointer

Bases = tuple[Pointer, Pointer, Pointer]  # for the taps, the rows and the columns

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


@kernel
def average_groups(
    sizes: tuple[int, int], groups: Pointer, shares: Pointer, sums: Pointer, values: Pointer
) -> None:
    """`groups` has the group of each value, and `shares` one over the size of each group."""
    size, count = sizes
    for group in range(count):
        sums[group] = 0
    for i in range(size):
        sums[groups[i]] += values[i]
    for group in range(count):
        sums[group] *= shares[group]
    for i in range(size):
        values[i] = sums[groups[i]]


@kernel
def soap(
    shape: tuple[int, int, int, int],  # taps, rows, columns, and those in whole vectors
    weight: Pointer,
    gradient: Pointer,
    mean: Pointer,
    square: Pointer,
    bases: Bases,
    room: tuple[Pointer, Pointer],  # each for [taps, rows, pitch]
    factors: Pointer,
) -> None:
    """Adam's step, with the gradient turned into the bases and the step turned back."""
    keep, rate, epsilon = factors[0], factors[1], factors[4]
    mean_step, square_step = factors[2], factors[3]
    taps, rows, columns, pitch = shape
    turned, other = room
    lines, length = (1, taps * rows * columns) if columns == pitch else (taps * rows, columns)
    _turn(shape, gradient, columns, bases, False, turned, other)
    for line in range(lines):
        own, at = turned + line * pitch, line * columns
        for i in range(length):
            mean[at + i] = first = _moving_average(mean[at + i], own[i], mean_step)
            square[at + i] = second = _moving_average(square[at + i], own[i] * own[i], square_step)
            own[i] = first / (np.sqrt(second) + epsilon)
    _turn(shape, turned, pitch, bases, True, other, turned)
    for line in range(lines):
        own, at = other + line * pitch, line * columns
        for i in range(length):
            weight[at + i] = keep * weight[at + i] - rate * own[i]


@inlined
def _turn(
    shape: tuple[int, int, int, int],
    x: Pointer,
    x_pitch: int,
    bases: Bases,
    back: bool,
    out: Pointer,
    room: Pointer,
) -> None:
    """Multiply each axis by its basis, or by the transpose. `room` may be `x`."""
    taps, rows, columns, pitch = shape
    size = rows * pitch
    right = _square(bases[2], columns, back)
    matmul(matrix(x, x_pitch, 1), right, out, pitch, (taps * rows, columns, columns))
    left = _square(bases[1], rows, not back)
    for at in range(0, taps * size, size):
        matmul(left, matrix(out + at, pitch, 1), room + at, pitch, (rows, rows, pitch))
    left = _square(bases[0], taps, not back)
    multiply(
        left, matrix(room, size, PANEL), matrix(out, size, PANEL), (taps, taps, size), taps < 0
    )


@inlined
def _square(start: Pointer, side: int, is_transposed: bool) -> Matrix:
    square: Matrix = matrix(start, 1, side) if is_transposed else matrix(start, side, 1)
    return square
