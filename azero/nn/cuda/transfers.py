"""Copies between the host and the card that nobody waits for, so that a graph can hold them."""

from importlib import import_module
from typing import NamedTuple, Self

import numpy as np

from azero.nn.arrays import Array
from azero.nn.kernels.memory import Floats


def send(source: Floats, target: Array) -> None:
    _copy(target.data.ptr, source.ctypes.data, source.nbytes)


def fetch(source: Array, target: Floats) -> None:
    """Fill the first rows of the target."""
    packed = source.astype(np.float32, order="C", copy=False)
    _copy(target.ctypes.data, packed.data.ptr, packed.nbytes)


def _copy(target: int, source: int, size: int) -> None:
    cuda = import_module("cupy").cuda
    stream = cuda.get_current_stream().ptr
    cuda.runtime.memcpyAsync(target, source, size, cuda.runtime.memcpyDefault, stream)


def pinned_zeros(*shape: int) -> Floats:
    """Return an array on the host that the card can read and write by itself."""
    array: Floats = import_module("cupyx").zeros_pinned(shape, np.float32)
    return array


class Staged(NamedTuple):
    """An array that is filled on the host and read on the card."""

    host: Floats
    card: Array

    @classmethod
    def zeros(cls, *shape: int) -> Self:
        return cls(pinned_zeros(*shape), import_module("cupy").empty(shape, np.float32))

    def sent(self, rows: int | None = None) -> Array:
        send(self.host[:rows], self.card)
        return self.card[:rows]
