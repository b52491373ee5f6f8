"""Runs one job on every worker. Workers are threads, processes or the tasks of a cluster."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from threading import Lock
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from azero.parallel.processes import Ask, Request, as_request, run_request
from azero.parallel.threads import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")
ShouldStop = Callable[[], bool]

_SECONDS_BETWEEN_QUESTIONS = 0.05
# By whether the job could run on threads. Such a job needs large batches to be fast. A job in
# Python does not, and a short task loses little when its node does.
_MOST_IN_A_TASK = {True: 512, False: 64}


class WorkQueue(Protocol):
    """Hands out the numbers of the work items, such as games, to the workers of one job."""

    def take(self, count: int) -> NDArray[np.int64]:
        """Return up to that many of the numbers that nobody has taken yet."""

    def report(self, finished: int) -> None: ...

    def deliver(self, part: Any) -> None:
        """Hand over a result now, so that it outlasts an error. A retry may deliver it again."""

    def should_stop(self) -> bool: ...


class Cluster(Protocol):
    """Other machines. A job is copied to them, and raises `Stopped` here when it should stop."""

    @property
    def cores(self) -> int: ...

    def each(
        self, job: Callable[[Item], Result], items: Sequence[Item], should_stop: ShouldStop
    ) -> Iterator[tuple[Item, Result]]:
        """Yield every item once, as it finishes, whatever workers are lost on the way."""

    def stream(
        self, job: Callable[[], Iterator[Result]], cores: int, should_stop: ShouldStop
    ) -> Iterator[Result]:
        """Yield what the job yields on one worker. Raise ChildProcessError if that is lost."""


Workers = int | Cluster


def even_share(items: int, workers: Workers) -> int:
    return math.ceil(items / (workers if isinstance(workers, int) else max(1, workers.cores)))


def run_on_workers(
    job: Callable[[WorkQueue], Result],
    items: int,
    workers: Workers,
    threads: bool,
    should_stop: ShouldStop = lambda: False,
    on_finished: Callable[[int], object] = lambda count: None,
    on_delivered: Callable[[Any], object] = lambda part: None,
) -> list[Result]:
    """Call the job in each worker, with a queue of the numbers below `items`. Return its results.

    The first worker is this thread. Without `threads`, each is a process with a copy of the job.
    """
    if not isinstance(workers, int):
        # Each task has numbers of its own, so one that is run again gives the same result.
        cores = max(1, workers.cores)
        tasks = min(items, cores * math.ceil(items / (cores * _MOST_IN_A_TASK[threads])))
        shares = [range(task, items, tasks) for task in range(tasks)]
        results = {}
        for share, (result, parts) in workers.each(partial(_run_task, job), shares, should_stop):
            results[share] = result
            for part in parts:
                on_delivered(part)
            on_finished(len(share))
        return [results[share] for share in shares]
    queue = _LocalQueue(range(items), should_stop, on_finished, on_delivered)
    work: Callable[[Any], Result] = job
    if not threads and workers > 1:
        work = partial(_run_in_process, as_request(partial(_run_remotely, job)))
    try:
        with in_threads(work, [queue] * (min(workers, items) - 1), queue.errors.append) as others:
            first = work(queue)
    except Exception:
        raise queue.errors[0] from queue.errors[0].__cause__  # not a worker that it stopped
    return [first, *(other.result() for other in others)]


class _LocalQueue:
    def __init__(
        self,
        numbers: range,
        should_stop: ShouldStop,
        on_finished: Callable[[int], object],
        on_delivered: Callable[[Any], object],
    ) -> None:
        self._waiting = np.array(numbers, np.int64)
        self._lock = Lock()
        self._should_stop = should_stop
        self._on_finished = on_finished
        self._on_delivered = on_delivered
        self.errors: list[BaseException] = []

    def take(self, count: int) -> NDArray[np.int64]:
        with self._lock:
            taken = self._waiting[:count]
            self._waiting = self._waiting[count:]
        return taken

    def give_back(self, numbers: list[int]) -> None:
        with self._lock:
            self._waiting = np.concatenate([np.array(numbers, np.int64), self._waiting])

    def report(self, finished: int) -> None:
        with self._lock:
            self._on_finished(finished)

    def deliver(self, part: Any) -> None:
        with self._lock:
            self._on_delivered(part)

    def should_stop(self) -> bool:
        return bool(self.errors) or self._should_stop()


def _run_task(job: Callable[[WorkQueue], Result], share: range) -> tuple[Result, list[Any]]:
    parts = list[Any]()
    return job(_LocalQueue(share, lambda: False, lambda count: None, parts.append)), parts


def _run_in_process(request: Request, queue: _LocalQueue) -> Any:
    """A process returns its results at its end. If it dies, all its work goes back to the queue."""
    taken = list[int]()
    reported = list[int]()

    def answer(question: str, content: Any) -> object:
        if question == "take":
            taken.extend(numbers := queue.take(content).tolist())
            return numbers
        if question == "report" and content:
            reported.append(content)
            queue.report(content)
        if question == "deliver":
            queue.deliver(content)
        return queue.should_stop()

    def undo() -> None:
        queue.give_back(taken)
        queue.report(-sum(reported))
        del taken[:], reported[:]

    return run_request(request, answer, undo)


def _run_remotely(job: Callable[[WorkQueue], Result], ask: Ask) -> Result:
    result = job(queue := _RemoteQueue(ask))
    queue.send_report()
    return result


class _RemoteQueue:
    """The queue as a helper process sees it. It asks seldom, since each answer needs the GIL."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._next_report = 0.0
        self._finished = 0
        self._is_empty = self._is_stopped = False

    def take(self, count: int) -> NDArray[np.int64]:
        numbers = self._ask("take", count) if count and not self._is_empty else ()
        self._is_empty |= len(numbers) < count
        return np.asarray(numbers, np.int64)

    def report(self, finished: int) -> None:
        self._finished += finished
        self.should_stop()

    def deliver(self, part: Any) -> None:
        self._ask("deliver", part)

    def should_stop(self) -> bool:
        if time.perf_counter() >= self._next_report:
            self.send_report()
        return self._is_stopped

    def send_report(self) -> None:
        self._is_stopped = bool(self._ask("report", self._finished))
        self._finished = 0
        self._next_report = time.perf_counter() + _SECONDS_BETWEEN_QUESTIONS
