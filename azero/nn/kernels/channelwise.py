"""Passes over a tensor that treat each channel by itself.

A tensor is [row, pitch], where the pitch is the channel count rounded up to whole vectors. No
kernel mixes the lanes past the real channels into real ones.
"""

import math

import numpy as np

from azero.core.jit import LANES, inlined, kernel
from azero.nn.kernels.simd import Pointer, Vector, if_equal, if_greater, load, maximum, splat, store

# What follows a product: add a bias, maybe add a skip, maybe ReLU. As (bias, skip, has_skip, relu).
Epilogue = tuple[Pointer, Pointer, int, int]

RUN = 16  # rows summed in registers: short enough for neighbouring sums to overlap
SIGMOID, SOFTMAX, TANH = range(3)


@inlined
def floor_for(relu: int) -> Vector:
    return splat(0.0 if relu else -np.inf)


@inlined
def next_channels(c: int, pitch: int) -> int:
    """A row has so few vectors that a loop over them would cost more to start than to run."""
    return c + LANES if c + LANES < pitch else 0


@kernel
def affine(rows: int, pitch: int, x: Pointer, scale: Pointer, end: Epilogue, out: Pointer) -> None:
    bias, skip, has_skip, relu = end
    floor, c = floor_for(relu), 0
    for at in range(0, rows * pitch, LANES):
        value = load(x + at) * load(scale + c) + load(bias + c)
        if has_skip:
            value = value + load(skip + at)
        store(out + at, maximum(value, floor))
        c = next_channels(c, pitch)


@kernel
def gate_and_sum(
    board: int,
    rows: int,
    pitch: int,
    dy: Pointer,
    gate: tuple[int, Pointer, Pointer, Pointer, Pointer],
    x: Pointer,
    centre: Pointer,
    sums: Pointer,
) -> None:
    """Take `dy` back through any ReLU, then sum it and its product with `x - centre`.

    The ReLU was open where `y * scale + shift` is positive. After board 0, the sums go on.
    """
    relu, y, scale, shift, gated = gate
    zero = splat(0.0)
    for c in range(0, 0 if board else 2 * pitch, LANES):
        store(sums + c, zero)
    for first in range(0, rows, RUN):
        for c in range(0, pitch, LANES):
            plain, weighted, middle = zero, zero, load(centre + c)
            factor, offset = load(scale + c), load(shift + c)
            for row in range(first, min(rows, first + RUN)):
                at = row * pitch + c
                gradient = load(dy + at)
                if relu:
                    gradient = if_greater(load(y + at) * factor + offset, zero, gradient)
                    store(gated + at, gradient)
                plain = plain + gradient
                weighted = weighted + gradient * (load(x + at) - middle)
            store(sums + c, load(sums + c) + plain)
            store(sums + pitch + c, load(sums + pitch + c) + weighted)


@kernel
def pool(boards: int, cells: int, pitch: int, largest: int, x: Pointer, out: Pointer) -> None:
    for board in range(boards):
        for c in range(0, pitch, LANES):
            start = x + board * cells * pitch + c
            total = top = load(start)
            for cell in range(1, cells):
                value = load(start + cell * pitch)
                total, top = total + value, maximum(top, value)
            store(out + board * pitch + c, top if largest else total / splat(cells))


@kernel
def pool_backward(
    boards: int,
    cells: int,
    pitch: int,
    largest: int,
    passes: tuple[Pointer, Pointer, Pointer],  # x, y and dy
    end: Epilogue,  # only its skip counts
    dx: Pointer,
) -> None:
    x, y, dy = passes
    _, skip, has_skip, _ = end
    for board in range(boards):
        for c in range(0, pitch, LANES):
            first, top = board * cells * pitch + c, load(y + board * pitch + c)
            sharers = splat(0 if largest else cells)
            for cell in range(cells if largest else 0):
                sharers = sharers + if_equal(load(x + first + cell * pitch), top, splat(1.0))
            share = load(dy + board * pitch + c) / sharers
            for cell in range(cells):
                at = first + cell * pitch
                gradient = if_equal(load(x + at), top, share) if largest else share
                store(dx + at, gradient + load(skip + at) if has_skip else gradient)


@kernel
def activate(rows: int, pitch: int, channels: int, function: int, x: Pointer, y: Pointer) -> None:
    for row in range(rows):
        source, out = x + row * pitch, y + row * pitch
        if function != SOFTMAX:
            for c in range(channels):
                out[c] = (
                    math.tanh(source[c]) if function == TANH else 1 / (1 + math.exp(-source[c]))
                )
            continue
        largest, total = source[0], 0.0
        for c in range(channels):
            largest = max(largest, source[c])
        for c in range(channels):
            out[c] = math.exp(source[c] - largest)
            total += out[c]
        for c in range(channels):
            out[c] /= total


@kernel
def activate_backward(
    rows: int, pitch: int, channels: int, function: int, y: Pointer, dy: Pointer, dx: Pointer
) -> None:
    for row in range(rows):
        first, overlap = row * pitch, 0.0
        for at in range(first, first + channels):
            overlap += y[at] * dy[at]
        for at in range(first, first + channels):
            if function == SOFTMAX:
                dx[at] = y[at] * (dy[at] - overlap)
            else:
                dx[at] = dy[at] * (1 - y[at]) * (1 + y[at] if function == TANH else y[at])


@kernel
def move_runs(
    boards: int, runs: Pointer, count: int, x: Pointer, out: Pointer, sizes: tuple[int, int]
) -> None:
    """Copy runs of values within each board. `runs` holds (from, to, length) for each."""
    for board in range(boards):
        for run in range(0, 3 * count, 3):
            source = x + board * sizes[0] + runs[run]
            target = out + board * sizes[1] + runs[run + 1]
            for i in range(runs[run + 2]):
                target[i] = source[i]


@kernel
def move_values(
    boards: int, places: Pointer, count: int, x: Pointer, out: Pointer, sizes: tuple[int, int]
) -> None:
    """Copy single values within each board. `places` holds (from, to) for each."""
    for board in range(boards):
        source, target = x + board * sizes[0], out + board * sizes[1]
        for i in range(count):
            target[places[2 * i + 1]] = source[places[2 * i]]


@kernel
def clear(size: int, out: Pointer) -> None:
    for i in range(size):
        out[i] = 0


@kernel
def product(size: int, a: Pointer, b: Pointer, out: Pointer) -> None:
    for i in range(size):
        out[i] = a[i] * b[i]


@kernel
def accumulate(size: int, x: Pointer, total: Pointer) -> None:
    for i in range(size):
        total[i] += x[i]
