"""Reads arrays from an `.npz` file that may be damaged, huge or from anywhere."""

import math
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from azero.core import files
from azero.core.limits import MAX_ARRAY_BYTES
from azero.errors import DamagedError, InputError


def read_arrays(path: Path, names: Collection[str]) -> files.Arrays:
    """Return the arrays of these names, in any letter case. Each one's CRC-32 is checked."""
    with files.reading(path, MAX_ARRAY_BYTES) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                wanted = _members(path, archive, names)
                size = sum(_unpacked_size(archive, member) for member in wanted.values())
                files.require_size(f"Unpacked, {path}", size, MAX_ARRAY_BYTES)
                return {
                    name: np.lib.format.read_array(archive.open(member), allow_pickle=False)
                    for name, member in wanted.items()
                }
        except (InputError, MemoryError):
            raise
        except Exception as error:  # a flipped bit in a header raises almost any kind
            raise DamagedError(
                f"{path} is damaged, or is not an .npz file of plain arrays: {error}."
            ) from None


def _members(
    path: Path, archive: zipfile.ZipFile, names: Collection[str]
) -> dict[str, zipfile.ZipInfo]:
    wanted = dict[str, zipfile.ZipInfo]()
    for member in archive.infolist():
        archive.open(member).close()  # compares the two copies of its name, which has no checksum
        name = member.filename.lower().removesuffix(".npy")
        if name in wanted:
            raise InputError(f"{path} has two arrays named '{name}', letter case aside.")
        if name in names:
            wanted[name] = member
    return wanted


def _unpacked_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Small numbers count as the float32 that they will become."""
    with archive.open(member) as stream:
        if np.lib.format.read_magic(stream) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
        count = math.prod(shape)
        # zipfile checks a member only once it is read to its end.
        if not dtype.hasobject and stream.tell() + count * dtype.itemsize != member.file_size:
            raise ValueError(f"the shape of {member.filename} does not fit its size")
    return count * max(4, dtype.itemsize)
