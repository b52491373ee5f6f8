"""Launches the kernels of the `.cu` files. CuPy compiles them on first use, and keeps them."""

from functools import cache
from importlib import import_module, resources
from typing import Any, NamedTuple

import numpy as np

from azero.nn.arrays import Array, namespace


class Card(NamedTuple):
    generation: int  # the first number of its compute capability
    multiprocessors: int


@cache
def card() -> Card:
    device = import_module("cupy").cuda.Device()
    return Card(int(device.compute_capability) // 10, device.attributes["MultiProcessorCount"])


@cache
def source(*files: str, **constants: int) -> str:
    """Return the files as one text, after a definition of each constant."""
    lines = [f"constexpr int {key.upper()} = {value:d};\n" for key, value in constants.items()]
    texts = [resources.files(__package__).joinpath(file).read_text("utf-8") for file in files]
    return "".join(lines + texts)


@cache
def compiled(text: str, name: str) -> Any:
    return import_module("cupy").RawKernel(text, name)


def launch(
    text: str, name: str, grid: tuple[int, ...], block: tuple[int, ...], *arguments: Any
) -> None:
    compiled(text, name)(grid, block, tuple(map(_as_argument, arguments)))


def _as_argument(value: Any) -> Any:
    """The kernels take numbers of 32 bits, and None as a null pointer."""
    if isinstance(value, int | float):
        return np.int32(value) if isinstance(value, int) else np.float32(value)
    return np.uint64(0) if value is None else value


def empty(like: Array, *shape: int) -> Array:
    return namespace(like).empty(shape, dtype=like.dtype)


def aligned(array: Array | None) -> Any:
    """Kernels read aligned vectors of four, and a view may start between two of those."""
    if array is None or (array.flags.c_contiguous and array.data.ptr % 16 == 0):
        return array
    return array.copy(order="C")


def address(array: Array) -> int:
    return int(array.data.ptr)
