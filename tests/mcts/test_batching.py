import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from azero.mcts.batching import BatchingServer
from azero.parallel.pickling import StaysInParent
from tests.settings import search_settings, selfplay_of
from tests.toy_games import dice, fake_network
from tests.training.test_selfplay import same


def ask_while_it_is_busy(predict, most_boards, sizes):
    """The first request holds the evaluator until all the others are waiting."""
    is_busy, batches = threading.Event(), []

    def held(boards):
        is_busy.set()
        while not batches and len(merger._waiting) < len(sizes) - 1:
            time.sleep(0.001)
        batches.append(len(boards))
        return predict(boards)

    merger = BatchingServer(held, most_boards)
    requests = [
        np.arange(size, dtype=np.float32)[:, None] + 100 * n for n, size in enumerate(sizes)
    ]
    with ThreadPoolExecutor(len(sizes)) as threads:
        answers = [threads.submit(merger, requests[0])]
        is_busy.wait()
        answers += [threads.submit(merger, boards) for boards in requests[1:]]
    return requests, answers, batches


@pytest.mark.parametrize(("most", "expected"), [(100, [2, 16]), (6, [2, 6, 6, 4])])
def test_waiting_requests_become_one_batch_and_each_gets_its_own_rows(most, expected):
    requests, answers, batches = ask_while_it_is_busy(lambda x: (2 * x, -x), most, [2, 3, 1, 7, 5])
    assert batches == expected
    for boards, answer in zip(requests, answers, strict=True):
        np.testing.assert_equal(answer.result(), (2 * boards, -boards))


def test_an_error_reaches_everyone_in_the_batch():
    def predict(boards):
        if len(boards) > 1:
            raise MemoryError("full")
        return boards, boards

    _, answers, _ = ask_while_it_is_busy(predict, 100, [1, 1, 1])
    assert [type(answer.exception()) for answer in answers] == [type(None), *[MemoryError] * 2]


class ServedMerger(BatchingServer, StaysInParent):
    pass


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_merged_workers_play_the_games_of_one(kind, tictactoe):
    game, evaluated_on = tictactoe if kind == "threads" else dice, set()
    network = fake_network(game)

    def predict(boards):
        evaluated_on.add(threading.current_thread().name)  # a copy in a process would not show
        return network(boards)

    def play(predictor, workers):
        selfplay = selfplay_of(game, predictor, search_settings(), 0, parallel=3)
        return selfplay.play(np.arange(12), workers).examples

    assert same(play(ServedMerger(predict, 1000), 2), play(network, 1))
    assert evaluated_on == {"azero-inference_0"}
