"""Self-play in one kernel, against the same games played a move at a time from Python."""

import numpy as np
import pytest

from azero.authoring.loading.registry import load_game
from azero.errors import RulesError, Stopped
from azero.game import openings
from azero.game.compiled import playthrough
from azero.game.openings import random_openings
from azero.mcts.search import Search
from azero.training.selfplay import fused
from tests.compiled_games import LateFault, Takers, network_for
from tests.settings import search_settings, selfplay_of
from tests.toy_games import fast_dice

GAMES = ["connect4", "breakthrough", "dots", "examples/draughts.py", fast_dice, Takers]


def in_python(game, predict, ids, search, **settings):
    """A plain function has no tape, so no kernel can call it."""
    return selfplay_of(game, lambda boards: predict(boards), search, 3, **settings).play(ids, 1)


def assert_same(first, second):
    assert first.endings == second.endings
    assert first.starts == second.starts
    assert first.simulations == second.simulations
    np.testing.assert_array_equal(first.game_ids, second.game_ids)
    np.testing.assert_array_equal(first.played.depths, second.played.depths)
    for name, array in first.examples.arrays().items():
        np.testing.assert_array_equal(array, second.examples.arrays()[name], name)


@pytest.mark.parametrize("game", GAMES, ids=str)
@pytest.mark.parametrize(("kind", "proofs"), [("gumbel", 0), ("puct", 2)])
def test_it_plays_the_same_games(game, kind, proofs, monkeypatch):
    game = load_game(game)
    predict = network_for(game)
    ids = np.arange(7, 27)
    search = search_settings(sims=12, kind=kind)
    expected = in_python(game, predict, ids, search, opening=9, proofs=proofs)
    monkeypatch.delattr(Search, "__call__")
    monkeypatch.setattr(fused, "_FIRST_POSITIONS", 1)  # so that its notes have to grow
    monkeypatch.setattr(fused, "_FIRST_MOVES", 1)
    selfplay = selfplay_of(game, predict, search, 3, opening=9, proofs=proofs)
    assert_same(selfplay.play(ids, 1), expected)
    assert_same(selfplay.play(ids, 2), expected)


def test_python_goes_on_where_the_kernel_fails(monkeypatch):
    game = load_game("connect4")
    predict = network_for(game)
    ids = np.arange(10)
    expected = in_python(game, predict, ids, search_settings(sims=8), opening=9)
    monkeypatch.setattr(playthrough, "_LONGEST_TRAIL", 12)  # which lasts for one move
    found = selfplay_of(game, predict, search_settings(sims=8), 3, opening=9).play(ids, 1)
    assert_same(found, expected)


@pytest.mark.parametrize(("opening", "sims", "games"), [(0, 20_000, 2), (8, 1, 3000)])
def test_a_fault_is_explained_with_its_moves(opening, sims, games):
    predict = network_for(load_game(Takers))
    search = search_settings(sims=sims, kind="puct", exploration=50)
    selfplay = selfplay_of(load_game(LateFault), predict, search, 3, opening=opening)
    with pytest.raises(RulesError, match=r"(?s)out of range.*2 2"):
        selfplay.play(np.arange(games), 1)


def test_a_long_search_heeds_a_stop():
    game = load_game("go")
    answers = iter([False, False, True])
    selfplay = selfplay_of(game, network_for(game), search_settings(sims=100_000), 3)
    with pytest.raises(Stopped):
        selfplay.play(np.arange(1), 1, lambda: next(answers))


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_openings_are_those_of_the_rules_in_python(game, monkeypatch):
    game = load_game(game)
    seeds = np.arange(60)
    histories = list(random_openings(game.plain, seeds % 4, -seeds).histories)
    expected = random_openings(game.plain, seeds, seeds, histories)
    monkeypatch.delattr(openings, "_by_steps")
    found = random_openings(game, seeds, seeds, histories)
    assert list(found.histories) == list(expected.histories)
    np.testing.assert_array_equal(found.plies, expected.plies)
    np.testing.assert_array_equal(found.observe(), expected.observe())


def test_it_skips_the_same_decided_positions():
    game = load_game("connect4")
    predict = network_for(game, value_bias=1.5)
    ids = np.arange(20)
    expected = in_python(game, predict, ids, search_settings(), skip_decided=0.75)
    found = selfplay_of(game, predict, search_settings(), 3, skip_decided=0.75).play(ids, 1)
    assert_same(found, expected)
    assert 0.25 < len(found.rows) / found.moves < 0.9
