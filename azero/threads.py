"""The one thread pool. Kernels are serial and release the GIL; this is what spreads them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from azero.limits import MAX_WORKERS

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool = ThreadPoolExecutor(MAX_WORKERS, "azero")  # a thread starts only when none is idle


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def side_by_side(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    abort: Callable[[BaseException], None],
) -> list[Result]:
    """Run `work` on every item at once, the first in this thread.

    After an error or Ctrl-C, `abort` tells the other threads to give up.
    """

    def guarded(item: Item) -> Result:
        try:
            return work(item)
        except BaseException as error:
            abort(error)
            raise

    others = [_pool.submit(guarded, item) for item in items[1:]]
    try:
        return [work(items[0]), *(other.result() for other in others)]
    except BaseException as error:
        abort(error)
        wait(others)
        raise
