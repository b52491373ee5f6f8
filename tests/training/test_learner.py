import numpy as np
import pytest

from azero.training.config import load_config
from azero.training.examples import Examples
from azero.training.learner import ILLEGAL, Learner, TrainingSettings
from azero.training.replay import Replay
from azero.training.run import untrained_agent
from tests.training.test_selfplay import play


def replay_of(examples):
    replay = Replay(10**6)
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
    Learner(agent, TrainingSettings(), threads=1)
    pi = np.full((8, 25), ILLEGAL)
    pi[:, [3, 4, 5]] = 0.7, 0.3, 0
    boards = np.random.default_rng(0).random((8, 5, 5, 3))
    report, gradients = agent.network.compute_gradients(boards, [pi, np.zeros(8)])
    assert np.flatnonzero(gradients[agent.network.get_layer("logits").bias]).tolist() == [3, 4, 5]
    assert report["policy_loss"] == pytest.approx(np.log(3), abs=0.1)


def test_batches_turn_the_board_and_the_policy_together():
    agent = untrained_agent(load_config("xo7-slide"))
    game = agent.game
    example = play(game, [0], opening=0).take(np.array([9]))
    learner = Learner(agent, TrainingSettings(batch_size=100), threads=1)
    ((boards, (pi, values)),) = learner.batches(replay_of(example), 1, np.random.default_rng(0))
    assert len({board.tobytes() for board in boards}) == 8
    states = game.initial(100)
    states[:, :49] = boards.reshape(-1, 49, 3) @ [1, 2, 0]
    np.testing.assert_array_equal(pi != ILLEGAL, game.status(states).legal)
    # The favourite move leads to the same position in every turn, up to symmetry.
    after = game.step(states, pi.argmax(axis=1))[:, :49]
    assert len({min(map(bytes, cells[game.spec.symmetries.cells])) for cells in after}) == 1
    assert (values == example.values).all()


def test_the_replay_is_bounded_and_drops_the_oldest():
    replay = Replay(500)
    for iteration in range(40):
        replay.add(iteration, numbered(100 * iteration, 100))
        assert len(replay) == min(500, 100 * (iteration // 2 + 1))
    drawn = replay.sample(20_000, np.random.default_rng(0))
    np.testing.assert_array_equal(drawn.boards, drawn.values)
    counts = np.bincount(drawn.values[:, 0].astype(int) // 100)
    np.testing.assert_allclose(counts, [0] * 35 + [4000] * 5, rtol=0.05)


def test_the_rate_holds_and_then_falls():
    learner = Learner(untrained_agent(load_config("xo")), TrainingSettings(learning_rate=0.1), 1)
    rates = [learner.rate_at(progress) for progress in (0, 0.5, 0.75, 1)]
    assert rates == pytest.approx([0.1, 0.1, 0.0525, 0.005])
