from collections import Counter

import numpy as np
import pytest

from azero.game.batch import PositionBatch
from azero.game.forms import plain_form
from azero.game.plain.remembering import RememberingGame
from azero.mcts.evaluators import NetworkEvaluator
from azero.mcts.search import Search
from tests.game.translation.games import Auction, Snakes, Take
from tests.settings import search_settings


def self_play(game):
    def predict(boards):
        """Any change to an observation changes the games."""
        sums = boards.reshape(len(boards), -1) @ np.arange(boards[0].size, dtype=np.float32)
        logits = np.sin(sums[:, None] + np.arange(game.spec.actions, dtype=np.float32))
        return logits, np.cos(sums)[:, None].repeat(game.spec.value_count, axis=1)

    search = Search(game, NetworkEvaluator(game, predict), search_settings(sims=16), explore=True)
    seeds = np.arange(4)
    positions = PositionBatch.initial(game, 4).settled(seeds)
    policies = []
    while positions.live.any():
        seeds = seeds[positions.live]
        positions = positions[positions.live]
        found = search(positions, seeds + positions.plies)
        policies += found.policy.tolist()
        positions = positions.after(found.actions).settled(seeds)
    return policies


@pytest.mark.parametrize("rules", [Take, Auction, Snakes])
def test_it_plays_the_same_games_and_asks_the_rules_less(rules):
    calls = Counter()

    class Counted(rules):
        def play(self, state, move):
            calls["play"] += 1
            return super().play(state, move)

    game = plain_form(Counted())
    assert game.results.at_limit is not None  # which plays random games
    calls.clear()
    expected = self_play(game)
    without = calls.pop("play")
    assert self_play(RememberingGame(game)) == expected
    assert calls["play"] < without
