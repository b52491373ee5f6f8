"""The interpreter of frozen networks. A group of boards goes through all steps, in cache.

A tensor is [board, cell, pitch], and starts at its offset times the group size in the arena.
Lanes past the real channels hold junk that no step mixes into real ones.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.jit import LANES, inlined, kernel
from azero.nn.kernels.channelwise import pool_boards
from azero.nn.kernels.convolution import Geometry, convolve_group
from azero.nn.kernels.matmul import PANEL, matrix, multiply
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.simd import Pointer, load, maximum, splat, start_of, store
from azero.nn.kernels.transforms import Epilogue


class Kind(IntEnum):
    READ = 0  # a copy from the caller's inputs
    WRITE = 1  # a copy to the caller's outputs
    COPY = 2
    CONVOLVE = 3
    DENSE = 4
    AFFINE = 5
    MEAN = 6
    MAX = 7
    TANH = 8
    SIGMOID = 9
    SOFTMAX = 10


STEP = np.dtype(
    [
        ("kind", np.int64),
        ("source", np.int64),  # offsets of tensors
        ("target", np.int64),
        ("skip", np.int64),  # or -1
        ("source_size", np.int64),  # values in one board
        ("target_size", np.int64),
        ("cells", np.int64),  # of the source
        ("channels", np.int64),  # of the source, without padding
        ("weights", np.int64),  # offsets of constants
        ("bias", np.int64),
        ("first_move", np.int64),  # a copy's rows in the table of (from, to) places
        ("end_move", np.int64),
        ("geometry", np.int64, len(Geometry._fields)),
        ("floor", np.float32),
    ],
    align=True,
)


@kernel
def run_plan(
    steps: NDArray[Any],
    constants: Floats,
    moves: NDArray[np.int32],
    inputs: Floats,
    outputs: Floats,
    batch: int,
    group: int,
    arena: Floats,
    points: Floats,
) -> None:
    for first in range(0, batch, group):
        count = min(group, batch - first)
        for step in steps:
            kind = step.kind
            x, out = start_of(arena) + step.source * group, start_of(arena) + step.target * group
            weights, bias = start_of(constants) + step.weights, start_of(constants) + step.bias
            finish = (bias, start_of(arena) + step.skip * group, step.skip >= 0, step.floor)
            rows, pitch = count * step.cells, step.source_size // step.cells
            if kind == Kind.READ:
                x = start_of(inputs) + step.source * batch + first * step.source_size
            elif kind == Kind.WRITE:
                out = start_of(outputs) + step.target * batch + first * step.target_size

            if kind == Kind.CONVOLVE:
                sizes = _geometry(step.geometry)
                convolve_group(sizes, count, x, weights, out, finish, start_of(points))
            elif kind == Kind.DENSE:
                width = step.target_size // step.cells
                right = matrix(weights, PANEL, step.channels * PANEL)
                shape = (rows, step.channels, width)
                multiply(matrix(x, pitch, 1), right, matrix(out, width, PANEL), shape, first < 0)
                _affine(out, rows, width, bias + width, finish, out)
            elif kind == Kind.AFFINE:
                _affine(x, rows, pitch, bias + pitch, finish, out)
            elif kind in (Kind.MEAN.value, Kind.MAX.value):
                pool_boards(x, (count, step.cells, pitch), kind == Kind.MAX, out)
            elif kind <= Kind.COPY:
                for board in range(count):
                    source, target = x + board * step.source_size, out + board * step.target_size
                    for move in range(step.first_move, step.end_move):
                        target[moves[move, 1]] = source[moves[move, 0]]
            else:
                for row in range(rows):
                    _activate(kind, x + row * pitch, step.channels, out + row * pitch)


@inlined
def _geometry(fields: NDArray[np.int64]) -> Geometry:
    a, b, c, d, e, f, g, h, i, j, k = fields
    return Geometry(a, b, c, d, e, f, g, h, i, j, k)


@inlined
def _affine(x: Pointer, rows: int, pitch: int, scale: Pointer, end: Epilogue, out: Pointer) -> None:
    bias, skip, has_skip, floor = end
    for row in range(rows):
        for c in range(0, pitch, LANES):
            at = row * pitch + c
            value = load(x + at) * load(scale + c) + load(bias + c)
            if has_skip:
                value = value + load(skip + at)
            store(out + at, maximum(value, splat(floor)))


@inlined
def _activate(kind: int, x: Pointer, channels: int, out: Pointer) -> None:
    if kind != Kind.SOFTMAX:
        for c in range(channels):
            out[c] = math.tanh(x[c]) if kind == Kind.TANH else 1 / (1 + math.exp(-x[c]))
        return
    largest, total = x[0], 0.0
    for c in range(channels):
        largest = max(largest, x[c])
    for c in range(channels):
        out[c] = math.exp(x[c] - largest)
        total += out[c]
    for c in range(channels):
        out[c] /= total
