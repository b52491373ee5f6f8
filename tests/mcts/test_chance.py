import numpy as np
import pytest

import azero
from azero.game.batch import PositionBatch
from azero.game.moves import position_after
from azero.mcts.evaluators import NetworkEvaluator, rollouts
from tests.mcts.test_search import every_style, search
from tests.toy_games import (
    Bet,
    bet,
    dice,
    exact_values,
    fake_network,
    fast_dice,
    key_of,
    regrets,
    solve,
)

both_kinds = pytest.mark.parametrize("game", [dice, fast_dice], ids=["plain", "fast"])


def test_brute_force_gives_what_was_worked_out_by_hand():
    positions, table, _ = solve(dice)
    row = [key_of(state) for state in positions.states].index((0, False, 4, 5))
    # A walk lets the other win. So does any face but the 4.
    np.testing.assert_allclose(table[row, :, 0], [-1, 0.3 - 0.7], rtol=1e-6)
    np.testing.assert_allclose(solve(fast_dice)[1], table, rtol=1e-6)


@every_style
@both_kinds
def test_the_solver_finds_exact_expectations(game, style):
    (positions, costs), known = regrets(game), solve(game)[2]
    found = search(positions, sims=400, **style)
    proven = found.simulations < 400
    exact = np.array([known[key_of(state)] for state in positions.states])
    assert (np.abs(exact[proven, 0]) < 0.99).sum() > 8
    np.testing.assert_allclose(found.values[proven], exact[proven], atol=1e-5)
    assert costs[np.arange(len(costs)), found.actions][proven].max() < 1e-5


@every_style
@both_kinds
def test_with_exact_values_no_move_is_a_clear_mistake(game, style):
    positions, costs = regrets(game)
    found = search(positions, exact_values(game), sims=200, **style)
    assert costs[np.arange(len(costs)), found.actions].max() < 0.15
    assert (np.nanmax(costs, axis=1) > 0.15).sum() > 20


def test_one_visit_is_a_fair_draw_of_each_of_two_rolls_in_a_row():
    def prefers_the_bet(leaves):
        count = len(leaves.states)
        return np.tile(np.float32([0, 9]), (count, 1)), np.zeros((count, 1), np.float32)

    found = search(PositionBatch.join([position_after(bet, "0.5")] * 4000), prefers_the_bet, sims=1)
    results = found.edges["value"][1::2]
    assert set(results) == {-1, 1}
    assert results.mean() == pytest.approx(-0.5, abs=0.04)


@every_style
def test_chance_does_not_count_toward_the_move_limit(style):
    found = search(position_after(bet, "-0.9"), sims=20, **style)
    assert found.actions.tolist() == [1]
    assert found.values.tolist() == [[-0.5]]


@both_kinds
def test_playouts_follow_the_odds_and_the_move_limit(game):
    start = PositionBatch.join(
        [position_after(game, "2 1 4 0 1")] * 3000
    )  # jumping from 4, against 3
    at_limit = game.playouts(start.states, np.full(3000, game.spec.max_moves), np.arange(3000))
    assert set(np.nan_to_num(at_limit[:, 0], nan=9)) == {9, 1}
    assert np.mean(at_limit[:, 0] == 1) == pytest.approx(0.3, abs=0.03)


@every_style
@both_kinds
def test_rows_of_a_batch_do_not_affect_each_other(game, style):
    positions = solve(game)[0][-20:]
    for evaluator in (rollouts(game), NetworkEvaluator(game, fake_network(game))):
        together = search(positions, evaluator, True, sims=40, **style)
        alone = search(positions[7:8], evaluator, True, np.array([7]), sims=40, **style)
        np.testing.assert_array_equal(together.values[7:8], alone.values)


def test_thousands_of_outcomes_and_long_runs_of_chance():
    class Lottery(Bet):
        def chance(self, state):
            return [(n, 1 / 3000) for n in range(3000)] if len(state) == 2 else [(0, 1)]

        def result(self, state):
            if len(state) < 50:
                return [0] if state[1:] == (0,) else None
            return [1 if state[2] >= 300 else -1]

    position = position_after(azero.load_game(Lottery), "0")
    found = search(position, sims=100)
    assert found.actions.tolist() == [1]
    assert found.values[0, 0] == pytest.approx(0.8, abs=0.15)
