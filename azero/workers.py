"""Runs one job on every worker, as threads or as processes. They share a queue of numbers."""

import time
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from azero.processes import Ask, run_in_helper
from azero.threads import side_by_side

Result = TypeVar("Result")
ShouldStop = Callable[[], bool]

_SECONDS_BETWEEN_QUESTIONS = 0.05


class Desk(Protocol):
    """All that a job knows of the other workers."""

    def take(self, count: int) -> NDArray[np.int64]:
        """Up to that many of the numbers that nobody has taken yet."""

    def report(self, finished: int) -> None: ...

    def should_stop(self) -> bool: ...


def share_out(
    job: Callable[[Desk], Result],
    numbers: int,
    workers: int,
    *,
    threads: bool,
    should_stop: ShouldStop = lambda: False,
    on_finished: Callable[[int], object] = lambda count: None,
) -> list[Result]:
    """Without `threads`, each worker is a process that gets a copy of the job."""
    desk = _LocalDesk(numbers, should_stop, on_finished)

    def work(_worker: int) -> Result:
        if threads or workers == 1:
            return job(desk)
        account = _Account(desk)
        return run_in_helper(partial(_with_remote_desk, job), account.answer, account.undo)  # type: ignore[no-any-return]

    try:
        return side_by_side(work, range(min(workers, numbers)), desk.errors.append)
    except Exception:
        raise desk.errors[0] from desk.errors[0].__cause__  # not a worker that it stopped


class _LocalDesk:
    def __init__(
        self, numbers: int, should_stop: ShouldStop, on_finished: Callable[[int], object]
    ) -> None:
        self._waiting, self._lock = np.arange(numbers), Lock()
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
