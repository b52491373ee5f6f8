import time

import numpy as np
import pytest

from azero.game.openings import random_openings
from azero.players.analysis import analyze_position
from azero.players.handicap import level_player
from azero.players.levels import Level
from azero.players.search import model_player
from azero.training.settings.request import load_config
from tests.settings import untrained_agent


def rule_at(config, sims):
    return model_player(untrained_agent(config), sims).settings.kind


def test_only_a_long_search_turns_to_puct():
    config = load_config("connect4")
    assert [rule_at(config, sims) for sims in (0, 399, 400)] == ["gumbel", "gumbel", "puct"]
    assert rule_at(load_config("connect4", {"search.puct_from": 0}), 5000) == "gumbel"


def test_a_model_trained_by_puct_keeps_its_own_constants():
    search = load_config("connect4", {"search.kind": "puct", "search.exploration": 3}).search
    assert (search.for_player(800).exploration, search.for_player(800).temperature) == (3, 1)


def test_the_temperature_reaches_the_tree_but_not_the_analysis():
    agent = untrained_agent(load_config("connect4"))
    agent.network.get_layer("cell_logits").kernel.value[...] *= 200
    position = random_openings(agent.game, np.array([5]), np.array([0]))
    short, long = (model_player(agent, sims) for sims in (50, 400))
    raw, tempered = (p.new_search()(position, np.arange(1)).edges["prior"] for p in (short, long))
    assert raw.max() > 3 * raw.min()
    np.testing.assert_allclose(tempered, raw**0.4 / np.sum(raw**0.4), rtol=1e-4)
    shown = {view.move: view.prior for view in analyze_position(long, position).moves}
    assert [shown[name] for name in sorted(shown)] == pytest.approx(raw, rel=1e-4)


@pytest.mark.parametrize(("seconds", "temperature"), [(0.1, 1), (1, 2.5)])
def test_against_the_clock_the_rule_follows_the_simulations(monkeypatch, seconds, temperature):
    """Here a simulation takes a millisecond."""

    def timed(boards):
        now[0] += len(boards) / 1000
        return predict(boards)

    agent, now = untrained_agent(load_config("connect4")), [0.0]
    predict = agent.freeze()
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    search = level_player(agent, Level(100_000, seconds), frozen=timed).new_search()
    for seed in range(2):
        position = random_openings(agent.game, np.array([6]), np.array([seed]))
        (simulations,) = search(position, np.arange(1)).simulations
        assert search.temperature == temperature
        assert (simulations >= 400) == (temperature > 1)
