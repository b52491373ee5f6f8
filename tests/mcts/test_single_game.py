import time
from itertools import pairwise

import numpy as np
import pytest

from azero.authoring.loading.registry import load_game
from azero.game.batch import PositionBatch
from azero.game.moves import position_after
from azero.mcts.evaluators import NetworkEvaluator
from azero.mcts.search import Search
from azero.mcts.tree import NONE
from tests.settings import search_settings
from tests.toy_games import best_moves, dice, fake_network, fast_dice, key_of, nim, two_boxes

SEED = np.arange(1)
connect4 = load_game("connect4")
both_rules = pytest.mark.parametrize("kind", ["gumbel", "puct"])


def single(game, sims, seconds=None, kind="gumbel", single_game=True):
    """A search, and the size of each batch."""
    network, batches = fake_network(game), []

    def predict(boards):
        batches.append(len(boards))
        return network(boards)

    parts = game, NetworkEvaluator(game, predict), search_settings(sims=sims, kind=kind)
    return Search(*parts, seconds=seconds, single_game=single_game), batches


def nested(pool, node=0):
    """A tree without its numbering. Every link is followed both ways."""
    nodes, edges = pool.tree.nodes, pool.tree.edges
    own, below = nodes[node], {}
    for index in range(own["first_edge"], own["first_edge"] + own["edge_count"]):
        child = edges["child"][index]
        assert child == NONE or (nodes["parent"][child], nodes["edge"][child]) == (node, index)
        facts = repr(edges[index].tolist()[3:])  # as text, since an unset field may be NaN
        is_fallback = child != NONE and child == own["fallback"]
        below[edges["action"][index]] = facts, is_fallback, child != NONE and nested(pool, child)
    facts = own[["visits", "plies", "mover", "proven", "distance"]].tolist()
    return facts, pool.tree.values[node].tolist(), repr(pool.states[node]), below


@both_rules
def test_one_tree_fills_its_batches(kind):
    sizes = []
    for single_game in True, False:
        search, batches = single(connect4, 1000, kind=kind, single_game=single_game)
        assert search(PositionBatch.initial(connect4, 1), SEED).edges["visits"].sum() == 1000
        assert not search.pool.tree.edges["in_flight"][: search.pool.used_edges].any()
        sizes.append(np.mean(batches))
    assert sizes[0] > 2.5 * sizes[1]


@pytest.mark.parametrize("game", [connect4, dice, fast_dice, nim], ids=repr)
def test_the_kept_tree_is_exactly_the_old_subtree(game):
    kept = 0
    for seed in np.arange(12)[:, None]:
        (search, _), position = single(game, 200), PositionBatch.initial(game, 1).settled(seed)
        found, start = search(position, seed), len(position.histories[0])
        position, expected = position.after(found.actions).settled(seed), nested(search.pool)
        if position.live[0] and search.pool.move_root(position, seed):
            for action in position.histories[0][start:]:
                expected = expected[-1][action][-1]
            assert nested(search.pool) == expected
            kept += 1
    assert kept >= 5


def test_every_node_of_a_kept_tree_knows_its_moves():
    """Errors in the rules are located by them, and the nodes left behind are still in the pool."""
    (search, _), position = single(connect4, 200), PositionBatch.initial(connect4, 1)
    for _ in range(4):
        position = position.after(search(position, SEED).actions)
    pool = search.pool
    assert pool.used_nodes > 400
    replayed = PositionBatch.replay(connect4, list(map(pool.history, range(pool.used_nodes))))
    np.testing.assert_array_equal(replayed.states, pool.used_states())


@both_rules
def test_kept_visits_count_and_an_undo_starts_afresh(kind):
    (search, batches), start = single(connect4, 1000, kind=kind), position_after(connect4, "4")
    first = search(start, SEED)
    batches.clear()
    assert search(start.after(first.actions), SEED).edges["visits"].sum() == 1000
    assert sum(batches) <= 1000 - first.edges["visits"].max() / 2
    assert (search(start, SEED).policy == first.policy).all()


@both_rules
@pytest.mark.parametrize("game", [load_game("tictactoe"), two_boxes, nim], ids=repr)
def test_with_a_kept_tree_it_still_plays_perfectly(game, kind):
    (search, _), (positions, best) = single(game, 20_000, kind=kind), best_moves(game)
    right = dict(zip(map(key_of, positions.states), best, strict=True))
    for seed in np.arange(8)[:, None]:
        position = PositionBatch.initial(game, 1).after_random(seed).after_random(~seed)
        while position.live[0]:
            key = key_of(position.states[0])
            assert right[key][search(position, seed).actions[0]]
            position = position.after_random(seed + 100 * position.plies)


def test_the_principal_variation_plays_out_a_forced_win():
    (search, _), position = single(connect4, 5000), position_after(connect4, "3 3 4 4")
    moves = search.pool.principal_variation(int(search(position, SEED).actions[0]))
    after = PositionBatch.replay(connect4, [position.histories[0] + moves])
    assert len(moves) == 3
    assert after.status.returns.tolist() == [[1, -1]]


def test_sequential_halving_follows_the_clock(monkeypatch):
    """On a clock that moves a second for each evaluated position."""
    search, batches = single(connect4, 100_000, seconds=900)
    monkeypatch.setattr(time, "perf_counter", lambda: sum(batches))
    visits = np.sort(search(PositionBatch.initial(connect4, 1), SEED).edges["visits"])
    assert 900 <= sum(batches) <= 916
    assert [later > 1.5 * earlier for earlier, later in pairwise(visits)].count(True) == 2


def test_a_search_that_was_cut_off_leaves_no_tree(monkeypatch):
    (search, _), start = single(connect4, 300), PositionBatch.initial(connect4, 1)
    after = start.after(search(start, SEED).actions)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(search._stepwise, "_evaluator", lambda leaves: 1 / 0)
        search(after, SEED)
    assert (search(after, SEED).policy == single(connect4, 300)[0](after, SEED).policy).all()
