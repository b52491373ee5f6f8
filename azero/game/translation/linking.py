"""Turns all functions of a game into machine code at once.

numba would optimise each function and make machine code of it, and again as part of every caller.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target


class _LinkedOnly(JITCodeLibrary):
    """Holds a function that only other compiled functions call."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


@contextmanager
def without_machine_code() -> Iterator[None]:
    codegen = cpu_target.target_context.codegen()
    codegen._library_class = _LinkedOnly
    codegen.set_env = lambda name, environment: None  # only code that calls Python reads those
    try:
        yield
    finally:
        del codegen._library_class, codegen.set_env


def link(name: str, functions: Iterable[Any]) -> Any:
    """Return a library with the machine code of these results of numba."""
    context = cpu_target.target_context
    library = context.codegen().create_library(name)
    library.enable_object_caching()
    module = library.create_ir_module(name)
    addresses = []
    for function in functions:
        library.add_linking_library(function.library)
        declared = context.declare_function(module, function.fndesc)
        addresses.append(declared.bitcast(cgutils.voidptr_t))
    # LLVM drops whatever nothing refers to.
    table = ir.ArrayType(cgutils.voidptr_t, len(addresses))(addresses)
    cgutils.global_constant(module, name, table, linkage="weak")
    library.add_ir_module(module)
    library.finalize()
    return library
