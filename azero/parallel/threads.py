"""The one thread pool. Kernels are serial and release the GIL; this is what spreads them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import loky

from azero.core.limits import MAX_WORKERS

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool = ThreadPoolExecutor(MAX_WORKERS, "azero")  # a thread starts only when none is idle


def core_count() -> int:
    """Return the cores that this process may use, within its affinity and its container's quota."""
    return min(int(loky.cpu_count()), MAX_WORKERS)


def usable_cores(asked: int | None) -> int:
    """More workers than cores would only make each other wait."""
    return min(asked or MAX_WORKERS, core_count())


def start_thread(work: Callable[[Item], Result], item: Item) -> Future[Result]:
    return _pool.submit(work, item)


@contextmanager
def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], abort: Callable[[BaseException], None]
) -> Iterator[list[Future[Result]]]:
    """Run `work` on every item at once while the block runs, and wait for them at its end.

    After an error or Ctrl-C in any thread, `abort` tells the others to give up.
    """

    def guarded(item: Item) -> Result:
        try:
            return work(item)
        except BaseException as error:
            abort(error)
            raise

    futures = list[Future[Result]]()
    try:
        futures.extend(_pool.submit(guarded, item) for item in items)
        yield futures
        for future in futures:
            future.result()
    except BaseException as error:
        abort(error)
        wait(futures)
        raise
