"""float32 buffers that suit the kernels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.jit import LANES

Floats = NDArray[np.float32]
LINE = 16  # float32 values in a cache line

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it returns
# every activation to the system after a training step, and faults it in again in the next.
np.empty(31 << 20, np.uint8)


def empty(*shape: int) -> Floats:
    """Starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    raw = np.empty(size + LINE, np.float32)
    start = -raw.ctypes.data % (4 * LINE) // 4
    return raw[start : start + size].reshape(shape)


def zeros(*shape: int) -> Floats:
    array = empty(*shape)
    array.fill(0)
    return array


def round_up(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def odd_lines(count: int) -> int:
    """A pitch of at least `count` at which rows spread over all the cache's sets."""
    return (round_up(count, LINE) // LINE | 1) * LINE


def flat(array: NDArray[Any]) -> Floats:
    """The one array type for which kernels are compiled: 1-D, contiguous and writeable."""
    values = array.ravel()
    return values if values.flags.writeable else values.copy()


def padded(array: NDArray[Any], multiple: int = LANES) -> Floats:
    """The array with zeros after its last axis, up to whole vectors."""
    *leading, channels = array.shape
    if channels % multiple == 0:
        return array
    wide = zeros(*leading, round_up(channels, multiple))
    wide[..., :channels] = array
    return wide


def cropped(array: Floats, channels: int) -> Floats:
    """Undo `padded`."""
    return np.ascontiguousarray(array[..., :channels])
