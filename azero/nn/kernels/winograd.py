"""The matrices of Winograd's 3-tap convolution along one axis of a board.

A tile of m outputs is a product of polynomials, evaluated at m + 2 points: m + 2 multiplications
in place of 3m. Tiles fit the board, so 7x7 takes 81 products for a pair of channels, not 441.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

# Tiles of 7x7 cells err by up to 3e-5 of the largest output in float32, and 8x8 by over 1e-4.
_LARGEST_TILE = 7
_LONG_TILE, _BESIDE_LONG_TILE = 8, 4  # 8x4 is as exact as 7x7
_APPROXIMATE_TILE = 9  # which errs by up to 3e-4, and saves 38% of the products on 9x9
_ROUNDING = 1e-9  # a smaller factor is truly zero, and must cost nothing

# Points are 0, these with both signs, and infinity when the count is even. The values minimise the
# sum over points of the squared norms of the three transforms, which is how rounding errors grow.
_POINTS = {
    3: [1.476],
    4: [1.0],
    5: [0.782, 2.616],
    6: [0.651, 1.535],
    7: [0.566, 1.179, 3.508],
    8: [0.506, 1.0, 1.978],
    9: [0.459, 0.888, 1.479, 4.303],
    10: [0.421, 0.809, 1.236, 2.378],
    11: [0.388, 0.748, 1.094, 1.745, 5.108],
}


class Tiling(NamedTuple):
    """All that decides how an input is cut into tiles."""

    height: int
    width: int
    padding: int  # zeros on each side
    is_approximate: bool


@dataclass(frozen=True)
class Axis:
    """y = outputs.T @ (tile(filters @ taps) * (inputs @ x))."""

    tiles: int
    points: int  # in each tile
    filters: Matrix  # [points, 3]
    inputs: Matrix  # [tiles * points, cells in]
    outputs: Matrix  # [tiles * points, cells out]

    def stages(self, matrix: Matrix) -> list[Matrix]:
        """`inputs` or `outputs` as two sparse steps, with half the multiplications.

        The rows of points p and -p are the sum and the difference of an even and an odd part.
        """
        butterfly = np.eye(self.points)
        for row in range(1, self.points - 1, 2):
            butterfly[row : row + 2, row : row + 2] = [[1, 1], [1, -1]]
        butterflies = np.kron(np.eye(self.tiles), butterfly)
        parts = np.linalg.solve(butterflies, matrix).round(12)
        return [np.where(np.abs(parts) < _ROUNDING, 0, parts), butterflies]

    def filter_stages(self) -> list[Matrix]:
        """`filters` likewise: the even part once for each pair, and then the middle tap."""
        evens, which = np.unique(self.filters * [1, 0, 1], axis=0, return_inverse=True)
        return [np.vstack([evens, [0, 1, 0]]), np.c_[np.eye(len(evens))[which], self.filters[:, 1]]]


def tiling(height: int, width: int, padding: int, may_approximate: bool) -> Tiling:
    """It is approximate only where that saves products, so that fewer kernels are compiled."""
    exact = Tiling(height=height, width=width, padding=padding, is_approximate=False)
    choices = [exact, exact._replace(is_approximate=may_approximate)]
    return min(choices, key=lambda own: math.prod(len(axis.inputs) for axis in axes(own)))


@cache
def axes(tiling: Tiling) -> tuple[Axis, Axis]:
    """Return the matrices for the rows and for the columns."""
    height, width, padding, is_approximate = tiling
    if is_approximate:
        return _axis(height, padding, _APPROXIMATE_TILE), _axis(width, padding, _APPROXIMATE_TILE)
    columns = _axis(width, padding, _LARGEST_TILE)
    narrow = columns.points - 2 <= _BESIDE_LONG_TILE
    return _axis(height, padding, _LONG_TILE if narrow else _LARGEST_TILE), columns


def _axis(cells: int, padding: int, largest_tile: int) -> Axis:
    cells_out = cells + 2 * padding - 2
    tiles = -(-cells_out // largest_tile)
    size = -(-cells_out // tiles)
    points = size + 2
    interpolate = np.linalg.inv(_evaluate(points, points)).T
    scale = np.abs(interpolate).max(axis=1, keepdims=True)  # a factor of 1 costs nothing
    inputs = np.zeros((tiles, points, tiles * size + 2))
    outputs = np.zeros((tiles, points, tiles * size))
    for tile in range(tiles):
        inputs[tile, :, tile * size : tile * size + points] = interpolate / scale
        outputs[tile, :, tile * size : tile * size + size] = _evaluate(points, size) * scale
    return Axis(
        tiles,
        points,
        filters=_evaluate(points, 3),
        inputs=inputs.reshape(tiles * points, -1)[:, padding : padding + cells],
        outputs=outputs.reshape(tiles * points, -1)[:, :cells_out],
    )


def _evaluate(points: int, terms: int) -> Matrix:
    """Return the matrix from a polynomial's coefficients to its value at each point."""
    finite = [0.0, *(sign * point for point in _POINTS[points] for sign in (1, -1))]
    rows = np.vander(finite, terms, increasing=True)
    return np.vstack([rows, np.eye(terms)[-1]])[:points]
