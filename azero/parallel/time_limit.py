"""A time limit on a call into a user's Python code."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext


class TimedOut(BaseException):
    """It is no `Exception`, so that the code that it interrupts does not catch it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TimedOut if the block takes longer.

    Only the main thread of a POSIX system can be interrupted. Elsewhere the block has to end first.
    """
    started = time.perf_counter()
    is_main = threading.current_thread() is threading.main_thread()
    with _interrupted(seconds) if is_main and hasattr(signal, "pthread_kill") else nullcontext():
        yield
    if time.perf_counter() - started > seconds:
        raise TimedOut


@contextmanager
def _interrupted(seconds: float) -> Iterator[None]:
    """The signal is not SIGALRM, which the user's code may want for its own clock."""

    def interrupt(*_details: object) -> None:
        if is_running:
            raise TimedOut

    timer = threading.Timer(seconds, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR2])
    previous = signal.signal(signal.SIGUSR2, interrupt)
    is_running = True
    try:
        timer.start()
        yield
    finally:
        is_running = False
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGUSR2, previous)
