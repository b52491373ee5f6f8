"""Times work that may make numba compile, which no budget should pay for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class Stopwatch:
    seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        started = time.perf_counter()
        compiling = list[float]()
        with event.install_timer("numba:compiler_lock", compiling.append):
            yield
        self.seconds += max(0, time.perf_counter() - started - sum(compiling))
