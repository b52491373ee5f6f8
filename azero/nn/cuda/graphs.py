"""CUDA graphs: the kernels that a function launches, recorded once and replayed with one call."""

import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

Result = TypeVar("Result")

_BRANCHES = 16
_capturing = threading.Lock()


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

        self._pool = cupy.cuda.MemoryPool(allocate)
        # A pool that is dropped does not let go of its blocks.
        weakref.finalize(self, lambda: [block.mem.free() for block in blocks]).atexit = False

    def capture(self, function: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
        """Record the function's work without doing it. Return what does it, and the result.

        The arrays of the result have their values after each replay.
        """
        with _capturing, _stream() as stream, self._cupy.cuda.using_allocator(self._pool.malloc):
            stream.begin_capture()
            try:
                result = function()
            finally:
                graph = stream.end_capture()
        return graph.launch, result


def side_by_side(tasks: Sequence[Callable[[], None]]) -> None:
    """Within a capture, record independent tasks so that their small kernels can run at once."""
    trunk = _stream()
    fork = trunk.record()
    for number in range(min(_BRANCHES, len(tasks))):
        with _stream(1 + number) as branch:
            branch.wait_event(fork)
            try:
                for task in tasks[number::_BRANCHES]:
                    task()
            finally:
                trunk.wait_event(branch.record())
