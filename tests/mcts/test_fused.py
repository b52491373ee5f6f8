"""The search in one kernel, against the same phases driven from Python."""

import numpy as np
import pytest

from azero.authoring.loading.registry import load_game
from azero.errors import RulesError, Stopped
from azero.game.batch import PositionBatch
from azero.game.openings import random_openings
from azero.mcts.evaluators import NetworkEvaluator
from azero.mcts.search import Search
from azero.mcts.stepwise import StepwiseDriver
from tests.compiled_games import LateFault, Takers, network_for
from tests.settings import search_settings
from tests.toy_games import fast_dice


def both_searches(game, megabytes=1, predict=None, settings=None, **options):
    """A plain function has no tape, so Python drives the second."""
    predict = predict or network_for(game)
    return [
        Search(
            game, NetworkEvaluator(game, own, megabytes), settings or search_settings(), **options
        )
        for own in (predict, lambda boards: predict(boards))
    ]


def assert_same(first, second):
    for name in "actions", "values", "played_values", "policy", "simulations":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    np.testing.assert_array_equal(first.edges["visits"], second.edges["visits"])
    if first.proofs:
        np.testing.assert_array_equal(first.proofs.states, second.proofs.states)


def without_python(search, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(StepwiseDriver, "advance")
        return search(*arguments)


@pytest.mark.parametrize(
    "game", ["connect4", "breakthrough", "dots", "examples/draughts.py", fast_dice, Takers], ids=str
)
def test_it_grows_the_same_trees(game):
    game = load_game(game)
    assert game.is_compiled
    seeds = np.arange(40)
    positions = random_openings(game, seeds, seeds)
    predict = network_for(game)
    for megabytes, settings in [
        (1, search_settings(sims=24)),
        (0, search_settings(sims=0)),
        (0.01, search_settings(sims=40, kind="puct", leaves=3, result_factor=2.0)),
    ]:
        fused, stepwise = both_searches(game, megabytes, predict, settings, explore=True, proofs=2)
        assert_same(without_python(fused, positions, seeds), stepwise(positions, seeds))


def test_it_hurries_in_the_same_way():
    game, seeds = load_game("connect4"), np.arange(40)
    positions = random_openings(game, seeds % 20, seeds)
    predict = network_for(game, outlook=True)
    fused, stepwise = (
        Search(game, NetworkEvaluator(game, own, 1, extras=3), search_settings(), haste=1.0)
        for own in (predict, lambda boards: predict(boards))
    )
    assert_same(found := without_python(fused, positions, seeds), stepwise(positions, seeds))
    assert found.edges["bonus"][found.edges["visits"] > 0].any()


def test_it_keeps_the_same_tree_from_move_to_move():
    game = load_game("connect4")
    settings = search_settings(sims=300, kind="puct", leaves=4)
    fused, stepwise = both_searches(game, settings=settings, single_game=True)
    position = PositionBatch.initial(game, 1)
    for seed in np.arange(6)[:, None]:
        assert_same(found := without_python(fused, position, seed), stepwise(position, seed))
        position = position.after(found.actions)
    assert fused.pool.used_nodes == stepwise.pool.used_nodes > 600


def test_the_default_observation_is_the_same_as_in_python():
    game = load_game(Takers)
    seeds = np.arange(20)
    positions = random_openings(game, seeds % 7, seeds)
    in_python = PositionBatch.replay(game.plain, list(positions.histories))
    np.testing.assert_array_equal(positions.observe(), in_python.observe())
    assert game.gave_up is None


def test_a_fault_deep_in_the_tree_is_explained_with_its_moves():
    game = load_game(LateFault)
    assert game.is_compiled
    position = PositionBatch.replay(game, [(2,) * 6])
    fused, _ = both_searches(game, predict=network_for(load_game(Takers)))
    with pytest.raises(RulesError, match=r"(?s)out of range.*2 2 2 2 2 2 "):
        fused(position, np.arange(1))


def test_a_long_search_heeds_a_stop():
    game = load_game("connect4")
    answers = iter([False, False, True])
    settings = search_settings(sims=100_000)
    fused, _ = both_searches(game, settings=settings, should_stop=lambda: next(answers))
    with pytest.raises(Stopped):
        without_python(fused, PositionBatch.initial(game, 1), np.arange(1))
