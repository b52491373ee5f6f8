"""Lets threads wait for each other inside a tape. Waking a sleeping thread would take too long."""

import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types

from azero.core.jit import intrinsic, kernel
from azero.nn.kernels.simd import Pointer, operation
from azero.nn.kernels.tape import Tape

_SPACING = 16  # each thread's counter has cache lines of its own
_SPINS = 2000  # before offering the core to another thread

if sys.platform == "win32":
    _system_yield = ctypes.windll.kernel32.SwitchToThread
else:
    _system_yield = ctypes.CDLL(None).sched_yield
binding.add_symbol("azero_yield", ctypes.cast(_system_yield, ctypes.c_void_p).value)
_yield_core = types.ExternalFunction("azero_yield", types.int32())


class Barrier:
    def __init__(self, threads: int) -> None:
        self._arrivals = np.zeros((threads, _SPACING), np.int64)

    def record(self, tape: Tape, thread: int) -> None:
        if len(self._arrivals) > 1:
            tape.call(_wait, self._arrivals, len(self._arrivals), thread)

    def reset(self) -> None:
        self._arrivals[:] = 0

    def open(self, _error: BaseException) -> None:
        """Let every thread through from now on, since one of them has failed."""
        self._arrivals[0, 1] = 1


@intrinsic
def _acquire(_: Any, counters: Any, index: Any) -> Any:
    def emit(builder: Any, start: Any, offset: Any) -> Any:
        return builder.load_atomic(builder.gep(start, [offset]), "acquire", 8, typ=offset.type)

    return operation(types.int64(counters, types.int64), emit)


@intrinsic
def _increment(_: Any, counters: Any, index: Any) -> Any:
    def emit(builder: Any, start: Any, offset: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(start, [offset]), offset.type(1), "release")

    return operation(types.int64(counters, types.int64), emit)


@kernel
def _wait(arrivals: Pointer, threads: int, thread: int) -> None:
    earlier = _increment(arrivals, thread * _SPACING)
    spins = 0
    for other in range(threads):
        while _acquire(arrivals, other * _SPACING) <= earlier and not _acquire(arrivals, 1):
            spins += 1
            if spins > _SPINS:
                _yield_core()
