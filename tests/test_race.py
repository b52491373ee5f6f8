"""The arithmetic by which `scripts/bench race` turns Elo into a multiple of training time."""

import numpy as np
import pytest

from azero.arena.rating import Rating
from scripts.benchmarks import race


def around(elo, margin):
    return Rating(elo, elo - margin, elo + margin)


@pytest.mark.parametrize("speed", [0.5, 1, 4])
def test_a_trainer_that_is_only_faster_gains_its_speed(speed):
    def elo(minutes):
        return 200 * np.log2(minutes)

    lead = around(elo(speed) - elo(1), 20)
    worth = around(elo(3) - elo(1), 20)
    gain, low, high = race.Outcome(lead, worth, None).gain
    assert low < gain == pytest.approx(speed) and speed < high


def test_there_is_no_gain_unless_time_is_shown_to_help():
    assert race.Outcome(around(100, 10), around(20, 30), None).gain is None


def test_pooled_intervals_cover_the_truth_when_seeds_differ_more_than_games():
    elos = np.random.default_rng(0).normal(50, 40, (1000, 3))
    pools = [race.pooled([around(elo, 10) for elo in seeds]) for seeds in elos]
    assert np.mean([pool.low < 50 < pool.high for pool in pools]) == pytest.approx(0.95, abs=0.025)
