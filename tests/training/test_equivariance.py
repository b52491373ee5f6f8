import numpy as np
import pytest

import azero
from azero import nn
from azero.agent.equivariance import ties_of
from azero.authoring.loading.registry import load_game
from azero.training.settings.request import load_config
from azero.training.state import new_agent
from tests.settings import untrained_agent

SMALL = {"selfplay.games": 8, "search.sims": 4, "network.blocks": 1, "rating.share": 0}


def in_every_symmetry(spec, count):
    """Return [symmetry, board, ...]."""
    boards = np.random.default_rng(0).normal(size=(count, *spec.observation_shape))
    by_cell = boards.reshape(count, -1, boards.shape[-1]).astype(np.float32)
    return np.array([by_cell[:, cells].reshape(boards.shape) for cells in spec.symmetries.cells])


def asymmetry(network, spec):
    """Return by how much the policy or the value of a turned board is not the turned one."""
    answers = [network.predict(boards)[:2] for boards in in_every_symmetry(spec, 4)]
    policy, value = answers[0]
    return max(
        max(np.abs(np.log(own_policy / policy[:, moves])).max(), np.abs(own_value - value).max())
        for (own_policy, own_value), moves in zip(answers, spec.symmetries.moves, strict=True)
    )


def trained_on_noise(network, spec):
    """The targets have no symmetry. The boards do, for the sake of batch norm's statistics."""
    boards = np.concatenate(in_every_symmetry(spec, 4))
    rng = np.random.default_rng(1)
    targets = [rng.random((len(boards), *output.shape[1:])) for output in network.outputs]
    targets[0] = rng.dirichlet(np.full(spec.actions, 0.1), len(boards))
    network.compile(nn.SOAP(0.02), ["categorical_crossentropy", "mse", "mse"], threads=1)
    network.optimizer.tie(ties_of(network, spec))
    for _ in range(10):
        network.train_on_batch(boards, targets)
    return network


@pytest.mark.parametrize(
    "game", ["tictactoe", "connect4", "breakthrough", "go", "hex7", "examples/amazons.py"]
)
@pytest.mark.parametrize("equivariant", [True, False])
def test_a_turned_board_gets_the_turned_policy_and_the_same_value(game, equivariant):
    config = load_config(game, SMALL | {"training.equivariant": equivariant})
    agent = untrained_agent(config)
    found = asymmetry(trained_on_noise(agent.network, agent.game.spec), agent.game.spec)
    assert found < 1e-3 if equivariant else found > 0.05


def test_it_still_tells_directions_apart():
    kernel = untrained_agent(load_config("go", SMALL)).network.get_layer("stem").kernel.value
    assert (kernel[0, 1, :, :8] != kernel[1, 0, :, :8]).any()
    assert (kernel[0, 1, :, 8:] == kernel[1, 0, :, 8:]).all()


def test_a_width_that_does_not_suit_is_left_untied():
    agent = untrained_agent(load_config("tictactoe", SMALL | {"network.channels": 24}))
    assert not ties_of(agent.network, agent.game.spec)


def test_a_run_stays_equivariant_as_it_grows_and_resumes(tmp_path):
    growth = [{"examples": 1, "channels": 32, "blocks": 2}]
    azero.train("tictactoe", out=tmp_path, iterations=2, overrides=SMALL | {"growth": growth})
    azero.resume(tmp_path, iterations=3)
    network = nn.load_model(tmp_path)
    assert network.get_layer("block1_b").filters == 32
    assert ties_of(network, load_game("tictactoe").spec)


def test_a_network_that_was_trained_untied_keeps_what_it_knows():
    game = load_game("tictactoe")
    untied = untrained_agent(load_config("tictactoe", SMALL | {"training.equivariant": False}))
    start = trained_on_noise(untied.network, game.spec)
    heir = new_agent(load_config("tictactoe", SMALL | {"network.channels": 32}), game, start)
    assert not ties_of(heir.network, game.spec)
    boards = in_every_symmetry(game.spec, 4)[0]
    np.testing.assert_allclose(heir.network.predict(boards)[0], start.predict(boards)[0], atol=1e-5)
