"""A run uses no more workers than the machine has cores."""

import pytest
from msgspec.structs import replace

import azero
from azero.training.config import load_config
from azero.training.run import Run


@pytest.fixture
def cores(monkeypatch):
    """Sets what the system reports."""
    return lambda count: monkeypatch.setattr("loky.cpu_count", lambda: count)


@pytest.mark.parametrize("game", ["connect4", "tests.toy_games:Nim"])
def test_too_many_workers_train_as_the_right_number_does(cores, game):
    cores(2)
    usual, eager = load_config(game), load_config(game, {"workers": 16})
    assert usual == replace(eager, workers=2)
    assert usual.split_cores(False) == eager.split_cores(False)


def test_a_run_from_a_larger_machine_fits_this_one_and_keeps_its_setting(cores, tmp_path):
    cores(3)
    azero.train("tictactoe", out=tmp_path, iterations=1, overrides={"selfplay.games": 8})
    for count, used in (1, 1), (8, 3):
        cores(count)
        with Run.open(tmp_path, {"iterations": 2}) as run:
            assert (run.config.workers, run.workers) == (3, used)


def test_a_machine_past_the_limit_on_workers_can_train(cores):
    cores(1024)
    assert load_config("tictactoe").workers == 512
