"""Whole files or none: atomic writes, and arrays with a versioned header."""

import json
import os
import tomllib
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import safetensors.numpy
from numpy.typing import NDArray

from azero.errors import InputError

FORMAT_VERSION = 1

Arrays = dict[str, NDArray[Any]]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def check_version(source: object, version: object) -> None:
    if version != FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {version}, and this azero reads {FORMAT_VERSION}. "
            "Upgrade azero."
        )


def pack(kind: str, arrays: Arrays, header: Mapping[str, Any]) -> bytes:
    """A safetensors file. Its one metadata entry, `azero`, is the header as JSON."""
    arrays = {name: array.copy(order="C") for name, array in arrays.items()}
    header = json.loads(json.dumps({"kind": kind, "format_version": FORMAT_VERSION, **header}))
    header["crc32"] = _checksum(arrays, header)
    return bytes(safetensors.numpy.save(arrays, {"azero": json.dumps(header)}))


def unpack(kind: str, data: bytes, source: object, also: str = "") -> tuple[Arrays, dict[str, Any]]:
    """Undo `pack`. `source` names the data in messages, and `also` is another kind that will do."""
    try:
        arrays = safetensors.numpy.load(data)
        table = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        header = json.loads(table["__metadata__"]["azero"])
        found, version, checksum = header["kind"], header["format_version"], header.pop("crc32")
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
        raise InputError(f"{source} is damaged, or is not an azero {kind} file.") from None
    check_version(source, version)
    if found not in (kind, also or kind):
        raise InputError(f"{source} is a {found} file, not a {kind} file.")
    if checksum != _checksum(arrays, header):
        raise InputError(f"{source} is damaged: its checksum is wrong.")
    return arrays, header


def save(path: Path, kind: str, arrays: Arrays, header: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        file.write(pack(kind, arrays, header))


def load(path: Path, kind: str, also: str = "") -> tuple[Arrays, dict[str, Any]]:
    return unpack(kind, read_bytes(path), path, also)


def _checksum(arrays: Arrays, header: Mapping[str, Any]) -> int:
    total = zlib.crc32(json.dumps(header).encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype} {list(array.shape)}".encode(), total)
        total = zlib.crc32(array.data, total)
    return total
