"""float32 buffers that suit the kernels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import LANES

Floats = NDArray[np.float32]
LINE = 16  # float32 values in a cache line


def zeros(*shape: int) -> Floats:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    raw = np.zeros(size + LINE, np.float32)
    start = -raw.ctypes.data % (4 * LINE) // 4
    return raw[start : start + size].reshape(shape)


def round_up(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def odd_lines(count: int) -> int:
    """Return a pitch of at least `count` at which rows spread over all the cache's sets."""
    return (round_up(count, LINE) // LINE | 1) * LINE


def padded(array: NDArray[Any], multiple: int = LANES) -> Floats:
    """Return a copy with zeros after its last axis, up to whole vectors."""
    *leading, channels = array.shape
    wide = zeros(*leading, round_up(channels, multiple))
    wide[..., :channels] = array
    return wide
