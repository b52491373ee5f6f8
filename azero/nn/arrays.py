"""The plain path is written to the Array API standard: any shape, any precision, any device."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from array_api_compat import array_namespace, is_cupy_array
from numpy.typing import NDArray

Array: TypeAlias = Any  # of any library that follows the standard
Shape = tuple[Any, ...]  # sizes, with None for the batch and for any other that is unknown

_NUMPY = np.ndarray, np.generic


def namespace(array: Array) -> Any:
    return np if isinstance(array, _NUMPY) else array_namespace(array)


class Device(NamedTuple):
    xp: Any
    handle: Any  # what that library's functions take as `device`

    def put(self, array: Array) -> Array:
        """Copy an array to this device, unless it is here already."""
        if is_sparse(array):
            return array if self == CPU else self.put(array.toarray())
        if device_of(array) == self:
            return array
        return self.xp.asarray(to_numpy(array), device=self.handle)


CPU = Device(np, "cpu")


def device_of(array: Array) -> Device:
    return CPU if isinstance(array, _NUMPY) else Device(namespace(array), array.device)


def to_numpy(array: Array) -> NDArray[Any]:
    """Fetch an array from its device. A NumPy array is not copied."""
    if isinstance(array, _NUMPY):
        return np.asarray(array)
    if is_cupy_array(array):
        return np.asarray(array.get())
    return np.from_dlpack(array, device="cpu").copy()


def all_to_numpy(arrays: Sequence[Array]) -> list[NDArray[Any]]:
    """Fetch them in one transfer if they are alike. Each transfer has to wait for the GIL."""
    if not _may_cross_together(arrays):
        return list(map(to_numpy, arrays))
    return split_like(to_numpy(end_to_end(arrays)), arrays)


@contextmanager
def borrowed(arrays: Sequence[Array]) -> Iterator[list[NDArray[Any]]]:
    """Yield them as NumPy arrays, and send back what has become of those."""
    fetched = all_to_numpy(arrays)
    yield fetched
    if _may_cross_together(arrays):
        fetched = split_like(matching(arrays[0], end_to_end(fetched)), arrays)
    for array, values in zip(arrays, fetched, strict=True):
        if values is not array:
            overwrite(array, values)


def _may_cross_together(arrays: Sequence[Array]) -> bool:
    if not arrays or any(isinstance(array, _NUMPY) for array in arrays):
        return False
    return all(a.device == arrays[0].device and a.dtype == arrays[0].dtype for a in arrays)


def end_to_end(arrays: Sequence[Array]) -> Array:
    xp = namespace(arrays[0])
    return xp.concat([xp.reshape(array, (-1,)) for array in arrays])


def split_like(flat: Array, arrays: Sequence[Array]) -> list[Array]:
    xp = namespace(flat)
    parts = []
    start = 0
    for array in arrays:
        parts.append(xp.reshape(flat[start : start + array.size], array.shape))
        start += array.size
    return parts


def matching(other: Array, values: Any) -> Array:
    """Return the values on the device of `other`, and in its precision."""
    device = device_of(other)
    source = device.put(values if hasattr(values, "device") else np.asarray(values))
    return device.xp.astype(source, other.dtype, copy=False)


def overwrite(target: Array, values: Any) -> None:
    target[...] = matching(target, values)


def is_sparse(array: Array) -> bool:
    """Whether it is a SciPy matrix. SciPy is not imported."""
    return hasattr(array, "tocsr")


def as_rows(array: Array) -> Array:
    """Reshape [..., channels] to [rows, channels]."""
    return namespace(array).reshape(array, (-1, array.shape[-1]))


def fits(expected: Shape, actual: Shape) -> bool:
    """Whether the two could be the same, once their unknown sizes are known."""
    return len(expected) == len(actual) and all(
        a is None or b is None or a == b for a, b in zip(expected, actual, strict=True)
    )
