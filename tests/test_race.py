"""The arithmetic by which `scripts/race.py` turns Elo into a multiple of training time."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from azero.arena.rating import Rating


@pytest.fixture
def race(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    return import_module("race")


def around(elo, margin):
    return Rating(elo, elo - margin, elo + margin)


@pytest.mark.parametrize("speed", [0.5, 1, 4])
def test_a_trainer_that_is_only_faster_gains_its_speed(race, speed):
    def elo(minutes):
        return 200 * np.log2(minutes)

    lead, worth = around(elo(speed) - elo(1), 20), around(elo(3) - elo(1), 20)
    gain, low, high = race.Outcome(lead, worth, None).gain
    assert low < gain == pytest.approx(speed) and speed < high


def test_there_is_no_gain_unless_time_is_shown_to_help(race):
    assert race.Outcome(around(100, 10), around(20, 30), None).gain is None


def test_pooled_intervals_cover_the_truth_when_seeds_differ_more_than_games(race):
    elos = np.random.default_rng(0).normal(50, 40, (1000, 3))
    pools = [race.pooled([around(elo, 10) for elo in seeds]) for seeds in elos]
    assert np.mean([pool.low < 50 < pool.high for pool in pools]) == pytest.approx(0.95, abs=0.025)
