import numpy as np
import pytest

from azero.agent.agent import load_agent
from azero.agent.networks import build_network
from azero.authoring.loading.registry import load_game
from azero.core import files
from azero.errors import InputError
from azero.game.openings import random_openings
from azero.players.registry import load_player
from azero.training.settings.request import load_config
from tests.nn.helpers import assert_close, in_float64, randomize
from tests.settings import network_settings, untrained_agent


def test_the_classic_network_layer_by_layer():
    config = load_config("xo7-classic")
    network = untrained_agent(config).network
    stages = [stage for layer in network.layers[1:] for stage in layer.stages()]
    names = [
        getattr(s, "activation", "") if "Activ" in repr(s) else type(s).__name__ for s in stages
    ]
    assert names == [
        *["Conv2D", "relu", "BatchNormalization"] * 4,
        "Flatten",
        *["BatchNormalization", "Dense", "relu"] * 2,
        *["Dense", "Softmax", "Dense", "tanh"],
    ]
    convolutions = [network.get_layer(f"conv{number}") for number in range(4)]
    assert [layer.padding for layer in convolutions] == ["same", "same", "valid", "valid"]
    assert not any(layer.use_bias for layer in convolutions)
    assert [layer.units for layer in network.layers if hasattr(layer, "units")] == [
        1024,
        512,
        196,
        1,
    ]
    training = config.training
    assert (training.optimizer, training.learning_rate, training.batch_size) == (
        "rmsprop",
        1e-3,
        64,
    )


@pytest.mark.parametrize(
    "preset",
    [
        "xo7",
        "connect4",
        "xo7-slide",
        "xo7-classic",
        "othello6",
        "openspiel:clobber",
        "openspiel:oware",
        "openspiel:y(board_size=4)",
    ],
)
def test_a_saved_model_plays_as_the_plain_path_does(preset, tmp_path):
    agent = untrained_agent(load_config(preset))
    randomize(agent.network, np.random.default_rng(0))
    agent.save(tmp_path / "model")
    boards = random_openings(agent.game, np.arange(30), np.arange(30)).observe()
    logits, values = load_agent(tmp_path / "model").freeze()(boards)
    policy, expected_values = in_float64(agent.network)(boards)[:2]
    assert policy.shape == (30, agent.game.spec.actions)
    assert_close(np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True), policy, 2e-4)
    assert_close(values, expected_values, 2e-4)


def test_classic_refuses_a_small_board(tictactoe):
    with pytest.raises(InputError, match="at least 5x5"):
        build_network(tictactoe.spec, network_settings(kind="classic"), 0)


def with_header(data, **changes):
    arrays, header = files.unpack("model", data, "data")
    return files.pack("model", arrays, header | changes)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "checksum"),
        (lambda data: data.replace(b'format_version\\": 1', b'format_version\\": 9'), "version 9"),
        (lambda data: with_header(data, rules_version=9), "version 9 of the rules"),
        (lambda data: data.replace(b"Conv2D", b"system"), "checksum"),
        (
            lambda data: with_header(data, network=[{"class": "system"}]),
            "does not describe a model",
        ),
        (lambda data: files.pack("replay", {"boards": np.zeros(1)}, {}), "is a replay file"),
    ],
)
def test_a_damaged_model_is_named(trained_run, tmp_path, damage, message):
    path = tmp_path / "broken.safetensors"
    path.write_bytes(damage((trained_run / "model.safetensors").read_bytes()))
    with pytest.raises(InputError, match=f"broken.safetensors.*{message}"):
        load_agent(path)


def test_a_model_plays_only_its_own_game(trained_run):
    assert load_player(f"{trained_run}@7", load_game("xo(3,3,3)")).settings.sims == 7
    with pytest.raises(
        InputError, match=r"is for the game xo\(rows=3,cols=3,line=3\), not connect4"
    ):
        load_player(str(trained_run), load_game("connect4"))
