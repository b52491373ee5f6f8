import numpy as np
import pytest

from azero.game.positions import Positions, position_after
from azero.game.registry import load_game
from azero.search import search as search_module
from azero.search.evaluators import predictions
from azero.search.forest import NONE
from azero.search.settings import SearchSettings
from azero.search.single import SingleSearch, for_one_game
from tests.toy_games import best_moves, dice, fake_network, fast_dice, key_of, nim, two_boxes

SEED = np.arange(1)
connect4 = load_game("connect4")


def single(game, sims, seconds=None):
    """And the size of each batch that it evaluates."""
    network, batches = fake_network(game), []

    def predict(boards):
        batches.append(len(boards))
        return network(boards)

    settings = for_one_game(SearchSettings(sims=sims))
    return SingleSearch(game, predictions(game, predict), settings, seconds), batches


def nested(search, node=0):
    """A tree without its numbering. Every link is followed both ways."""
    nodes, edges = search._forest.nodes, search._forest.edges
    own, below = nodes[node], {}
    for index in range(own["first_edge"], own["first_edge"] + own["edge_count"]):
        child = edges["child"][index]
        assert child == NONE or (nodes["parent"][child], nodes["edge"][child]) == (node, index)
        facts = repr(edges[index].tolist()[2:])  # as text, since an unset field may be NaN
        is_fallback = child != NONE and child == own["fallback"]
        below[edges["action"][index]] = facts, is_fallback, child != NONE and nested(search, child)
    facts = own[["visits", "plies", "mover", "proven", "distance"]].tolist()
    return facts, search._forest.values[node].tolist(), repr(search._states[node]), below


def test_one_tree_fills_its_batches():
    search, batches = single(connect4, 1000)
    assert search(Positions.initial(connect4, 1), SEED).edges["visits"].sum() == 1000
    assert np.mean(batches) > 12


@pytest.mark.parametrize("game", [connect4, dice, fast_dice, nim], ids=repr)
def test_the_kept_tree_is_exactly_the_old_subtree(game):
    (search, _), kept = single(game, 200), 0
    for seed in np.arange(3)[:, None]:
        position = Positions.initial(game, 1).settled(seed)
        while position.live[0] and position.plies[0] < 6:
            found, start = search(position, seed), len(position.histories[0])
            position, expected = position.after(found.actions).settled(seed), nested(search)
            if position.live[0] and search._node_at(position) != NONE:
                for action in position.histories[0][start:]:
                    expected = expected[-1][action][-1]
                search._plant(position, seed)
                assert nested(search) == expected
                kept, search._root = kept + 1, position.histories[0]
    assert kept >= 5


def test_kept_visits_count_and_an_undo_starts_afresh():
    (search, batches), start = single(connect4, 1000), position_after(connect4, "4")
    first = search(start, SEED)
    batches.clear()
    assert search(start.after(first.actions), SEED).edges["visits"].sum() == 1000
    assert sum(batches) <= 1001 - first.edges["visits"].max()
    assert (search(start, SEED).policy == first.policy).all()


@pytest.mark.parametrize("game", [load_game("tictactoe"), two_boxes, nim], ids=repr)
def test_with_a_kept_tree_it_still_plays_perfectly(game):
    (search, _), (positions, best) = single(game, 20_000), best_moves(game)
    right = dict(zip(map(key_of, positions.states), best, strict=True))
    for seed in np.arange(8)[:, None]:
        position = Positions.initial(game, 1).after_random(seed).after_random(~seed)
        while position.live[0]:
            key = key_of(position.states[0])
            assert right[key][search(position, seed).actions[0]]
            position = position.after_random(seed + 100 * position.plies)


def test_the_best_line_plays_out_a_forced_win():
    (search, _), position = single(connect4, 5000), position_after(connect4, "3 3 4 4")
    line = search.best_line(int(search(position, SEED).actions[0]))
    after = Positions.replay(connect4, [position.histories[0] + line])
    assert len(line) == 3
    assert after.status.returns.tolist() == [[1, -1]]


def test_the_clock_ends_a_search(monkeypatch):
    search, batches = single(connect4, 100_000, seconds=5)
    monkeypatch.setattr(search_module, "time", type("Clock", (), {"monotonic": batches.__len__}))
    search(Positions.initial(connect4, 1), SEED)
    assert len(batches) == 6


def test_a_search_that_was_cut_off_leaves_no_tree(monkeypatch):
    (search, _), start = single(connect4, 300), Positions.initial(connect4, 1)
    after = start.after(search(start, SEED).actions)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(search, "_evaluator", lambda leaves: 1 / 0)
        search(after, SEED)
    assert (search(after, SEED).policy == single(connect4, 300)[0](after, SEED).policy).all()
