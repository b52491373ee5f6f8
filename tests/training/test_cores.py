"""A run fits the cores of its machine."""

from contextlib import closing
from itertools import islice

import numpy as np
import pytest

import azero
from azero.parallel.workers import _LocalQueue
from azero.training.api import start_run
from azero.training.cores import split_cores
from azero.training.loop import learn
from azero.training.run import open_run
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.request import load_config
from tests.settings import untrained_agent


@pytest.fixture
def cores(monkeypatch):
    """Sets what the system reports."""
    return lambda count: monkeypatch.setattr("loky.cpu_count", lambda: count)


@pytest.mark.parametrize("game", ["connect4", "tests.toy_games:Nim"])
def test_too_many_workers_train_as_the_right_number_does(cores, game):
    cores(2)
    usual, eager = load_config(game), load_config(game, {"workers": 16})
    assert usual.hyperparameters() == eager.hyperparameters()
    game = azero.load_game(usual.game)
    assert split_cores(usual, game, False) == split_cores(eager, game, False)


def test_a_run_from_a_larger_machine_fits_this_one_and_keeps_its_setting(cores, tmp_path):
    cores(3)
    azero.train("tictactoe", out=tmp_path, iterations=1, workers=3, overrides={"selfplay.games": 8})
    for count, used in (1, 1), (8, 3):
        cores(count)
        with open_run(tmp_path, {"iterations": 2}) as run:
            assert (run.config.resources.workers, run.workers) == (3, used)


def test_a_machine_past_the_limit_on_workers_can_train(cores):
    cores(1024)
    assert load_config("tictactoe").resources.workers == 512


def test_a_timed_run_trains_with_the_settings_of_eight_cores(cores, tmp_path):
    cores(8)
    with start_run("tictactoe", tmp_path, {"minutes": 100, "rating.share": 0}) as run:
        with closing(learn(run)) as iterations:
            lines = list(islice(iterations, 3))
        assert (run.workers, run.config.training.batch_size) == (4, 256)
    assert [line["games"] for line in lines] == [2048] * 3
    assert lines[-1]["fresh_loss"] < lines[0]["fresh_loss"]


def test_a_slow_worker_plays_fewer_of_the_games(cores, monkeypatch):
    cores(4)
    config, played = load_config("tictactoe"), []

    def one_after_the_other(job, games, workers, *_):
        """The slow worker takes its first games, and has not ended any when the rest are gone."""
        queue = _LocalQueue(range(games), lambda: False, lambda count: None, print)
        slow = _LocalQueue(queue.take(job.args[1]), lambda: False, lambda count: None, print)
        played.extend([job(slow), job(queue)])
        return played

    monkeypatch.setattr("azero.training.selfplay.games.run_on_workers", one_after_the_other)
    SelfPlay.of(config, untrained_agent(config)).play(np.arange(256), 2)
    slow, fast = (len(share.endings) for share in played)
    assert 0 < slow <= 64 < fast
