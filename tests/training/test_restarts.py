from dataclasses import replace

import numpy as np
import pytest

from azero.authoring.loading.registry import load_game
from azero.game.batch import PositionBatch
from azero.training.selfplay.restarts import draw_undecided, still_playable
from tests.settings import search_settings, selfplay_of
from tests.toy_games import dice, fake_network


def selfplay(game, **settings):
    return selfplay_of(game, fake_network(game), search_settings(), 3, **settings)


@pytest.mark.parametrize("game", [load_game("connect4"), dice])
def test_the_next_starts_are_positions_that_were_played(game):
    played = selfplay(game, opening=0).play(np.arange(12), 1)
    seen = {board.astype(np.float32).tobytes() for board in played.examples.boards}
    assert len(played.starts) == 12 and any(played.starts)
    assert {
        board.tobytes() for board in PositionBatch.replay(game, played.starts).observe()
    } <= seen
    assert still_playable(game, played.starts) == played.starts
    assert selfplay(game, opening=0, parallel=5).play(np.arange(12), 1).starts == played.starts


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_that_share_of_the_games_begins_at_a_start(share):
    start = (0, 0, 0, 0, 0, 0, 6, 6)
    own = replace(selfplay(load_game("connect4"), restarts=share), starts=[start])
    begun = [ending.history[:8] == start for ending in own.play(np.arange(200), 1).endings]
    assert np.mean(begun) == pytest.approx(share, abs=0.1 if 0 < share < 1 else 0)


def test_undecided_positions_with_unforeseen_results_are_preferred():
    values, results = np.array([0, 0.5, 0.5, 1, 0]), np.array([1, 1, -1, 0, 0])
    drawn = draw_undecided(values, results, 20_000, np.random.default_rng(0))
    shares = np.bincount(drawn, minlength=5) / len(drawn)
    assert shares == pytest.approx(np.array([1.02, 0.2, 1.7, 0, 0.02]) / 2.94, abs=0.01)
    foreseen = np.array([1.0, 0, -1])
    assert set(draw_undecided(foreseen, foreseen, 100, np.random.default_rng(0))) == {1}
    assert len(draw_undecided(np.ones(3), np.ones(3), 5, np.random.default_rng(0))) == 5


def test_starts_that_the_rules_do_not_allow_are_dropped():
    occupied, over, past_the_end, no_move = (4, 4), (0, 3, 1, 4, 2), (0, 3, 1, 4, 2, 5), (9,)
    histories = [(4, 0), occupied, over, (), past_the_end, no_move, (0, 3, 1, 4)]
    assert still_playable(load_game("tictactoe"), histories) == [(4, 0), (), (0, 3, 1, 4)]
    assert still_playable(load_game("tictactoe"), []) == []
