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

_addresses = dict[str, int]()  # by symbol. Each may be loaded only once
_libraries = list[Any]()  # which must outlive every use of the addresses


class Function(msgspec.Struct, frozen=True):
    symbol: str
    library: str
    machine_code: bytes
    bitcode: bytes

    @classmethod
    def of(cls, compiled: Any) -> "Function":
        """`compiled` is numba's result."""
        symbol = compiled.fndesc.llvm_func_name
        _remember(symbol, compiled.library)
        library, _, (machine_code, bitcode) = compiled.library.serialize_using_object_code()
        return cls(symbol=symbol, library=library, machine_code=machine_code, bitcode=bitcode)

    def address(self) -> int:
        with global_compiler_lock:
            if self.symbol not in _addresses:
                context = cpu_target.target_context
                context.refresh()
                stored = self.library, "object", (self.machine_code, self.bitcode)
                _remember(self.symbol, context.codegen().unserialize_library(stored))
        return _addresses[self.symbol]


def _remember(symbol: str, library: Any) -> None:
    _libraries.append(library)
    _addresses[symbol] = library.get_pointer_to_function(symbol)


class Outcome(msgspec.Struct, frozen=True):
    """What came of compiling some rules."""

    functions: dict[str, Function] = {}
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
