import json
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero import nn
from azero.agent.agent import load_agent
from azero.cli import main
from azero.nn.plain import PlainPass
from azero.training.settings.request import load_config
from tests.settings import untrained_agent

SMALL = {"selfplay.games": 16, "rating.share": 0}
NETWORK = """
from azero import nn

class Twice(nn.Layer):
    def forward(self, x, training):
        return 2 * x, None

    def compute_output_shape(self, shape):
        return shape

def build(shape, actions, values, units=16):
    board = nn.Input(shape)
    x = nn.Flatten()(nn.Conv2D(units, 3, padding="same", activation="relu")(board))
    x = nn.Dropout(0.1)(x)
    policy = nn.Dense(actions, activation="softmax", name="policy")(x)
    value = nn.Dense(values, activation="tanh", name="value")(x)
    return nn.Model(board, [policy, value])
"""
SOFTMAX = 'nn.Dense(actions, activation="softmax", name="policy")(x)'
SAME_FUNCTION = {
    "logits": (SOFTMAX, 'nn.Dense(actions, name="policy")(x)'),
    "a layer of softmax": (SOFTMAX, 'nn.Softmax(name="policy")(nn.Dense(actions)(x))'),
    "another order": ("[policy, value]", "[value, policy]"),
    "a dict": ("[policy, value]", '{"value": nn.Flatten()(value), "policy": policy}'),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def train(out, change=("", ""), kind="my_net.py:build", iterations=2, reuse=3, **options):
    Path("my_net.py").write_text(NETWORK.replace(*change))
    overrides = SMALL | {"network.kind": kind, "training.reuse": reuse}
    return azero.train(
        "tictactoe", out=out, iterations=iterations, workers=1, overrides=overrides, **options
    )


def answers(run):
    agent = load_agent(Path(run))
    boards = azero.Position(agent.game, "b2")._batch.observe()
    return np.concatenate(agent.freeze()(boards), axis=1)


def test_it_trains_on_the_kernels_and_resumes_plays_and_exports_without_its_file(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(PlainPass, "backward")
        lines = []
        train("run", iterations=6, reuse=100, on_iteration=lines.append)
    shares = [line["policy_loss"] / line["uniform_policy_loss"] for line in lines]
    assert shares[-1] < 0.8 * shares[0]  # as shares, since later positions may have more moves
    Path("my_net.py").unlink()
    before = answers("run")
    azero.resume("run", iterations=7)
    assert 0 < np.abs(answers("run") - before).max() < 1
    assert azero.load_player("run", sims=8).move("a1 b1 a2 b2") == "a3"
    assert main(["selfplay", "run", "--games", "2", "--out", "examples.npz"]) == 0
    azero.train("tictactoe", out="next", iterations=1, start_from="run", overrides=SMALL)
    assert nn.load_model("next").count_params() == nn.load_model("run").count_params()

    onnxruntime = pytest.importorskip("onnxruntime")
    assert main(["export", "run", "own.onnx"]) == 0
    session = onnxruntime.InferenceSession("own.onnx")
    sample = json.loads(session.get_modelmeta().custom_metadata_map["azero"])["samples"][1]
    board = np.float32([sample["board"]])
    logits, value = session.run(["logits", "value"], {"board": board})
    policy, own_value = nn.load_model("run").predict(board)
    np.testing.assert_allclose(np.exp(logits) / np.exp(logits).sum(), policy, atol=1e-5)
    np.testing.assert_allclose([value[0], sample["value"]], [own_value[0]] * 2, atol=1e-5)


@pytest.mark.parametrize("change", SAME_FUNCTION.values(), ids=SAME_FUNCTION)
def test_each_way_to_write_the_outputs_learns_the_same(change):
    np.testing.assert_allclose(answers(train("a", change)), answers(train("b")), atol=1e-4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("Dense(actions", "Dense(7"), r"'policy' has shape \(7,\), and must have \(9,\)"),
        (("Dense(values", "Dense(3"), r"'value' has shape \(3,\), and must have \(1,\)"),
        (("Input(shape)", "Input((4, 4, 3))"), r"input has shape \(4, 4, 3\)"),
        ((', name="value"', ""), "the outputs policy and value"),
        (('"tanh"', "None"), "'value' must end in tanh"),
        (('"softmax"', '"sigmoid"'), "'policy' must end in a softmax"),
        ((SOFTMAX, 'nn.Flatten(name="policy")(nn.Dense(1, "softmax")(board))'), "its last layer"),
        (("nn.Dropout(0.1)", 'Twice(name="twice")'), "'twice' is a Twice"),
        (("return nn.Model", "nn.Model"), "gives None. It must return"),
        (("shape, actions, values, units=16", "shape"), r"takes \(observation_shape, actions"),
        (("def build", "def make"), "has no 'build'"),
        (("Dropout(0.1)", "Dropuot(0.1)"), r"raised AttributeError .*my_net.py, line 14"),
    ],
)
def test_a_wrong_network_is_refused_by_name(change, words):
    with pytest.raises(azero.InputError, match=words):
        train("run", change)
    assert not Path("run").exists()


def test_options_reach_the_function_and_a_config_finds_it_from_its_own_folder():
    Path("inner").mkdir()
    Path("inner/my_net.py").write_text(NETWORK)
    Path("inner/a.toml").write_text('game = "tictactoe"\nnetwork.kind = "my_net.py(units=5)"')
    assert untrained_agent(load_config("inner/a.toml")).network.weights[0].value.shape[-1] == 5
    with pytest.raises(azero.InputError, match=r"Did you mean 'resnet'\? .*FILE.py:build"):
        load_config("tictactoe", {"network.kind": "resent"})


def test_the_example_is_the_classic_network():
    example = load_config(Path(__file__).parents[2] / "examples" / "classic.toml")
    built_in = load_config(example.game, {"network.kind": "classic", "network.channels": 64})
    shapes = [
        [weight.value.shape for weight in untrained_agent(config).network.weights]
        for config in (example, built_in)
    ]
    assert sorted(shapes[0]) == sorted(shapes[1])
    assert example.training.optimizer == "rmsprop"


def test_a_run_opens_in_nn_and_starts_from_what_nn_has_saved(trained_run):
    model = nn.load_model(trained_run)
    assert [output.name for output in model.outputs] == ["policy", "value"]
    for same in trained_run / "model.safetensors", max(trained_run.glob("*/iteration-*")):
        assert all(map(np.array_equal, nn.load_model(same).get_weights(), model.get_weights()))
    model.save("saved.safetensors")
    still = SMALL | {"training.learning_rate": 1e-9}
    azero.train(
        "tictactoe", out="run", iterations=1, start_from="saved.safetensors", overrides=still
    )
    azero.resume("run", iterations=2)
    kernels = (each.get_layer("stem").kernel.value for each in (model, nn.load_model("run")))
    np.testing.assert_allclose(*kernels, atol=1e-6)
    with pytest.raises(azero.InputError, match=r"saved.safetensors cannot play .* input has shape"):
        azero.train("connect4", out="other", start_from="saved.safetensors")
