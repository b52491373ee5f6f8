"""Batch norm, ReLU and pooling: loops that LLVM vectorises by itself.

A board has too few channels for a long inner loop. So values that belong to a channel are repeated
into a table some hundreds wide, and the data is walked in runs of that width.
"""

import numpy as np
from numpy.typing import NDArray

from azero.jit import kernel
from azero.nn.kernels import memory
from azero.nn.kernels.memory import Floats, flat
from azero.nn.kernels.simd import Pointer, start_of

_RUN = 512
_ZERO = np.float32(0)


def _table(*rows: Floats) -> Floats:
    channels = len(rows[0])
    table = np.empty((len(rows), -(-_RUN // channels), channels), np.float32)
    for repeated, row in zip(table, rows, strict=True):
        repeated[:] = row
    return table.reshape(len(rows), -1)


def sums(a: Floats, a_centre: Floats, b: Floats, b_centre: Floats) -> NDArray[np.float64]:
    """For each channel, the sums of `a - a_centre` and of that times `b - b_centre`."""
    centres = _table(a_centre, b_centre)
    totals = np.zeros((2, len(a_centre)))
    _sums(flat(a), flat(b), centres, np.zeros(centres.shape, np.float32), totals)
    return totals


def affine(x: Floats, scale: Floats, shift: Floats, skip: Floats | None, relu: bool) -> Floats:
    out = memory.empty(*x.shape)
    other, floor = (x if skip is None else skip), np.float32(0 if relu else -np.inf)
    _affine(flat(x), _table(scale, shift), flat(other), skip is not None, floor, out.ravel())
    return out


def blend(a: Floats, a_scale: Floats, b: Floats, b_scale: Floats, shift: Floats) -> Floats:
    out = memory.empty(*a.shape)
    _blend(flat(a), flat(b), _table(a_scale, b_scale, shift), out.ravel())
    return out


def relu_backward(y: Floats, dy: Floats) -> Floats:
    out = memory.empty(*y.shape)
    _relu_backward(flat(y), flat(dy), out.ravel())
    return out


def pool(x: Floats, largest: bool) -> Floats:
    out = np.empty((x.shape[0], x.shape[2]), np.float32)
    _pool(flat(x), x.shape, largest, out.ravel())
    return out


def max_pool_backward(x: Floats, y: Floats, dy: Floats) -> Floats:
    out = memory.empty(*x.shape)
    share = np.empty(x.shape[2], np.float32)
    _max_pool_backward(flat(x), x.shape, flat(y), flat(dy), share, out.ravel())
    return out


@kernel
def _sums(a: Floats, b: Floats, centres: Floats, partial: Floats, totals: Floats) -> None:
    width, channels = centres.shape[1], totals.shape[1]
    a_centre, b_centre = start_of(centres), start_of(centres) + width
    plain, weighted = start_of(partial), start_of(partial) + width
    for first in range(0, len(a), width):
        left, right = start_of(a) + first, start_of(b) + first
        for i in range(min(width, len(a) - first)):
            term = left[i] - a_centre[i]
            product = term * (right[i] - b_centre[i])
            plain[i] += term
            weighted[i] += product
    for first in range(0, width, channels):
        for c in range(channels):
            totals[0, c] += plain[first + c]
            totals[1, c] += weighted[first + c]


@kernel
def _affine(x: Floats, table: Floats, skip: Floats, add: bool, floor: float, out: Floats) -> None:
    width = table.shape[1]
    scale, shift = start_of(table), start_of(table) + width
    for first in range(0, len(x), width):
        source, other, target = start_of(x) + first, start_of(skip) + first, start_of(out) + first
        for i in range(min(width, len(x) - first)):
            extra = other[i]
            value = source[i] * scale[i] + shift[i] + (extra if add else _ZERO)
            target[i] = floor if value < floor else value  # unlike `max`, keeps a NaN


@kernel
def _blend(a: Floats, b: Floats, table: Floats, out: Floats) -> None:
    width = table.shape[1]
    a_scale, b_scale, shift = start_of(table), start_of(table) + width, start_of(table) + 2 * width
    for first in range(0, len(a), width):
        left, right, target = start_of(a) + first, start_of(b) + first, start_of(out) + first
        for i in range(min(width, len(a) - first)):
            target[i] = left[i] * a_scale[i] + right[i] * b_scale[i] + shift[i]


@kernel
def _relu_backward(y: Floats, dy: Floats, out: Floats) -> None:
    for i in range(len(y)):
        gradient = dy[i]
        out[i] = gradient if y[i] > 0 else _ZERO


@kernel
def pool_boards(x: Pointer, shape: tuple[int, int, int], largest: bool, out: Pointer) -> None:
    batch, cells, channels = shape
    for board in range(batch):
        source, result = x + board * cells * channels, out + board * channels
        for c in range(channels):
            result[c] = source[c]
        for cell in range(1, cells):
            row = source + cell * channels
            if largest:
                for c in range(channels):
                    new, old = row[c], result[c]
                    result[c] = new if (new > old) | (new != new) else old
            else:
                for c in range(channels):
                    result[c] += row[c]
        if not largest:
            for c in range(channels):
                result[c] /= np.float32(cells)


@kernel
def _pool(x: Floats, shape: tuple[int, int, int], largest: bool, out: Floats) -> None:
    pool_boards(start_of(x), shape, largest, start_of(out))


@kernel
def _max_pool_backward(
    x: Floats, shape: tuple[int, int, int], y: Floats, dy: Floats, share: Floats, out: Floats
) -> None:
    batch, cells, channels = shape
    for board in range(batch):
        largest, first = start_of(y) + board * channels, board * cells * channels
        for c in range(channels):
            share[c] = 0
        for cell in range(cells):
            row = start_of(x) + first + cell * channels
            for c in range(channels):
                share[c] += np.float32(row[c] == largest[c])
        for c in range(channels):
            share[c] = dy[board * channels + c] / share[c]
        for cell in range(cells):
            at = first + cell * channels
            row, target = start_of(x) + at, start_of(out) + at
            for c in range(channels):
                target[c] = np.float32(row[c] == largest[c]) * share[c]
