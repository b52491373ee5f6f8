"""The plain path is written to the Array API standard: any shape, any precision."""

from typing import Any, TypeAlias

Array: TypeAlias = Any  # of any library that follows the standard


def namespace(array: Array) -> Any:
    return array.__array_namespace__()


def is_sparse(array: Array) -> bool:
    """A SciPy matrix, without importing SciPy."""
    return hasattr(array, "tocsr")


def as_rows(array: Array) -> Array:
    """[..., channels] as [rows, channels]."""
    return namespace(array).reshape(array, (-1, array.shape[-1]))
