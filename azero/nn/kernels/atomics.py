"""What threads in kernels signal each other with: atomic counters, and giving up the core."""

import ctypes
import sys
from typing import Any

from llvmlite import binding
from numba import types

from azero.core.jit import intrinsic
from azero.nn.kernels.simd import operation

SPACING = 16  # counters that are this far apart share no cache line

if sys.platform == "win32":
    _system_yield = ctypes.windll.kernel32.SwitchToThread
else:
    _system_yield = ctypes.CDLL(None).sched_yield
binding.add_symbol("azero_yield", ctypes.cast(_system_yield, ctypes.c_void_p).value)
yield_core = types.ExternalFunction("azero_yield", types.int32())


@intrinsic
def pointer_to(_: Any, counters: Any) -> Any:
    """Turn a contiguous array into what the operations below take."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return context.make_array(counters)(context, builder, values[0]).data

    return types.CPointer(types.int64)(counters), emit


@intrinsic
def acquire(_: Any, counters: Any, index: Any) -> Any:
    def emit(builder: Any, start: Any, offset: Any) -> Any:
        return builder.load_atomic(builder.gep(start, [offset]), "acquire", 8, typ=offset.type)

    return operation(types.int64(counters, types.int64), emit)


@intrinsic
def increment(_: Any, counters: Any, index: Any) -> Any:
    """Add 1, and return the count before that."""

    def emit(builder: Any, start: Any, offset: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(start, [offset]), offset.type(1), "release")

    return operation(types.int64(counters, types.int64), emit)


@intrinsic
def compare_and_swap(_: Any, counters: Any, index: Any, expected: Any, new: Any) -> Any:
    """Return whether the counter had the expected value, which the new one has then replaced."""

    def emit(builder: Any, start: Any, offset: Any, before: Any, after: Any) -> Any:
        outcome = builder.cmpxchg(builder.gep(start, [offset]), before, after, "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return operation(types.boolean(counters, types.int64, types.int64, types.int64), emit)
