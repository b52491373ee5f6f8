import math
from dataclasses import replace

import numpy as np
import pytest

from azero import nn
from azero.authoring.loading.registry import load_game
from azero.nn.head import Head
from azero.training.data.examples import Examples
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.learner.batches import Batches
from azero.training.learner.learner import Learner
from azero.training.learner.policy_loss import ILLEGAL, MaskedCrossentropy
from azero.training.settings.request import load_config
from tests.settings import training_settings, untrained_agent
from tests.training.test_selfplay import play


def replay_of(examples):
    replay = ReplayBuffer(10**6)
    replay.add(0, examples)
    return replay


def numbered(first, count):
    boards = np.arange(first, first + count, dtype=np.float32)[:, None]
    return Examples.from_dense(
        boards,
        np.zeros(count, int),
        boards,
        np.ones((count, 1), np.float32),
        np.ones((count, 1), bool),
    )


def test_illegal_moves_get_no_gradient():
    agent = untrained_agent(
        load_config("xo(5,5,4)", {"network.kind": "classic", "network.channels": 8})
    )
    network = Learner(agent, training_settings(), threads=1).network
    pi = np.full((8, 25), ILLEGAL)
    pi[:, [3, 4, 5]] = 0.7, 0.3, 0
    boards = np.random.default_rng(0).random((8, 5, 5, 3))
    report, gradients = network.compute_gradients(boards, [pi, np.zeros(8)])
    assert np.flatnonzero(gradients[network.get_layer("logits").bias]).tolist() == [3, 4, 5]
    assert report["policy_loss"] == pytest.approx(np.log(3), abs=0.1)


@pytest.mark.parametrize(
    ("loss", "shape"),
    [(MaskedCrossentropy(from_logits=True), (35, 30)), (nn.MeanSquaredError(), (35, 4, 5, 3))],
)
def test_a_loss_kernel_agrees_with_numpy_in_float64(loss, shape, monkeypatch):
    rng = np.random.default_rng(0)
    x, target, weights = 40 * rng.normal(size=shape), rng.random(shape), rng.random(shape[0])
    target[..., 1:][rng.random(target[..., 1:].shape) < 0.6] = ILLEGAL
    board, layer = nn.Input(shape[1:]), nn.Dense(shape[-1])
    model = nn.Model(board, layer(board))
    layer.set_weights([np.eye(shape[-1]), np.zeros(shape[-1])])
    model.compile("sgd", loss, loss_weights=[3.0], threads=2)
    head = Head("head", loss, scale=3.0, has_accuracy=False)
    total, _, rows, gradient = head.measure((x, None), (target, None), weights)
    monkeypatch.delattr(Head, "measure")  # so that only the kernel can answer
    report, gradients = model.compute_gradients(x, target, weights)
    assert report["loss"] == pytest.approx(3 * total / rows, rel=1e-5)
    expected = x.reshape(rows, -1).T @ gradient.reshape(rows, -1)
    np.testing.assert_allclose(gradients[layer.kernel], expected, atol=1e-5 * abs(expected).max())


def test_batches_turn_the_board_and_the_policy_together():
    agent = untrained_agent(load_config("xo7-slide"))
    game = agent.game
    example = play(game, [0], opening=0).take(np.array([9]))
    learner = Learner(agent, training_settings(batch_size=100), threads=1)
    (batch,) = learner.batches.draw(replay_of(example), 1, np.random.default_rng(0))
    boards = batch.boards
    pi, values, changes = map(batch.targets.get, ["policy", "value", "changes"])
    assert changes.any()
    assert np.isin(boards + changes, [0, 1]).all()
    assert len({board.tobytes() for board in boards}) == 8
    states = game.initial(100)
    states[:, :49] = boards.reshape(-1, 49, 3) @ [1, 2, 0]
    np.testing.assert_array_equal(pi != ILLEGAL, game.status(states).legal)
    # The favourite move leads to the same position in every turn, up to symmetry.
    after = game.step(states, pi.argmax(axis=1))[:, :49]
    assert len({min(map(bytes, cells[game.spec.symmetries.cells])) for cells in after}) == 1
    assert (values == example.values).all()


def test_the_replay_is_bounded_and_drops_the_oldest():
    replay = ReplayBuffer(500, window=0.3)
    for iteration in range(40):
        replay.add(iteration, numbered(100 * iteration, 100))
        assert len(replay) == min(500, 100 * math.ceil(3 * (iteration + 1) / 10))
    drawn = np.full(20_000, -1)
    for part, rows, places in replay.sample(len(drawn), np.random.default_rng(0)):
        drawn[places] = part.values[rows, 0]
    assert set(drawn) == set(range(3500, 4000))
    for half in np.split(drawn, 2):
        np.testing.assert_allclose(np.bincount(half // 100), [0] * 35 + [2000] * 5, rtol=0.08)


def test_batches_from_several_parts_and_blocks_hold_whole_examples(monkeypatch):
    def contents(*arrays):
        columns = [each.reshape(len(each), -1) for each in arrays]
        return set(map(tuple, np.hstack(columns).tolist()))

    game, replay, drawn = load_game("tictactoe"), ReplayBuffer(10**6), set()
    for number in range(3):
        part = play(game, range(3 * number, 3 * number + 3), proofs=1)
        replay.add(number, replace(part, boards=part.boards / 2) if number == 1 else part)
    monkeypatch.setattr("azero.training.learner.batches._NUMBERS_AT_ONCE", 2000)
    batches = Batches(
        game.spec, 16, symmetries=False, further={"outlook": (3,), "changes": (3, 3, 3)}
    )
    for boards, targets, weights in batches.draw(replay, 100, np.random.default_rng(0)):
        drawn |= contents(boards, *targets.values(), *weights.values())
    every = Examples.join(list(replay.parts.values()))
    pi, legal = every.to_dense(9)
    targets = np.where(legal, pi, ILLEGAL), every.values, *every.targets.values()
    assert drawn == contents(every.boards, *targets, every.has_targets, every.has_targets)


def test_merging_examples_is_joining_them_and_taking_rows():
    parts = [play(load_game("tictactoe"), range(first, first + 3)) for first in (0, 3)]
    parts += [parts[0].take(np.arange(0)), replace(parts[0], boards=parts[0].boards / 2)]
    order = np.random.default_rng(0).permutation(sum(map(len, parts)))
    merged, expected = Examples.merge(parts, order), Examples.join(parts).take(order)
    for name, array in expected.arrays().items():
        np.testing.assert_array_equal(merged.arrays()[name], array, strict=True)


@pytest.mark.parametrize(
    ("fresh", "most", "weight"), [(0.5, 4, 1), (0.06, 4, 2), (0.0, 4, 4), (0.0, 1, 1)]
)
def test_small_value_errors_count_for_more(fresh, most, weight):
    def first_step(value_weight, fresh_value_loss):
        settings = training_settings(value_weight=value_weight, value_boost=most)
        learner = Learner(untrained_agent(load_config("tictactoe")), settings, threads=1)
        return learner.train(replay, 1, 0.01, np.random.default_rng(0), bool, fresh_value_loss)

    replay = replay_of(play(load_game("tictactoe"), range(20)))
    assert first_step(1, fresh) == pytest.approx(first_step(weight, math.inf))


def test_the_rate_holds_and_then_falls():
    learner = Learner(untrained_agent(load_config("xo")), training_settings(learning_rate=0.1), 1)
    rates = [learner.rate_at(progress) for progress in (0, 1 / 3, 2 / 3, 1)]
    assert rates == pytest.approx([0.1, 0.1, 0.0525, 0.005])


def test_the_agent_follows_the_trained_weights_and_is_steadier():
    def paths(average):
        agent = untrained_agent(load_config("tictactoe", {"network.blocks": 0}))
        learner = Learner(agent, training_settings(average=average, batch_size=8), threads=1)
        learner.network.optimizer.iterations, found = 10_000, []
        for _ in range(60):
            learner.train(replay, 4, 0.01, rng, lambda: False)
            both = learner.network, agent.network
            found.append([each.get_layer("stem").kernel.value.copy() for each in both])
        return np.swapaxes(found, 0, 1)

    replay, rng = replay_of(play(load_game("tictactoe"), range(20))), np.random.default_rng(0)
    np.testing.assert_allclose(*paths(0), atol=1e-6)
    trained, averaged = paths(36)
    np.testing.assert_allclose(averaged[1:], 0.9 * averaged[:-1] + 0.1 * trained[1:], atol=1e-6)
    assert np.diff(averaged, axis=0).std() < np.diff(trained, axis=0).std()


def test_the_papers_rate_drops_three_times_and_its_optimizer_is_sgd():
    config = load_config("alphazero", {"game": "tictactoe", "training.learning_rate": 0.2})
    learner = Learner(untrained_agent(config), config.training, 1)
    rates = [learner.rate_at(steps / 700) for steps in (99, 101, 299, 301, 499, 501)]
    assert rates == pytest.approx([0.2, 0.02, 0.02, 0.002, 0.002, 0.0002])
    assert (type(learner.network.optimizer), learner.network.optimizer.momentum) == (nn.SGD, 0.9)
