import math
import threading
from contextlib import closing

import pytest

import azero
from azero.game.openings import sample_start
from azero.training import loop
from azero.training.actors import Actors
from azero.training.api import start_run
from azero.training.cores import split_cores
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.request import load_config
from tests.toy_games import dice
from tests.training.test_resume import GAME, SETTINGS, outcome


def overlapping(overlap, **others):
    own = {"selfplay.overlap": overlap, "iterations": 5, "workers": 2, "rating.share": 0}
    return SETTINGS | own | others


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("overlap", [0, 1, 3])
def test_games_are_played_by_weights_of_the_stated_age(tmp_path, monkeypatch, overlap, workers):
    play, players = SelfPlay.play, {}

    def answer(predict):
        return predict(sample_start(run.state.networks.agent.game).observe())[0].tobytes()

    def watched(selfplay, ids, *others):
        players[ids[0] // len(ids)] = answer(selfplay.predict)
        return play(selfplay, ids, *others)

    monkeypatch.setattr(SelfPlay, "play", watched)
    settings = overlapping(overlap, workers=workers) | {"selfplay.quantize": False}
    with start_run(GAME, tmp_path, settings) as run:
        versions = [answer(run.state.networks.best.freeze())]
        versions += [answer(run.state.networks.best.freeze()) for _ in loop.learn(run)]
    assert len(set(versions)) == 6
    assert players == {iteration: versions[max(0, iteration - overlap)] for iteration in range(5)}


def test_the_next_games_are_played_while_the_learner_works(tmp_path, monkeypatch):
    play, train, second_is_played = SelfPlay.play, loop._train, threading.Event()

    def watched(selfplay, ids, *others):
        played = play(selfplay, ids, *others)
        if ids[0]:
            second_is_played.set()
        return played

    monkeypatch.setattr(SelfPlay, "play", watched)
    monkeypatch.setattr(loop, "_train", lambda *all: second_is_played.wait(60) and train(*all))
    azero.train(GAME, out=tmp_path, overrides=overlapping(1, iterations=2))
    assert len(outcome(tmp_path)[1]) == 2


@pytest.mark.parametrize("gate", [0, 0.5])
def test_a_stopped_run_ends_as_an_unbroken_one(tmp_path, gate):
    settings = overlapping(2, **{"rating.gate": gate, "rating.gate_games": 4})
    with start_run(GAME, tmp_path / "stopped", settings) as run:
        iterations = loop.learn(run)
        next(iterations), next(iterations), next(iterations)
        iterations.close()
    unbroken = azero.train(GAME, out=tmp_path / "unbroken", overrides=settings)
    assert outcome(azero.resume(run.folder)) == outcome(unbroken)
    config = unbroken / "config.toml"
    config.write_text(config.read_text().replace("overlap = 2", "overlap = 1"))
    assert len(outcome(azero.resume(unbroken, iterations=6))[1]) == 6


def test_processes_overlap_to_the_weights_of_one_worker(tmp_path):
    settings = {"selfplay.overlap": 1, "selfplay.games": 8, "iterations": 3}
    one, two = (
        azero.train(dice, out=tmp_path / f"{n}", workers=n, overrides=settings) for n in (1, 2)
    )
    assert outcome(one) == outcome(two)


@pytest.mark.parametrize(("workers", "split"), [(1, (1, 1)), (4, (1, 4)), (16, (5, 11))])
def test_spinning_threads_get_cores_of_their_own(workers, split):
    config = load_config(GAME, overlapping(1, workers=workers) | {"training.batch_size": 128})
    assert split_cores(config, azero.load_game(GAME), has_cluster=False) == split
    assert split_cores(config, azero.load_game(GAME), has_cluster=True)[0] == workers


@pytest.mark.parametrize(("are_over", "factor"), [(True, 0.5), (False, 2)])
def test_the_learner_trains_until_the_next_games_are_over(tmp_path, monkeypatch, are_over, factor):
    monkeypatch.setattr(Actors, "has_next_games", lambda actors: are_over)
    settings = SETTINGS | {"workers": 2, "minutes": 100, "rating.share": 0}
    del settings["iterations"]
    with start_run(GAME, tmp_path, settings) as run:
        with closing(loop.learn(run)) as iterations:
            line = next(iterations)
        usual = run.state.networks.learner.steps_for(line["positions"], run.state.replay)
    assert line["steps"] == math.ceil(factor * usual) != usual
