"""Random numbers without state: each is a hash of a seed and an index (SplitMix64).

A game's numbers follow from its own seed, whichever thread plays it and whatever shares its batch.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from azero.core.jit import inlined, kernel

Seeds = NDArray[np.int64]


@inlined
def derive(seed: int, index: int) -> int:
    """Return a new seed that follows from a seed and an index."""
    bits = np.uint64(seed) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits ^ (bits >> np.uint64(31))))


@inlined
def uniform(seed: int, index: int) -> float:
    """Return a random number strictly between 0 and 1."""
    return ((derive(seed, index) & (2**52 - 1)) + 0.5) / 2**52


@inlined
def gumbel(seed: int, index: int) -> float:
    return -math.log(-math.log(uniform(seed, index)))


@inlined
def gamma(seed: int, shape: float) -> float:
    """Marsaglia and Tsang's method at `shape + 1`, then scaled down, so any shape works."""
    offset = shape + 2 / 3
    draw = 0
    while True:
        radius = math.sqrt(-2 * math.log(uniform(seed, draw + 1)))
        normal = radius * math.cos(2 * math.pi * uniform(seed, draw + 2))
        cube = (1 + normal / math.sqrt(9 * offset)) ** 3
        threshold = math.log(uniform(seed, draw + 3))
        if cube > 0 and threshold < normal**2 / 2 + offset * (1 - cube + math.log(cube)):
            return offset * cube * math.pow(uniform(seed, 0), 1 / shape)
        draw += 3


@inlined
def pick(allowed: NDArray[np.bool_], seed: int, index: int) -> int:
    """Return the index of one of the true entries, each as likely as the others."""
    count = 0
    for place in range(len(allowed)):
        count += allowed[place]
    remaining = int(uniform(seed, index) * count)
    for place in range(len(allowed)):
        remaining -= allowed[place]
        if remaining < 0:
            return place
    return -1


@inlined
def draw(chances: NDArray[np.floating], seed: int) -> int:
    """Return the index of one entry, in proportion to its probability."""
    total = 0.0
    for chance in chances:
        total += chance
    drawn = (derive(seed, 0) & (2**52 - 1)) / 2**52 * total
    end = 0.0
    for place in range(len(chances)):
        end += chances[place]
        if end > drawn:
            return place
    return 0


def derive_all(seeds: ArrayLike, indices: ArrayLike) -> Seeds:
    """Apply `derive` to arrays, with broadcasting."""
    parents, numbers = (np.array(a, np.int64, ndmin=1) for a in np.broadcast_arrays(seeds, indices))
    _derive_in_place(parents, numbers)
    return parents


def pick_all(allowed: NDArray[np.bool_], seeds: Seeds) -> NDArray[np.int64]:
    """Apply `pick` to each row of `allowed`."""
    places = np.empty(len(seeds), np.int64)
    _pick_rows(allowed, seeds, places)
    return places


def draw_all(chances: NDArray[np.float32], seeds: Seeds) -> NDArray[np.int64]:
    """Apply `draw` to each row of `chances`."""
    places = np.empty(len(seeds), np.int64)
    _draw_rows(np.ascontiguousarray(chances, np.float64), seeds, places)
    return places


@kernel
def _derive_in_place(seeds: Seeds, indices: NDArray[np.int64]) -> None:
    for row in range(len(seeds)):
        seeds[row] = derive(seeds[row], indices[row])


@kernel
def _pick_rows(allowed: NDArray[np.bool_], seeds: Seeds, places: NDArray[np.int64]) -> None:
    for row in range(len(seeds)):
        places[row] = pick(allowed[row], seeds[row], 0)


@kernel
def _draw_rows(chances: NDArray[np.float64], seeds: Seeds, places: NDArray[np.int64]) -> None:
    for row in range(len(seeds)):
        places[row] = draw(chances[row], seeds[row])
