"""Games with odd turns learn what brute force gives."""

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.mcts.evaluators import Leaves, NetworkEvaluator
from tests.toy_games import Bet, Nim, TwoBoxes, dice, key_of, regrets, solve


class SeenBoxes(TwoBoxes):
    def observe(self, state):
        return [state[2] * (1 - 2 * state[0]), *(state[1] >> line & 1 for line in range(7))]


class SeenNim(Nim):
    def observe(self, state):
        return np.arange(10) == state[1]


@pytest.mark.parametrize(
    ("rules", "iterations", "worst_regret", "value_error"),
    [
        (SeenBoxes(), 16, 0, 0.1),
        (dice, 20, 0.15, 0.1),
        (SeenNim(3), 12, 0, 0.05),
        (SeenNim(6), 12, 0, 0.05),
        (Bet(), 40, 0, 0.1),
    ],
    ids=["extra turns", "loaded dice", "three players", "six players", "solitaire"],
)
def test_the_raw_network_learns_the_moves_and_values(
    tmp_path, rules, iterations, worst_regret, value_error
):
    game = azero.load_game(rules)
    overrides = {
        "selfplay.games": 128,
        "selfplay.opening": game.spec.max_moves,
        "training.reuse": 16,
    }
    run = azero.train(game, out=tmp_path, iterations=iterations, workers=1, overrides=overrides)
    (positions, costs), known = regrets(game), solve(game)[2]
    leaves = Leaves(positions.states, positions.status.to_play, positions.plies, positions.plies)
    logits, values = NetworkEvaluator(game, load_agent(run).freeze())(leaves)
    chosen = np.where(positions.status.legal, logits, -np.inf).argmax(axis=1)
    exact = np.array([known[key_of(state)] for state in positions.states])
    assert costs[np.arange(len(costs)), chosen].max() <= worst_regret < np.nanmax(costs)
    assert np.abs(values - exact).mean() < value_error < np.abs(exact).mean() / 2
