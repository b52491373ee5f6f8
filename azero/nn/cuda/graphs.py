"""CUDA graphs: the kernels that a function launches, recorded once and replayed with one call."""

import threading
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

Result = TypeVar("Result")

_BRANCHES = 4
_capturing = threading.Lock()
_Tasks = list[tuple[Callable[[], Any], Any]]  # each with the event of its end
_aside = ContextVar[_Tasks | None]("aside", default=None)  # those of this thread's capture


@cache
def _stream(_number: int = 0) -> Any:
    """CuPy's pool reuses a block only on its own stream, so all recordings share these."""
    return import_module("cupy").cuda.Stream(non_blocking=True)


class Graphs:
    """Graphs that share their temporary memory, which stays theirs while this object lives."""

    def __init__(self) -> None:
        self._cupy = cupy = import_module("cupy")
        blocks = list[Any]()

        def allocate(size: int) -> Any:
            blocks.append(cupy.get_default_memory_pool().malloc(size))
            return blocks[-1]

        def free() -> None:
            """A pool that is dropped does not let go of its blocks."""
            cupy.cuda.Stream.null.synchronize()  # a replay may still be using them
            for block in blocks:
                block.mem.free()

        self._pool = cupy.cuda.MemoryPool(allocate)
        weakref.finalize(self, free).atexit = False

    def capture(self, function: Callable[[], Result]) -> tuple[Any, Result]:
        """Record the function's work without doing it. Return the graph, and the result.

        The arrays of the result have their values after each launch of the graph.
        """
        tasks = _Tasks()
        with _capturing, _stream() as trunk, self._cupy.cuda.using_allocator(self._pool.malloc):
            trunk.begin_capture()
            token = _aside.set(tasks)
            try:
                result = function()
            finally:
                _aside.reset(token)
                for _, end in tasks:
                    trunk.wait_event(end)
                graph = trunk.end_capture()
        return graph, result


def aside(task: Callable[[], Result]) -> Result:
    """Within a capture, let a task run beside all that follows, which must not read its result.

    The task is kept until the capture ends, and with it the arrays that it reads.
    """
    if (tasks := _aside.get()) is None:
        return task()
    fork = _stream().record()
    with _stream(1 + len(tasks) % _BRANCHES) as branch:
        branch.wait_event(fork)
        try:
            return task()
        finally:
            tasks.append((task, branch.record()))
