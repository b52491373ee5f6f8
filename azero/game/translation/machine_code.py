"""Keeps the machine code of compiled rules on disk, or else the reason why there is none."""

import hashlib
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from azero.core import files
from azero.core.jit import cache_file
from azero.errors import Obstacle

_libraries = dict[str, Any]()  # by name. Each may be loaded only once, and must then stay


class MachineCode(msgspec.Struct, frozen=True):
    name: str
    symbols: dict[str, str]  # of each callback
    object_code: bytes
    bitcode: bytes

    @classmethod
    def of(cls, library: Any, symbols: dict[str, str]) -> "MachineCode":
        name, _, (object_code, bitcode) = library.serialize_using_object_code()
        _libraries[name] = library
        return cls(name=name, symbols=symbols, object_code=object_code, bitcode=bitcode)

    def addresses(self) -> dict[str, int]:
        with global_compiler_lock:
            if self.name not in _libraries:
                context = cpu_target.target_context
                context.refresh()
                stored = self.name, "object", (self.object_code, self.bitcode)
                _libraries[self.name] = context.codegen().unserialize_library(stored)
            find = _libraries[self.name].get_pointer_to_function
            return {callback: find(symbol) for callback, symbol in self.symbols.items()}


class Outcome(msgspec.Struct, frozen=True):
    """What came of compiling some rules."""

    code: MachineCode | None = None
    is_verified: bool = False  # whether they have played random games as Python does
    obstacle: Obstacle | None = None
    places: str = ""  # the hash of the files and lines, which an obstacle names


def load(key: str) -> Outcome | None:
    with suppress(OSError, zlib.error, msgspec.DecodeError):
        if path := _path(key):
            return msgspec.msgpack.decode(zlib.decompress(path.read_bytes()), type=Outcome)
    return None


def save(key: str, outcome: Outcome) -> None:
    with suppress(OSError):
        if path := _path(key):
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write(path, zlib.compress(msgspec.msgpack.encode(outcome), level=1))


def _path(key: str) -> Path | None:
    processor = cpu_target.target_context.codegen().magic_tuple()
    facts = key, processor, sys.version, numba.__version__, np.__version__
    name = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
    return cache_file(Path(__file__).parent, f"{name}.rules")
