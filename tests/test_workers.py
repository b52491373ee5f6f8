import os
import re
import time
from contextlib import suppress

import numpy as np
import pytest

import azero
from azero.arena.match import play_match
from azero.arena.scoring import Labelled, accuracy
from azero.errors import Stopped
from azero.parallel.workers import run_on_workers
from azero.players.random import RandomPlayer
from azero.players.search import rollout_player
from azero.training.selfplay.games import SelfPlay
from tests.game.test_checker import Raising
from tests.settings import search_settings, selfplay_of
from tests.toy_games import best_moves, dice, fake_network
from tests.training.test_selfplay import play, same


def test_processes_share_one_queue_and_may_print():
    def job(queue):
        taken = []
        while len(numbers := queue.take(2)):
            print("noise", flush=True)
            taken += numbers.tolist()
            queue.report(len(numbers))
        return os.getpid(), taken

    finished = []
    shares = run_on_workers(job, 21, 2, threads=False, on_finished=finished.append)
    assert os.getpid() not in dict(shares)
    assert sorted(shares[0][1] + shares[1][1]) == list(range(21))
    assert sum(finished) == 21


def test_processes_play_the_same_games_as_one_worker():
    assert same(play(dice, range(9)), play(dice, range(9), workers=2, parallel=2))
    players = [RandomPlayer(dice), rollout_player(dice, 20)]
    one, two = (play_match(dice, players, 12, workers=count) for count in (1, 2))
    assert one.histories == two.histories
    labelled = Labelled.of_masks(*best_moves(dice))
    assert accuracy(players[1], labelled, 1) == accuracy(players[1], labelled, 2) > 0.6


def test_processes_train_the_same_network_each_time(tmp_path):
    overrides = {"selfplay.games": 8}
    runs = [
        azero.train(dice, out=tmp_path / name, iterations=2, workers=2, overrides=overrides)
        for name in "ab"
    ]
    first, second = (azero.load_player(run).analyze("0") for run in runs)
    assert first == second


def wait_for_the_stop(queue):
    while not queue.should_stop():
        time.sleep(0.001)
    raise Stopped


@pytest.mark.parametrize("threads", [True, False])
def test_an_error_stops_the_others_and_is_the_one_raised(threads):
    def job(queue):
        return 1 / 0 if queue.take(1) == 1 else wait_for_the_stop(queue)

    with pytest.raises(ZeroDivisionError):
        run_on_workers(job, 2, 2, threads=threads)
    with pytest.raises(Stopped):
        run_on_workers(wait_for_the_stop, 2, 2, threads=threads, should_stop=lambda: True)


def test_a_fault_in_the_rules_crosses_from_a_process():
    with pytest.raises(azero.RulesError, match=r"# the fault`\) after the moves"):
        play(azero.load_game(Raising), np.arange(4), workers=2, sims=50)


def test_a_process_that_keeps_dying_is_reported():
    with pytest.raises(ChildProcessError, match="status 7"):
        run_on_workers(lambda queue: os._exit(7), 2, 2, threads=False)


def test_the_games_of_a_process_that_dies_are_played_again(tmp_path, caplog):
    (last_straw := tmp_path / "last straw").touch()

    class Mortal(SelfPlay):
        def _work(self, *arguments):
            turns = super()._work(*arguments)
            with suppress(FileNotFoundError):
                if turns:
                    last_straw.unlink()
                    os.kill(os.getpid(), 9)
            return turns

    parts = vars(selfplay_of(dice, fake_network(dice), search_settings(), 3, parallel=2)).values()
    finished = []
    survived = Mortal(*parts).play(np.arange(9), 2, on_finished=finished.append)
    assert re.search("died, with status -?9", caplog.text)
    assert same(survived.examples, SelfPlay(*parts).play(np.arange(9), 1).examples)
    assert sum(finished) == len(survived.endings)
