"""The one place that decides how numba compiles and caches."""

import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def _host_lanes() -> int:
    features = binding.get_host_cpu_features()
    return 16 if features.get("avx512f") else 8 if features.get("avx") else 4


LANES = int(os.environ.get("AZERO_LANES") or _host_lanes())  # float32 values in a SIMD register
_IS_ARM = binding.get_process_triple().startswith(("aarch64", "arm64"))
REGISTERS = 32 if LANES == 16 or _IS_ARM else 16


def has_feature(name: str) -> bool:
    """Whether numba may use the instructions that LLVM knows by that name."""
    targets_host = not numba.config.CPU_NAME and numba.config.CPU_FEATURES is None
    return targets_host and bool(binding.get_host_cpu_features().get(name))


# VNNI multiplies 8-bit integers four times as fast as floats.
_VNNI = {16: ["avx512vnni"], 8: ["avx512vnni", "avxvnni"]}
HAS_BYTE_PRODUCTS = any(map(has_feature, _VNNI.get(LANES, [])))

_CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("azero"))
_IMPORT = re.compile(r"^from (azero(?:\.\w+)*) import (\([^)]*|.*)", re.MULTILINE)
# Kernels never allocate, so numba's runtime is off, and with it all reference counting.
_FLAGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function on first use, keep it on disk, and run it without the GIL."""
    return _cached(function, b"azero.core.jit", _FLAGS)


def short_kernel(function: Function) -> Function:
    """Compile a kernel that keeps the GIL, since getting that back takes longer than its work."""
    return _cached(function, b"azero.core.jit", _FLAGS | {"nogil": False})


def specialized(function: Function, *parameters: object) -> Function:
    """Compile a closure as a kernel. Those cached by different processes must not share a name."""
    function.__qualname__ = "_".join(map(str, [function.__name__, *parameters]))
    return kernel(function)


def compiled(function: Function) -> Function:
    """Compile a function of `FastRules`. Unlike a kernel, it may allocate.

    A user's game has its indices checked, which about doubles its time. It is not kept on disk:
    numba would miss an edit to a constant in another file, and silently play by the old rules.
    """
    flags = {"nogil": True, "forceinline": True, "no_cfunc_wrapper": True}
    if str(function.__module__).startswith("azero_games."):
        return _cached(function, b"azero", flags)
    return cast(Function, numba.njit(boundscheck=True, **flags)(function))


def _cached(function: Function, marker: bytes, flags: dict[str, Any]) -> Function:
    if not _can_cache():
        return cast(Function, numba.njit(**flags)(function))
    folder = _cache_folder(Path(function.__code__.co_filename).parent, marker)
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        return cast(Function, numba.njit(cache=True, **flags)(function))
    finally:
        numba.config.CACHE_DIR = previous


def cache_file(source_folder: Path, name: str) -> Path | None:
    """Return where to keep what the code in that folder has compiled, if there is such a place."""
    return Path(_cache_folder(source_folder, b""), name) if _can_cache() else None


def inlined(function: Function) -> Function:
    """Compile a helper into each kernel that calls it. Python cannot call it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_FLAGS)(function))


def pasted(function: Function) -> Function:
    """Like `inlined`, but slower to compile. Only such a helper may return a slice of an array."""
    return cast(Function, numba.njit(inline="always", **_FLAGS)(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation by the LLVM code that it emits. Constant arguments arrive as literals."""
    return cast(Callable[..., Any], numba_intrinsic(prefer_literal=True)(definition))


@cache
def _can_cache() -> bool:
    """Without a writable folder, numba would fail, or miss that a kernel is out of date."""
    try:
        _CACHE_ROOT.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=_CACHE_ROOT).close()
    except OSError:
        logging.getLogger("azero").warning(
            "Cannot write to %s, so kernels compile each time. Set NUMBA_CACHE_DIR.", _CACHE_ROOT
        )
        return False
    return True


@cache
def _cache_folder(source_folder: Path, marker: bytes) -> str:
    """numba looks only at a kernel's own file, so name the folder after all that it may use.

    Those are the files beside it that hold the marker, and every module of ours that they import.
    """
    digest = hashlib.sha256(f"{LANES} {numba.config.BOUNDSCHECK}".encode())
    paths = [path for path in sorted(source_folder.glob("*.py")) if marker in path.read_bytes()]
    for path in paths:  # grows while it is walked
        digest.update(source := path.read_bytes())
        for package, names in _IMPORT.findall(source.decode()):
            place = Path(__file__).parents[1].joinpath(*package.split(".")[1:])
            for module in place, *(place / name for name in re.findall(r"\w+", names)):
                if (file := module.with_suffix(".py")).is_file() and file not in paths:
                    paths.append(file)
    return str(_CACHE_ROOT / digest.hexdigest()[:16])


class Callback:
    """A signature through which one cached kernel calls others that are chosen at run time.

    numba's `FunctionType` does the same, but looks each address up again on every call.
    """

    def __init__(self, result: Any, *arguments: Any) -> None:
        self._signature = result(*arguments)
        packed = types.Tuple(arguments)

        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            convention = context.call_conv
            kind = convention.get_function_type(result, arguments).as_pointer()
            target = builder.inttoptr(values[0], kind)
            given = cgutils.unpack_tuple(builder, values[1])
            status, answer = convention.call_function(builder, target, result, arguments, given)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return answer

        # In a kernel: `call(address, (first, second, ...))`.
        self.call = intrinsic(lambda _, address, values: (result(types.intp, packed), emit))

    def compile(self, function: Any) -> Any:
        """Return numba's result of compiling a function for this signature."""
        function.compile(self._signature)
        code = function.overloads[self._signature.args]
        if code.signature.return_type != self._signature.return_type:  # compiled as a helper
            raise TypeError(f"{function.__name__} must return {self._signature.return_type}")
        return code

    def address_of(self, function: Any) -> int:
        """Return where a kernel's machine code starts. The caller must keep the kernel alive."""
        code = self.compile(function)
        return int(code.library.get_pointer_to_function(code.fndesc.llvm_func_name))
