import numpy as np
import pytest

import azero
from azero.game.batch import PositionBatch
from azero.game.forms import fastest_form
from azero.mcts.search import Search
from tests.settings import search_settings
from tests.toy_games import Toy


class Bait(Toy):
    """Move 0 wins a piece, and after some forced moves it has lost two. Move 1 is quiet."""

    actions, max_moves = 2, 100

    def __init__(self, forced=3, rolls=False):
        self.forced, self.rolls = forced, rolls

    def start(self):
        return 0, 0, 0  # mover, the first seat's lead, the moves still forced

    def to_play(self, state):
        return azero.CHANCE if self.rolls and state[2] == self.forced + 1 else state[0]

    def chance(self, state):
        return [(0, 1.0)]

    def legal(self, state):
        return [0] if state[2] else [0, 1]

    def play(self, state, move):
        mover, lead, forced = state
        if forced:
            return 1 - mover, -1 if forced == 1 else lead, forced - 1
        is_bait = move == 0 and state == self.start()
        return (1, 1, self.forced + self.rolls) if is_bait else (1 - mover, lead, 0)

    def result(self, state):
        return None


def value_of_the_bait(rules, kind, extensions=True):
    game = fastest_form(rules)

    def count_pieces(leaves):
        leads = game.observe(leaves.states, leaves.to_play)[:, 1:2] / 2
        return np.zeros((len(leads), 2), np.float32), np.hstack([leads, -leads])

    settings = search_settings(kind=kind, sims=1)
    search = Search(game, count_pieces, settings, extensions=extensions)
    return search(PositionBatch.initial(game, 1), np.arange(1)).edges["value"][0]


@pytest.mark.parametrize("kind", ["gumbel", "puct"])
def test_one_simulation_sees_the_end_of_an_exchange(kind):
    assert value_of_the_bait(Bait(), kind) == -0.5
    assert value_of_the_bait(Bait(), kind, extensions=False) == 0.5


def test_a_long_run_of_forced_moves_is_followed_only_so_far():
    assert value_of_the_bait(Bait(forced=16), "gumbel") == -0.5
    assert value_of_the_bait(Bait(forced=17), "gumbel") == 0.5


def test_the_position_after_a_roll_is_evaluated_even_if_its_move_is_forced():
    assert value_of_the_bait(Bait(rolls=True), "gumbel") == 0.5
