"""Memory for the values that compiled rules make, which lasts until their next call.

So tuples of any length and dataclasses need no reference counts. Each thread has its own arena.
"""

import ctypes
import threading
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from azero.core.jit import intrinsic
from azero.game.rules import Options
from azero.game.translation.obstacles import give_up_if

_BYTES = 1 << 24  # only those in use take memory
_HEADER = 16  # the number of bytes in use, and the last of the references that are kept
_NUMBER = ir.IntType(64)
_POINTER = cgutils.voidptr_t

_threads = threading.local()


def _share_python_functions() -> None:
    """Python's thread-specific storage needs no GIL, and is the same on every system."""
    api = ctypes.pythonapi
    key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", api))()
    ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("PyThread_tss_create", api))(key)
    binding.add_symbol("azero_arena_key", key)
    for name in "get", "set":
        address = ctypes.cast(getattr(api, f"PyThread_tss_{name}"), ctypes.c_void_p).value
        binding.add_symbol(f"azero_arena_{name}", address)


_share_python_functions()


def of_this_thread() -> Options:
    if not hasattr(_threads, "arena"):
        _threads.arena = np.empty(_BYTES // 8, np.int64)
        _threads.arena[: _HEADER // 8] = 0
    arena: Options = _threads.arena
    return arena


@intrinsic
def begin(_: Any, arena: Any) -> Any:
    """Empty the arena, and make it the one that this thread's rules use."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        header = context.make_array(arena)(context, builder, values[0]).data
        _call(builder, "set", ir.IntType(32), builder.bitcast(header, _POINTER))
        builder.store(_NUMBER(_HEADER), header)
        last = _field(builder, header, 1)
        test, body, done = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        link = builder.load(last)
        builder.cbranch(cgutils.is_null(builder, link), done, body)
        builder.position_at_end(body)
        builder.store(builder.load(_field(builder, link, 0)), last)
        meminfo = builder.load(_field(builder, link, 1))
        context.nrt.decref(builder, types.MemInfoPointer(types.voidptr), meminfo)
        builder.branch(test)
        builder.position_at_end(done)

    return types.none(arena), emit


def allocate(context: Any, builder: Any, item: Any, count: Any = 1) -> Any:
    """Return a pointer to room for that many items of an LLVM type."""
    count = _NUMBER(count) if isinstance(count, int) else count
    start = _call(builder, "get", _POINTER)
    header = builder.bitcast(start, _NUMBER.as_pointer())
    used = builder.load(header)
    size = builder.mul(count, _NUMBER(context.get_abi_sizeof(item)))
    end = builder.and_(builder.add(builder.add(used, size), _NUMBER(15)), _NUMBER(-16))
    is_full = builder.icmp_unsigned(">", builder.or_(end, count), _NUMBER(_BYTES - 1))
    give_up_if(context, builder, is_full, "It makes too many values in one call")
    builder.store(end, header)
    return builder.bitcast(builder.gep(start, [used]), item.as_pointer())


def keep(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Hold the arrays and lists in a value for as long as the arena lasts."""
    for _, meminfo in context.nrt.get_meminfos(builder, kind, value):
        with builder.if_then(cgutils.is_not_null(builder, meminfo)):
            link = builder.bitcast(allocate(context, builder, _POINTER, 2), _POINTER)
            last = _field(builder, _call(builder, "get", _POINTER), 1)
            builder.store(builder.load(last), _field(builder, link, 0))
            builder.store(builder.bitcast(meminfo, _POINTER), _field(builder, link, 1))
            builder.store(link, last)
            context.nrt.incref(builder, types.MemInfoPointer(types.voidptr), meminfo)
    return value


def adopt(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Hand a new reference over to the arena."""
    keep(context, builder, kind, value)
    context.nrt.decref(builder, kind, value)
    return value


def _field(builder: Any, start: Any, index: int) -> Any:
    return builder.gep(builder.bitcast(start, _POINTER.as_pointer()), [_NUMBER(index)])


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    module = builder.module
    key = module.globals.get("azero_arena_key")
    key = key or ir.GlobalVariable(module, ir.IntType(8), "azero_arena_key")
    kind = ir.FunctionType(result, [_POINTER] * (1 + len(arguments)))
    function = cgutils.get_or_insert_function(module, kind, f"azero_arena_{name}")
    return builder.call(function, [key, *arguments])
