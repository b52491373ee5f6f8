"""Runs one job on every worker, as threads, processes or tasks. They share out numbers."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from threading import Lock
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from azero.processes import Ask, run_in_helper
from azero.threads import side_by_side

Item = TypeVar("Item")
Result = TypeVar("Result")
ShouldStop = Callable[[], bool]

_SECONDS_BETWEEN_QUESTIONS = 0.05
# By whether the job could run on threads. Such a job needs large batches to be fast. A job in
# Python does not, and a short task loses little when its node does.
_MOST_IN_A_TASK = {True: 512, False: 64}


class Desk(Protocol):
    """All that a job knows of the other workers."""

    def take(self, count: int) -> NDArray[np.int64]:
        """Up to that many of the numbers that nobody has taken yet."""

    def report(self, finished: int) -> None: ...

    def should_stop(self) -> bool: ...


class Cluster(Protocol):
    """Other machines. A job is copied to them, and raises `Stopped` here when it should stop."""

    @property
    def cores(self) -> int: ...

    def each(
        self, job: Callable[[Item], Result], items: Sequence[Item], should_stop: ShouldStop
    ) -> Iterator[tuple[Item, Result]]:
        """Every item once, as it finishes, whatever workers are lost on the way."""

    def stream(
        self, job: Callable[[], Iterator[Result]], cores: int, should_stop: ShouldStop
    ) -> Iterator[Result]:
        """What one worker yields. Raises ChildProcessError if the worker is lost."""


Workers = int | Cluster


def even_share(numbers: int, workers: Workers) -> int:
    return math.ceil(numbers / (workers if isinstance(workers, int) else max(1, workers.cores)))


def share_out(
    job: Callable[[Desk], Result],
    numbers: int,
    workers: Workers,
    *,
    threads: bool,
    should_stop: ShouldStop = lambda: False,
    on_finished: Callable[[int], object] = lambda count: None,
) -> list[Result]:
    """Without `threads`, each worker is a process that gets a copy of the job."""
    if not isinstance(workers, int):
        most = _MOST_IN_A_TASK[threads]
        return _on_cluster(job, numbers, most, workers, should_stop, on_finished)
    desk = _LocalDesk(np.arange(numbers), should_stop, on_finished)

    def work(_worker: int) -> Result:
        if threads or workers == 1:
            return job(desk)
        account = _Account(desk)
        return run_in_helper(partial(_with_remote_desk, job), account.answer, account.undo)  # type: ignore[no-any-return]

    try:
        return side_by_side(work, range(min(workers, numbers)), desk.errors.append)
    except Exception:
        raise desk.errors[0] from desk.errors[0].__cause__  # not a worker that it stopped


def _on_cluster(
    job: Callable[[Desk], Result],
    numbers: int,
    most: int,
    cluster: Cluster,
    should_stop: ShouldStop,
    on_finished: Callable[[int], object],
) -> list[Result]:
    """Each task has numbers of its own, so one that is run again gives the same result."""
    cores = max(1, cluster.cores)
    tasks = min(numbers, cores * math.ceil(numbers / (cores * most)))  # no core idles at the end
    shares = [range(task, numbers, tasks) for task in range(tasks)]
    results = dict[range, Result]()
    for share, result in cluster.each(partial(_with_own_desk, job), shares, should_stop):
        results[share] = result
        on_finished(len(share))
    return [results[share] for share in shares]


def _with_own_desk(job: Callable[[Desk], Result], share: range) -> Result:
    return job(_LocalDesk(np.array(share, np.int64), lambda: False, lambda count: None))


class _LocalDesk:
    def __init__(
        self,
        numbers: NDArray[np.int64],
        should_stop: ShouldStop,
        on_finished: Callable[[int], object],
    ) -> None:
        self._waiting, self._lock = numbers, Lock()
        self._should_stop, self._on_finished = should_stop, on_finished
        self.errors: list[BaseException] = []

    def take(self, count: int) -> NDArray[np.int64]:
        with self._lock:
            taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return taken

    def give_back(self, numbers: list[int]) -> None:
        with self._lock:
            self._waiting = np.concatenate([np.array(numbers, np.int64), self._waiting])

    def report(self, finished: int) -> None:
        with self._lock:
            self._on_finished(finished)

    def should_stop(self) -> bool:
        return bool(self.errors) or self._should_stop()


class _Account:
    """What one process has done at the desk. Its results come at its end, or else all are lost."""

    def __init__(self, desk: _LocalDesk) -> None:
        self._desk, self._taken, self._reported = desk, list[int](), 0

    def answer(self, question: str, count: int = 0) -> object:
        if question == "take":
            numbers = self._desk.take(count)
            self._taken += numbers.tolist()
            return numbers
        if question == "report":
            self._reported += count
            self._desk.report(count)
            return None
        return self._desk.should_stop()

    def undo(self) -> None:
        self._desk.give_back(self._taken)
        self._desk.report(-self._reported)
        self._taken, self._reported = [], 0


class _RemoteDesk:
    def __init__(self, ask: Ask) -> None:
        self._ask, self._next_question = ask, 0.0

    def take(self, count: int) -> NDArray[np.int64]:
        return np.asarray(self._ask("take", count) if count else (), np.int64)

    def report(self, finished: int) -> None:
        if finished:
            self._ask("report", finished)

    def should_stop(self) -> bool:
        if time.monotonic() < self._next_question:
            return False
        self._next_question = time.monotonic() + _SECONDS_BETWEEN_QUESTIONS
        return bool(self._ask("should_stop"))


def _with_remote_desk(job: Callable[[Desk], Result], ask: Ask) -> Result:
    return job(_RemoteDesk(ask))
