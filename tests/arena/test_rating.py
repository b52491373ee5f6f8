from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats

from azero.arena.rating import Pairing, fit_ratings, sequential_verdict, student_t


def simulate(rng, elos, openings, draws=0.0, advantage=0.0, bias=0.0):
    """A round robin. Each opening favours one seat by up to `bias` of the room that there is."""
    leaning, pairings = rng.uniform(-bias, bias, (openings, 1)) * [1, -1], []
    for first, second in combinations(range(len(elos)), 2):
        mean = 1 / (1 + 10 ** (-(elos[first] - elos[second] + np.array([1, -1]) * advantage) / 400))
        mean = mean + leaning * np.minimum(mean, 1 - mean)
        half_drawn, luck = draws * np.minimum(mean, 1 - mean), rng.random((openings, 2))
        scores = (luck < mean - half_drawn) / 2 + (luck < mean + half_drawn) / 2
        pairings.append(Pairing(first, second, scores))
    return pairings


@pytest.mark.parametrize(
    ("elos", "openings", "style"),
    [
        ([0, 0], 50, {}),
        ([150, 0], 20, {"advantage": 60}),
        ([100, 0], 100, {"draws": 0.7, "advantage": 100}),
        ([50, 0], 50, {"bias": 1.0}),
        ([400, 250, 60, 0], 25, {"draws": 0.3, "advantage": 80, "bias": 0.7}),
    ],
)
def test_intervals_cover_the_truth_95_times_in_100(elos, openings, style):
    rng, covered = np.random.default_rng(0), []
    for _ in range(1200):
        rating = fit_ratings(len(elos), simulate(rng, elos, openings, **style)).lead([0], [-1])
        covered.append(rating.low < elos[0] < rating.high)
    assert 0.93 <= np.mean(covered) <= 0.97


def test_the_fit_is_the_maximum_of_the_likelihood():
    pairings = simulate(np.random.default_rng(1), [300, 100, 0], 3000, draws=0.4, advantage=70)

    def cost(guess):
        elos, total = [*guess[:2], 0], 0
        for first, second, scores, _ in pairings:
            mean = 1 / (
                1 + 10 ** (-(elos[first] - elos[second] + guess[2] * np.array([1, -1])) / 400)
            )
            total -= np.sum(scores * np.log(mean) + (1 - scores) * np.log(1 - mean))
        return total

    ratings, best = (
        fit_ratings(3, pairings),
        optimize.minimize(cost, np.zeros(3), method="Powell").x,
    )
    np.testing.assert_allclose(
        [*(ratings.elos[:2] - ratings.elos[2]), *ratings.advantages], best, atol=1
    )
    np.testing.assert_allclose(best, [300, 100, 70], atol=15)


@pytest.mark.parametrize("seatings", [1, 2, 6])
@pytest.mark.parametrize("openings", [1, 50, 5000])
def test_a_clean_sweep_stays_finite(openings, seatings):
    sweeps = [Pairing(*pair, np.ones((openings, seatings))) for pair in combinations(range(3), 2)]
    ratings = fit_ratings(3, sweeps)
    top, middle = ratings.lead([0], [2]), ratings.lead([1], [2])
    assert -np.inf < top.low < top.elo < top.high < np.inf
    assert top.elo > middle.elo > 0
    assert (top.low > 0) == (openings > 1)


def test_a_game_that_the_first_seat_always_wins_shows_no_difference():
    rating = fit_ratings(2, [Pairing(0, 1, np.tile([1.0, 0.0], (50, 1)))]).lead([0], [1])
    assert -np.inf < rating.low < rating.elo == pytest.approx(0, abs=1e-6)


def test_students_t():
    for freedom in (1, 2, 3, 4, 5, 9, 30, 1000):
        assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), abs=0.03)


def test_the_sequential_test_keeps_its_error_rate_and_stops_sooner_for_a_wide_lead():
    def run(lead, rng):
        scores = simulate(rng, [lead, 0], 4000, draws=0.3)[0].scores.mean(axis=1)
        verdicts = ((sequential_verdict(scores[:n], 20), n) for n in range(16, 4000, 16))
        return next(found for found in verdicts if found[0])

    rng = np.random.default_rng(0)
    close, wide = (np.array([run(lead, rng) for _ in range(400)]) for lead in (20, -200))
    assert 0.92 < np.mean(close[:, 0] == 1) < 1
    assert (wide[:, 0] == -1).all()
    assert wide[:, 1].mean() < close[:, 1].mean() / 4
