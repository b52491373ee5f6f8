import pickle

import numpy as np
import pytest

from azero.agent.outputs import LOG_MOVES_UNIT
from azero.authoring.loading.registry import load_game
from azero.game.batch import PositionBatch
from azero.game.openings import random_openings
from azero.mcts.search import Search
from azero.training.learner.targets import built_in_targets, with_targets
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.request import load_config
from tests.settings import search_settings, selfplay_of, training_settings, untrained_agent
from tests.toy_games import best_moves, fake_network, key_of, nim, solve, sparse, two_boxes


def play(game, ids, workers=1, sims=8, kind="gumbel", **settings):
    search = search_settings(sims=sims, kind=kind)
    selfplay = selfplay_of(game, fake_network(game), search, 3, **settings)
    games = selfplay.play(np.array(ids), workers)
    shapes = {"outlook": (3,), "changes": game.spec.observation_shape}
    return with_targets(games, built_in_targets(training_settings()), shapes)


def same(first, second):
    return all(map(np.array_equal, first.arrays().values(), second.arrays().values()))


@pytest.mark.parametrize("kind", ["gumbel", "puct"])
def test_workers_play_different_games_and_the_same_ones_as_one_worker(kind):
    game = load_game("connect4")
    one = play(game, range(12), kind=kind, opening=0, proofs=2)
    assert same(
        one,
        play(game, range(12), workers=2, kind=kind, opening=0, proofs=2, parallel=4, cache_mb=0.01),
    )
    games = np.split(one.boards, np.flatnonzero(one.boards[..., :2].sum(axis=(1, 2, 3)) == 0)[1:])
    assert len({boards.tobytes() for boards in games}) == len(games) == 12


def test_plain_results_alternate_and_end_with_the_winner():
    examples = play(load_game("xo7"), [5], result_weight=1.0)
    assert examples.values[::-1, 0].tolist() == [(-1) ** ply for ply in range(len(examples))]
    pi, legal = examples.to_dense(49)
    np.testing.assert_allclose(pi.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(legal, examples.boards[..., 2].reshape(-1, 49))


@pytest.mark.parametrize("result_weight", [1.0, 0.5])
@pytest.mark.parametrize("game", [two_boxes, nim], ids=["extra turns", "three players"])
def test_value_targets_agree_with_brute_force(game, result_weight):
    examples = play(game, range(20), sims=20_000, kind="puct", result_weight=result_weight)
    known = solve(game)[2]
    for board, values in zip(examples.boards, examples.values, strict=True):
        exact = np.roll(known[tuple(board.astype(int).tolist())], -int(board[0]))
        assert values.tolist() == exact[: len(values)].tolist()
    assert len(np.unique(examples.values)) > 1


@pytest.mark.parametrize("game", [two_boxes, nim], ids=["extra turns", "three players"])
def test_proofs_are_exact_examples(game):
    counts = [len(play(game, range(20), sims=30, opening=0, proofs=most)) for most in (0, 1, 50)]
    assert counts[0] < counts[1] <= min(2 * counts[0], counts[2] - 1)
    examples = play(game, range(20), sims=30, opening=0, proofs=50).take(np.arange(*counts[::2]))
    (positions, best), known = best_moves(game), solve(game)[2]
    rows = {key_of(state): row for row, state in enumerate(positions.states)}
    pi, legal = examples.to_dense(game.spec.actions)
    for i, state in enumerate(map(tuple, examples.boards.astype(int).tolist())):
        assert examples.values[i, 0] == known[state][state[0]]
        assert pi[i, best[rows[state]]].sum() == pytest.approx(1)
        assert legal[i].tolist() == positions.status.legal[rows[state]].tolist()


def test_an_exploring_move_does_not_lower_the_value_of_its_position(tictactoe):
    """With exact values, only noise makes a game's result differ from theirs."""
    positions, _ = best_moves(tictactoe)
    known = solve(tictactoe)[2]
    exact = {
        board.tobytes(): known[key_of(state)][mover]
        for board, state, mover in zip(
            positions.observe(), positions.states, positions.status.to_play, strict=True
        )
    }

    def predict(boards):
        values = [[exact[board.tobytes()]] for board in boards]
        return np.zeros((len(boards), 9), np.float32), np.float32(values)

    def error(result_weight):
        search = search_settings(sims=9, candidates=9, value_scale=0.005)
        selfplay = selfplay_of(
            tictactoe, predict, search, 0, result_weight=result_weight, opening=0
        )
        examples = selfplay.play(np.arange(50), 1).examples
        return np.abs(examples.values - predict(examples.boards.astype(np.float32))[1]).mean()

    assert error(0.99) < error(1.0) / 2


def test_changes_lead_to_the_last_board_that_the_mover_saw():
    examples = play(load_game("hex(4)"), [1], opening=0)
    for seat in (0, 1):
        own = examples.take(np.flatnonzero(examples.movers == seat))
        assert own.targets["changes"].any()
        assert (own.boards + own.targets["changes"] == own.boards[-1]).all()


def test_the_outlook_has_two_short_returns_and_the_moves_left():
    game = load_game("connect4")
    examples = play(game, [4], opening=0)
    for column, weight in enumerate([0.5, 0.8]):
        returns = play(game, [4], opening=0, result_weight=weight).values[:, 0]
        np.testing.assert_allclose(examples.targets["outlook"][:, column], returns, atol=1e-6)
    moves_left = np.exp(
        LOG_MOVES_UNIT * (examples.targets["outlook"][:, 2] - examples.targets["outlook"][-1, 2])
    )
    np.testing.assert_allclose(moves_left, np.arange(len(examples), 0, -1), rtol=1e-4)


@pytest.mark.parametrize(("first_seat_value", "column"), [(0.9, 1), (-0.9, 5)])
def test_a_winner_cuts_the_game_short_and_a_loser_draws_it_out(first_seat_value, column):
    game = load_game("connect4")

    def evaluate(leaves):
        """All moves are as good as each other. One shortens the game, and one lengthens it."""
        stones = game.observe(leaves.states, leaves.to_play)[..., :2].sum(axis=(1, 3))
        values = np.tile(np.float32([first_seat_value, -first_seat_value, 0]), (len(stones), 1))
        values[:, 2] = 0.2 * (stones[:, 5] - stones[:, 1])
        return np.zeros((len(stones), 7), np.float32), values

    def policy(haste):
        search = Search(game, evaluate, search_settings(sims=7, candidates=7), haste=haste)
        return search(PositionBatch.initial(game, 1), np.arange(1)).policy.ravel()

    np.testing.assert_allclose(policy(0.0), 1 / 7, rtol=1e-4)
    assert policy(0.3)[column] > 0.5


def test_a_game_that_reaches_the_move_limit_is_a_draw():
    examples = play(load_game("xo7-slide(max_moves=6)"), range(3), opening=0, result_weight=1.0)
    assert examples.values.tolist() == [[0]] * 18


def test_examples_grow_with_the_legal_moves_and_not_with_the_actions():
    examples = play(sparse, range(2), opening=0)
    assert len(examples) == 8
    assert sum(array.nbytes for array in examples.arrays().values()) < 8 * 30 * 10


@pytest.mark.parametrize("quantize", [False, True])
def test_8_bit_arithmetic_changes_the_network_a_little_and_only_if_asked(quantize, monkeypatch):
    monkeypatch.setattr("azero.agent.frozen.HAS_BYTE_PRODUCTS", True)
    config = load_config("connect4", {"selfplay.quantize": quantize, "training.equivariant": False})
    seeds = np.arange(50)
    agent = untrained_agent(config)
    boards = random_openings(agent.game, seeds % 7, seeds).observe()
    sent = pickle.loads(pickle.dumps(SelfPlay.of(config, agent).predict))
    for used, exact in zip(sent(boards), agent.freeze(outlook=True)(boards), strict=True):
        assert np.array_equal(used, exact) != quantize
        np.testing.assert_allclose(used, exact, atol=0.02 * np.abs(exact).max())


def sure_of_the_first_seat(game, value):
    """Return a network whose favourite is the first legal move."""

    def predict(boards):
        is_first_seat = boards[..., :2].sum(axis=(1, 2, 3)) % 2 == 0
        logits = np.tile(-np.arange(game.spec.actions, dtype=np.float32), (len(boards), 1))
        return logits, np.where(is_first_seat, value, -value).astype(np.float32)[:, None]

    return predict


@pytest.mark.parametrize(("value", "searched"), [(0.95, 0.25), (0.85, 1.0)])
def test_most_positions_that_look_decided_are_left_to_the_policy(value, searched):
    game = load_game("xo(9,9,9)")  # which is too long for a proof
    predict = sure_of_the_first_seat(game, value)
    settings = {"skip_decided": 0.75, "opening": 0, "cache_mb": 0}
    result = selfplay_of(game, predict, search_settings(), 3, **settings).play(np.arange(20), 1)
    played = result.played
    assert np.mean(np.isin(np.flatnonzero(played.depths < 40), result.rows)) == pytest.approx(
        searched, abs=0.05
    )
    np.testing.assert_array_equal(result.examples.boards, played.boards[result.rows])
    np.testing.assert_array_equal(result.game_ids, played.games[result.rows])
    for row in np.setdiff1d(np.arange(result.moves), result.rows):
        move = result.endings[played.games[row]].history[played.depths[row]]
        assert move == played.boards[row, ..., 2].argmax()
    shapes = {"outlook": (3,), "changes": game.spec.observation_shape}
    targets = with_targets(result, built_in_targets(training_settings()), shapes).targets
    moves_left = np.exp(targets["outlook"][:, -1] * LOG_MOVES_UNIT + 2.3)
    np.testing.assert_allclose(moves_left, played.moves_left()[result.rows], rtol=1e-4)
