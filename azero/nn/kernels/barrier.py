"""Lets threads wait for each other inside a tape. Waking a sleeping thread would take too long."""

import numpy as np

from azero.core.jit import kernel
from azero.nn.kernels.atomics import SPACING, acquire, increment, yield_core
from azero.nn.kernels.simd import Pointer
from azero.nn.kernels.tape import Tape

_SPINS = 100_000  # before offering the core, which a busy program then keeps for a time slice


class Barrier:
    def __init__(self, threads: int) -> None:
        self._arrivals = np.zeros((threads, SPACING), np.int64)

    def record(self, tape: Tape, thread: int) -> None:
        if len(self._arrivals) > 1:
            tape.call(_wait, self._arrivals, len(self._arrivals), thread, _SPINS)

    def reset(self) -> None:
        self._arrivals[:] = 0

    def open(self) -> None:
        """Let every thread through from now on, since one of them has failed."""
        self._arrivals[0, 1] = 1


@kernel
def _wait(arrivals: Pointer, threads: int, thread: int, patience: int) -> None:
    earlier = increment(arrivals, thread * SPACING)
    spins = 0
    for other in range(threads):
        while acquire(arrivals, other * SPACING) <= earlier and not acquire(arrivals, 1):
            spins += 1
            if spins > patience:
                yield_core()
