"""A batching inference server. What workers ask while it is busy becomes its next batch."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, pairwise

import numpy as np

from azero.core.limits import MAX_WORKERS
from azero.game.spec import Floats

_server = ThreadPoolExecutor(1, "azero-inference")  # for all networks, as they share a device


def searchers(cores: int, device: str, in_processes: bool) -> int:
    """With a GPU, two processes share a core: one searches while the other's leaves are away."""
    return min(2 * cores, MAX_WORKERS) if in_processes and device != "cpu" else cores


class BatchingServer:
    """Any number of threads may call it. It waits for nobody, so it cannot stall."""

    def __init__(self, predict: Callable[[Floats], Sequence[Floats]], most_boards: int) -> None:
        self._predict = predict
        self._most_boards = most_boards
        self._waiting = deque[tuple[Floats, Future[tuple[Floats, Floats]]]]()

    def __call__(self, boards: Floats) -> tuple[Floats, Floats]:
        answer = Future[tuple[Floats, Floats]]()
        self._waiting.append((boards, answer))
        _server.submit(self._answer_all)
        return answer.result()

    def _answer_all(self) -> None:
        if not (asked := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        batches, answers = zip(*asked, strict=True)
        try:
            logits, values = self._evaluate(np.concatenate(batches))
        except BaseException as error:
            for answer in answers:
                answer.set_exception(error)
            return
        bounds = pairwise(accumulate(map(len, batches), initial=0))
        for answer, (start, end) in zip(answers, bounds, strict=True):
            answer.set_result((logits[start:end], values[start:end]))

    def _evaluate(self, boards: Floats) -> tuple[Floats, Floats]:
        starts = range(0, len(boards), self._most_boards)
        parts = [self._predict(boards[start : start + self._most_boards]) for start in starts]
        logits, values = map(np.concatenate, zip(*parts, strict=True))
        return logits, values
