from dataclasses import replace

import numpy as np
import pytest

from azero.authoring.loading.registry import load_game
from azero.errors import Stopped
from azero.game.batch import PositionBatch
from azero.game.moves import position_after
from azero.game.openings import random_openings
from azero.mcts.evaluators import NetworkEvaluator, rollouts
from azero.mcts.search import Search
from tests.settings import search_settings
from tests.toy_games import (
    best_moves,
    exact_values,
    fake_network,
    nim,
    solve,
    sparse,
    two_boxes,
)

STYLES = [{"kind": "gumbel"}, {"kind": "puct"}, {"kind": "puct", "leaves": 8}]
every_style = pytest.mark.parametrize("style", STYLES, ids=["gumbel", "puct", "puct-8"])


def search(positions, evaluator=None, explore=False, seeds=None, **settings):
    game = positions.game
    evaluator = evaluator or NetworkEvaluator(game, fake_network(game))
    searcher = Search(game, evaluator, search_settings(**settings), explore=explore)
    return searcher(positions, np.arange(len(positions)) if seeds is None else seeds)


def constant(game, logits, value=0.0):
    def evaluate(leaves):
        count = len(leaves.states)
        return np.tile(np.float32(logits), (count, 1)), np.full((count, 2), value, np.float32)

    return evaluate


@every_style
def test_with_exact_values_every_tictactoe_move_is_best(tictactoe, style):
    positions, best = best_moves(tictactoe)
    assert len(positions) == 4520
    found = search(positions, exact_values(tictactoe), sims=100, **style)
    assert best[np.arange(4520), found.actions].all()


@every_style
@pytest.mark.parametrize("game", [two_boxes, nim], ids=["extra turns", "three players"])
def test_the_solver_overrules_a_wrong_evaluator(game, style):
    (positions, best), table = best_moves(game), solve(game)[1]
    rows, movers = np.arange(len(positions)), positions.status.to_play
    found = search(positions, sims=14_000, **style)
    assert best[rows, found.actions].all()
    exact = np.nanmax(table[rows, :, movers], axis=1)
    np.testing.assert_array_equal(found.values[rows, movers], exact)
    on_best = best[np.repeat(rows, found.move_counts), found.edges["action"]]
    assert not found.policy[~on_best].any()


@every_style
def test_priors_are_finite_when_all_the_weight_is_on_illegal_moves(tictactoe, style):
    logits = [1e4, -1e4, -1e4, -1e4, 1e4, -1e4, -1e4, -1e4, -1e4]
    found = search(position_after(tictactoe, "a1 b2"), constant(tictactoe, logits), **style)
    np.testing.assert_allclose(found.edges["prior"], 1 / 7, rtol=1e-6)
    assert found.policy.sum() == pytest.approx(1)


@every_style
def test_a_prior_of_nearly_zero_does_not_hide_the_only_defence(tictactoe, style):
    logits = [1e4, 1e4, -1e4, 1e4, 1e4, 1e4, 1e4, 1e4, 1e4]
    found = search(
        position_after(tictactoe, "a1 b2 b1"), constant(tictactoe, logits), sims=32, **style
    )
    assert tictactoe.names.move(found.actions[0]) == "c1"
    assert found.policy[0] == 1


def test_a_network_that_is_not_finite_is_reported(tictactoe):
    with pytest.raises(FloatingPointError):
        search(PositionBatch.initial(tictactoe, 1), constant(tictactoe, [np.nan] * 9))


@pytest.mark.parametrize("kind", ["gumbel", "puct"])
def test_noise_stays_at_the_root_and_out_of_the_cache_and_of_matches(kind):
    game = load_game("connect4")
    positions = PositionBatch.join([position_after(game, "1 1 1 1 1 1")] * 50)
    evaluator = NetworkEvaluator(game, fake_network(game), 1)
    calm = search(positions, evaluator, kind=kind)
    noisy = Search(game, evaluator, search_settings(kind=kind), explore=True)
    found = noisy(positions, np.arange(50))
    assert len(set(calm.actions)) == 1 < len(set(found.actions))
    assert (found.edges["action"] != 0).all()
    np.testing.assert_allclose(found.edges["prior"].reshape(50, 6).sum(axis=1), 1, rtol=1e-5)
    assert (found.edges["prior"] != calm.edges["prior"]).any() == (kind == "puct")
    noisy(positions, np.arange(50))  # now in one batch
    below_root = noisy.pool.tree.edges[300 : noisy.pool.used_edges]
    np.testing.assert_allclose(below_root["prior"], np.exp(below_root["logit"]), rtol=1e-5)
    np.testing.assert_array_equal(search(positions, evaluator, kind=kind).policy, calm.policy)


@every_style
def test_shuffling_ends_at_the_move_limit(style):
    game = load_game("xo7-slide(max_moves=1500)")
    logits = np.zeros(196)
    logits[[game.names.actions[name] for name in ("13e", "23w", "12e", "22w")]] = 50
    deepest = []

    def shuffler(leaves):
        deepest.append(leaves.plies.max())
        return constant(game, logits)(leaves)

    start = replace(PositionBatch.initial(game, 1), plies=np.array([1400]))
    search(start, shuffler, sims=1000, **style)
    assert max(deepest) == 1499
    last = search(replace(start, plies=np.array([1499])), constant(game, logits, 0.9), **style)
    assert last.values.tolist() == [[0, 0]]


@every_style
@pytest.mark.parametrize("explore", [False, True])
def test_an_untrained_search_takes_a_win_in_one(style, explore):
    game = load_game("xo7")
    positions = random_openings(game, np.full(300, 20), np.arange(300))
    wins = game.wins(positions.states, positions.status).moves
    rows = np.flatnonzero(wins.any(axis=1))
    assert len(rows) > 30
    assert wins[rows, search(positions[rows], explore=explore, sims=1, **style).actions].all()


@every_style
def test_a_lost_position_is_held_for_as_long_as_possible(tictactoe, style):
    found = search(position_after(tictactoe, "a1 b1 a2"), sims=500, **style)
    assert tictactoe.names.move(found.actions[0]) == "a3"
    assert found.values.tolist() == [[1, -1]]


def test_no_simulations_is_the_raw_policy(tictactoe):
    position = position_after(tictactoe, "a1 a2 b1 b2")  # c1 would win
    for kind in ("gumbel", "puct"):
        found = search(
            position, constant(tictactoe, [9, 9, 0, 9, 9, 1, 2, 5, 3]), kind=kind, sims=0
        )
        assert found.actions.tolist() == [7]


def test_tree_size_follows_the_legal_moves():
    game = sparse
    searcher = Search(game, NetworkEvaluator(game, fake_network(game)), search_settings(sims=100))
    assert searcher(PositionBatch.initial(game, 2), np.arange(2)).move_counts.tolist() == [30, 30]
    assert sum(array.nbytes for array in searcher.pool.tree) < 2 * 101 * 30 * 80


def test_sequential_halving_and_its_target():
    game = load_game("xo7")
    evaluator = NetworkEvaluator(game, fake_network(game))
    found = search(
        PositionBatch.initial(game, 1), evaluator, sims=64, candidates=16, value_scale=0.1
    )
    visits, prior, value = (found.edges[name] for name in ("visits", "prior", "value"))
    assert sorted(visits, reverse=True)[:17] == [15, 15, 7, 7, 3, 3, 3, 3, *[1] * 8, 0]
    assert prior[visits > 0].min() >= prior[visits == 0].max()
    own_value = fake_network(game)(PositionBatch.initial(game, 1).observe())[1][0, 0]
    mixed = (own_value + 64 * np.average(value, weights=prior * (visits > 0))) / 65
    target = prior * np.exp((50 + 15) * 0.1 * np.where(visits, value, mixed))
    np.testing.assert_allclose(found.policy, target / target.sum(), rtol=1e-3)
    assert found.actions[0] == np.argmax(target * (visits == 15))


def test_puct_visits_follow_the_priors_when_all_values_are_equal():
    game, priors = load_game("connect4"), np.array([1, 1, 2, 8, 4, 2, 2]) / 20
    found = search(
        PositionBatch.initial(game, 1), constant(game, np.log(priors)), kind="puct", sims=400
    )
    assert found.edges["visits"].sum() == 400
    np.testing.assert_allclose(found.policy, priors, atol=0.015)


@every_style
@pytest.mark.parametrize("name", ["connect4", "xo7-slide"])
def test_rows_of_a_batch_do_not_affect_each_other(name, style):
    game, seeds = load_game(name), np.arange(12)
    positions = random_openings(game, 2 * seeds, seeds)
    for evaluator in (rollouts(game), NetworkEvaluator(game, fake_network(game))):
        together = search(positions, evaluator, True, sims=40, **style)
        alone = [
            search(positions[i : i + 1], evaluator, True, seeds[i : i + 1], sims=40, **style)
            for i in seeds
        ]
        for field in ("actions", "values", "policy"):
            joined = np.concatenate([getattr(one, field) for one in alone])
            np.testing.assert_array_equal(getattr(together, field), joined)


def test_a_search_can_be_stopped(tictactoe):
    searcher = Search(tictactoe, rollouts(tictactoe), search_settings(), should_stop=lambda: True)
    with pytest.raises(Stopped):
        searcher(PositionBatch.initial(tictactoe, 1), np.arange(1))
