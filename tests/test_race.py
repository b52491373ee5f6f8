"""The arithmetic by which `scripts/bench race` compares runs."""

import numpy as np
import pytest

from scripts.benchmarks import race


@pytest.mark.parametrize("multiple", [0.5, 1, 2, 3])
def test_the_gain_is_the_multiple_of_time_that_gives_the_same_elo(multiple):
    def elos(time):
        return 120 * np.log(time) + np.array([-10, 10])

    assert race.gain(elos(multiple), elos(1), elos(2)) == pytest.approx(multiple)


def test_there_is_no_gain_unless_more_time_helps():
    assert race.gain(np.array([90, 110]), np.array([-10, 10]), np.array([-5, 45])) is None


@pytest.mark.parametrize("spreads", [[30, 30, 30], [10, 20, 120]])
def test_the_interval_holds_the_true_lead_nineteen_times_in_twenty(spreads):
    rng = np.random.default_rng(0)
    hits = 0
    for _ in range(1000):
        ours, theirs = ([rng.normal(mean, spread, 4) for spread in spreads] for mean in (25, 0))
        found = race.lead(ours, theirs)
        hits += found.low < 25 < found.high
    assert 925 < hits < 980
