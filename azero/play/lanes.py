"""Runs the server's work in a few threads, so that light requests never wait for long searches."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

from azero.errors import Stopped

Result = TypeVar("Result")

_PAUSE = 0.002  # seconds, in which another thread takes its turn
_TURN = 0.02

_job = threading.local()


def should_stop() -> bool:
    """For a search in a lane: whether its client has gone. Others may get a turn meanwhile."""
    return bool(_job.poll())


class Lanes:
    def __init__(self, one_at_a_time: bool) -> None:
        """Rules in Python were not written for threads, so there the threads take turns."""
        self._lock = threading.Lock() if one_at_a_time else None
        self._light = ThreadPoolExecutor(2)
        self._long = ThreadPoolExecutor(1)  # which bounds the memory, since a tree may take 150 MB

    async def run(
        self, work: Callable[[], Result], is_long: bool, departure: Awaitable[object]
    ) -> Result:
        """Raise `Stopped` if the departure comes first."""
        pool = self._long if is_long else self._light
        has_left = threading.Event()
        watcher = asyncio.ensure_future(departure)
        watcher.add_done_callback(lambda _: has_left.set())
        try:
            return await asyncio.wrap_future(pool.submit(self._do, work, has_left))
        finally:
            watcher.cancel()

    def _do(self, work: Callable[[], Result], has_left: threading.Event) -> Result:
        turn_ends = 0.0

        def poll() -> bool:
            nonlocal turn_ends
            if self._lock and time.perf_counter() > turn_ends:
                self._lock.release()
                time.sleep(_PAUSE)
                self._lock.acquire()
                turn_ends = time.perf_counter() + _TURN
            return has_left.is_set()

        _job.poll = poll
        with self._lock or nullcontext():
            if has_left.is_set():
                raise Stopped
            turn_ends = time.perf_counter() + _TURN
            return work()
