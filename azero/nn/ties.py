"""Entries of one weight that share a value."""

import numpy as np
from numpy.typing import NDArray

from azero.nn.arrays import Array, overwrite, to_numpy
from azero.nn.kernels import updates
from azero.nn.kernels.tape import Tape


class Ties:
    def __init__(self, labels: NDArray[np.integer]) -> None:
        """`labels` has the weight's shape. Entries with the same label form a group."""
        _, self._firsts, groups, sizes = np.unique(labels.ravel(), True, True, True)
        self.groups = groups.astype(np.uint32)
        self._shares = (1 / sizes).astype(np.float32)

    def equalized(self, array: Array) -> NDArray[np.floating]:
        """Return a copy in which each group has the value of its first entry."""
        return to_numpy(array).ravel()[self._firsts][self.groups].reshape(array.shape)

    def hold_for(self, array: Array) -> bool:
        return np.array_equal(self.equalized(array), to_numpy(array))

    def average(self, array: Array) -> None:
        """Give each group its mean."""
        means = np.bincount(self.groups, to_numpy(array).ravel()) * self._shares
        overwrite(array, means[self.groups].reshape(array.shape))

    def record_average(self, tape: Tape, array: Array) -> None:
        sizes = array.size, len(self._shares)
        sums = np.empty_like(self._shares)
        tape.call(updates.average_groups, sizes, self.groups, self._shares, sums, array)
