"""Faults that these games have had in other trainers."""

import numpy as np
import pytest

import azero
from azero.arena.match import play_match
from azero.authoring.loading.registry import load_game
from azero.game.base import starting_from
from azero.game.batch import PositionBatch
from azero.game.moves import choices
from azero.game.openings import random_openings
from azero.mcts.evaluators import NetworkEvaluator
from azero.players.search import rollout_player
from tests.mcts.test_search import search
from tests.toy_games import Toy, best_moves
from tests.training.test_selfplay import play


def othello_with(owners, seat):
    game = load_game("othello")
    return PositionBatch.initial(starting_from(game, game.rules.set_up(owners, seat)), 1)


@pytest.mark.parametrize("seat", [0, 1])
def test_32_stones_each_is_a_draw(seat):
    after = othello_with([None, 1 - seat, *[seat] * 30, *[1 - seat] * 32], seat).play(0)
    assert after.observe().sum(axis=(0, 1, 2)).tolist() == [32, 32, 0]
    assert not after.live[0]
    assert after.status.returns.tolist() == [[0, 0]]


@pytest.mark.parametrize("seat", [0, 1])
def test_a_stuck_side_in_othello_passes(seat):
    stuck = othello_with([1 - seat, seat, *[None] * 62], seat)
    assert choices(stuck) == {"pass": (64,)}
    after = stuck.after(search(stuck).actions)
    assert (after.status.to_play[0], choices(after)) == (1 - seat, {"c1": (2,)})


class Stuck(Toy):
    """Each takes one stone in turn, and the seat that is named finds none left."""

    actions, max_moves = 2, 9

    def __init__(self, loser):
        self.stones = 4 + loser

    def start(self):
        return 0, self.stones

    def legal(self, state):
        return [0, 1]

    def play(self, state, move):
        return 1 - state[0], state[1] - 1

    def result(self, state):
        return None if state[1] else np.roll([-1, 1], state[0])


@pytest.mark.parametrize("loser", [0, 1])
def test_a_stuck_player_loses_in_search_targets_and_arena(loser):
    game = azero.load_game(Stuck(loser))
    assert search(PositionBatch.initial(game, 1), sims=200).values[0, loser] == -1
    examples = play(game, range(4), opening=0, result_weight=1.0)
    assert examples.values[:, 0].tolist() == np.where(examples.movers == loser, -1, 1).tolist()
    match = play_match(game, [rollout_player(game, 2)] * 2, 8)
    assert match.by_seat(0)[loser] == match.by_seat(1)[loser] == [0, 0, 4]


def next_to_own_top_stone(boards):
    """Scores only the empty cell below the mover's first stone, as the mover sees the board."""
    own, empty = (boards[..., plane].reshape(len(boards), -1) for plane in (0, 2))
    logits = np.zeros_like(own)
    logits[:, 7:] = own[:, :-7] * empty[:, 7:] * np.arange(42, 0, -1)
    return logits, np.zeros((len(boards), 1), np.float32)


@pytest.mark.parametrize(("moves", "answer"), [("b3 f6", "b4"), ("f6 b3 f1", "c3")])
def test_in_hex_each_seat_sees_its_own_goal_below(moves, answer):
    position = azero.Position("hex7", moves)._batch
    found = search(position, NetworkEvaluator(position.game, next_to_own_top_stone), sims=0)
    assert position.game.names.move(found.actions[0]) == answer


def test_a_move_chosen_in_the_view_of_hex_lands_on_that_cell_of_the_view():
    game, rows = load_game("hex7"), np.arange(60)
    positions = random_openings(game, rows % 20, rows)

    def any_empty_cell(boards):
        logits = 100 * boards[..., 2].reshape(-1, 49) + np.arange(49, dtype=np.float32) * 17 % 49
        return logits, np.zeros((len(boards), 1), np.float32)

    before = positions.observe()
    actions = search(positions, NetworkEvaluator(game, any_empty_cell), sims=0).actions
    after = game.observe(positions.after(actions).states, positions.status.to_play)
    added = (after[..., 1] - before[..., 0]).reshape(-1, 49)
    np.testing.assert_array_equal(added.argmax(axis=1), any_empty_cell(before)[0].argmax(axis=1))
    cached = search(positions, NetworkEvaluator(game, any_empty_cell, 1), sims=0)
    assert (cached.edges["prior"].max() > 0.1) and positions.status.legal[
        rows, cached.actions
    ].all()


def test_the_targets_of_hex_are_in_the_movers_view():
    examples = play(load_game("hex(4)"), range(6))
    assert set(examples.movers) == {0, 1}
    np.testing.assert_array_equal(examples.to_dense(16)[1], examples.boards[..., 2].reshape(-1, 16))


def test_the_known_winning_openings_of_small_hex():
    game = load_game("hex(3)")
    positions, best = best_moves(game)
    assert positions.histories[-1] == ()
    names = [game.names.move(move) for move in np.flatnonzero(best[-1])]
    assert names == ["c1", "a2", "b2", "c2", "a3"]
