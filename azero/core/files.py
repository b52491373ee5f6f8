"""Whole files or none: atomic writes, and arrays with a versioned header."""

import json
import os
import re
import secrets
import tomllib
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from azero.core.limits import MAX_ARRAY_BYTES, MAX_CONFIG_BYTES, MAX_TEXT_BYTES
from azero.core.system import flush_to_disk, when_unlocked
from azero.errors import DamagedError, InputError, similar_path

FORMAT_VERSION = 1
MODEL_NAME = "model.safetensors"  # in a run folder
BACKSLASH_HINT = " A path with backslashes goes in 'single quotes'."

# The folders of a full path. A name may hold spaces, but one before a slash starts the next path.
_FOLDERS = re.compile(
    r"""(?<![^\s'"`=:(,])(?:~\w*)?[/\\]+(?:(?:(?!: | --)[^/\\\n`])*[^/\\\s'"=:][/\\]+)+"""
)

Arrays = dict[str, NDArray[Any]]


def replacing(path: Path) -> AbstractContextManager[IO[bytes]]:
    """Yield a file that takes the place of `path` only once all of it is on disk."""
    return _writing(path, lambda: path)


@contextmanager
def creating(path: Path) -> Iterator[IO[bytes]]:
    """Like `replacing`, but if the name has been taken meanwhile, both files are kept."""
    spare = path.with_stem(f"{path.stem}-{secrets.token_hex(4)}")

    def claim() -> Path:
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return spare
        return path

    with _writing(path, claim) as file:
        yield file
    if exists(spare):
        raise InputError(
            f"Something else has written {path} meanwhile, and it is not overwritten. "
            f"This command's result is in {spare}."
        )


@contextmanager
def _writing(path: Path, destination: Callable[[], Path]) -> Iterator[IO[bytes]]:
    """Each writer has a temporary name of its own, which is short enough for any `path`."""
    partial = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial")
    with naming(path):
        try:
            with partial.open("xb") as file:
                yield file
                _sync(file)
            target = destination()
            when_unlocked(lambda: partial.replace(target))
        finally:
            partial.unlink(missing_ok=True)
    _sync_folder(path.parent)


def write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def append(path: Path, data: bytes, sync: bool = True) -> None:
    """Add all of the data, or none of it."""
    with naming(path), path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:  # a disk that is nearly full takes a part, and fails only at the rest
                data = data[file.write(data) :]
        except OSError:
            file.truncate(size)
            raise
        if sync:
            _sync(file)


def remove(path: Path) -> None:
    when_unlocked(lambda: path.unlink(missing_ok=True))


def exists(path: str | Path) -> bool:
    """Unlike `Path.exists`, it takes any text: one that is too long for a name, say."""
    return os.path.exists(path)  # noqa: PTH110


def readable(text: str) -> str:
    """Replace the bytes of a file name that are not UTF-8, so that it can be shown and saved."""
    return text.encode(errors="replace").decode()


def without_folders(text: str) -> str:
    """Cut each full path down to its last part, since what is published must not name the user."""
    return _FOLDERS.sub("", re.sub(r"(?<!\w)[A-Za-z]:(?=[/\\])", "", text))


def without_folders_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    public = dict(settings)
    for key, value in settings.items():
        if isinstance(value, str):
            public[key] = without_folders(value)
        elif isinstance(value, Mapping):
            public[key] = without_folders_in(value)
    return public


def unfinished(folder: Path, name: str) -> list[Path]:
    """Return what a killed process has left of the files whose names match that pattern."""
    return list(folder.glob(f".{name}*.partial"))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The error of a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def _sync(file: IO[bytes]) -> None:
    file.flush()
    flush_to_disk(file.fileno())


def _sync_folder(folder: Path) -> None:
    """Make a rename outlast a power cut. Windows and some network drives cannot do it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def reading(path: Path, limit: int) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            require_size(path, os.fstat(file.fileno()).st_size, limit)
            yield file
    except OSError as error:
        hint = similar_path(path) if isinstance(error, FileNotFoundError) else ""
        raise InputError(f"Cannot read {path}: {error.strerror}.{hint}") from None


def require_size(source: object, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{source} has {size / 1e6:,.1f} MB, and the limit is {limit / 1e6:,g} MB."
        )


def read_bytes(path: Path, limit: int = MAX_ARRAY_BYTES) -> bytes:
    with reading(path, limit) as file:
        return file.read()


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = BACKSLASH_HINT if "\\" in text else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def check_version(source: object, version: object) -> None:
    if version != FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {version}, and this azero reads {FORMAT_VERSION}. "
            "Upgrade azero."
        )


def pack(kind: str, arrays: Arrays, header: Mapping[str, Any]) -> bytes:
    """Return a safetensors file, whose one metadata entry, `azero`, is the header as JSON."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"kind": kind, "format_version": FORMAT_VERSION, **header}
    header["crc32"] = _checksum(arrays, header)
    return bytes(safetensors.numpy.save(arrays, {"azero": json.dumps(header)}))


def unpack(
    kind: str, data: bytes, source: object, also: Sequence[str] = ()
) -> tuple[Arrays, dict[str, Any]]:
    """Undo `pack`. `source` names the data in messages, and `also` has other kinds that will do."""
    try:
        arrays = safetensors.numpy.load(data)
        table = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        header = json.loads(table["__metadata__"]["azero"])
        found = header["kind"]
        version = header["format_version"]
        checksum = header.pop("crc32")
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
        raise DamagedError(f"{source} is damaged, or is not an azero {kind} file.") from None
    check_version(source, version)
    if checksum != _checksum(arrays, header):
        raise DamagedError(f"{source} is damaged: its checksum is wrong.")
    if found not in (kind, *also):
        raise InputError(f"{source} is a {found} file, not a {kind} file.")
    return arrays, header


def save(path: Path, kind: str, arrays: Arrays, header: Mapping[str, Any]) -> None:
    write(path, pack(kind, arrays, header))


def load(path: Path, kind: str, also: Sequence[str] = ()) -> tuple[Arrays, dict[str, Any]]:
    return unpack(kind, read_bytes(path), path, also)


def _checksum(arrays: Arrays, header: Mapping[str, Any]) -> int:
    total = zlib.crc32(json.dumps(header).encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype} {list(array.shape)}".encode(), total)
        total = zlib.crc32(array.data, total)
    return total
