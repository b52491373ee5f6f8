import numpy as np
import onnx
import onnxruntime
import pytest

from azero import nn
from azero.training.settings.request import load_config
from tests.nn import keras_reference
from tests.nn.helpers import as_list, random_batch, randomize
from tests.nn.test_gradients import LAYERS, single_layer
from tests.nn.test_shapes import chooser
from tests.nn.test_structure import Scale
from tests.settings import untrained_agent

PLAIN_OPERATORS = {
    *["Add", "AveragePool", "Cast", "Concat", "Conv", "Gather", "Gemm", "Identity", "MatMul"],
    *["MaxPool", "Mul", "ReduceMax", "ReduceMean", "Relu", "Reshape", "Sigmoid", "Softmax"],
    *["Tanh", "Transpose", "Unsqueeze"],
}


@pytest.fixture
def exported(tmp_path):
    """Checks that ONNX Runtime agrees on each batch, and gives the operators used."""

    def check(model, *batches):
        model.export_onnx(tmp_path / "model.onnx")
        proto = onnx.load(tmp_path / "model.onnx")
        onnx.checker.check_model(proto, full_check=True)
        operators = [node.op_type for node in proto.graph.node]
        assert [(entry.domain, entry.version) for entry in proto.opset_import] == [("", 15)]
        assert set(operators) <= PLAIN_OPERATORS
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
        rng = np.random.default_rng(0)
        for x in batches or [random_batch(model.inputs, size, rng) for size in (1, 64)]:
            feed = {t.name: np.asarray(a, t.dtype) for t, a in zip(model.inputs, x, strict=True)}
            for theirs, ours in zip(
                session.run(None, feed), as_list(model.predict(x)), strict=True
            ):
                assert theirs.shape == ours.shape
                np.testing.assert_allclose(theirs, ours, atol=1e-4)
        return operators

    return check


@pytest.mark.parametrize("name", LAYERS)
def test_every_layer_in_both_layouts(exported, name):
    rng = np.random.default_rng(0)
    exported(randomize(single_layer(name, "float32"), rng))
    make, shapes = LAYERS[name]
    inputs = [nn.Input(shape) for shape in shapes]
    after = [nn.Conv2D(x.shape[-1], 1)(x) if len(x.shape) == 4 else x for x in inputs]
    exported(randomize(nn.Model(inputs, make()(after)), rng))


def test_the_awkward_network(exported):
    model, x, _ = keras_reference.started(nn, keras_reference.awkward, 5)
    exported(model, x)


@pytest.mark.parametrize("preset", ["xo7", "connect4", "xo7-classic"])
def test_the_game_networks(exported, preset):
    network = randomize(untrained_agent(load_config(preset)).network, np.random.default_rng(0))
    operators = exported(network)
    assert operators.count("Transpose") == 2
    assert operators.count("Mul") == (6 if preset == "xo7-classic" else 1)  # batch norms not folded


def test_images_of_unknown_size(exported):
    rng, image = np.random.default_rng(0), nn.Input((None, None, 2))
    x = nn.Conv2D(3, (4, 3), strides=2, padding="same")(nn.Conv2D(3, 2, padding="same")(image))
    pools = [
        kind(size, 3, "same")(x) for kind, size in [(nn.AveragePooling2D, 4), (nn.MaxPooling2D, 3)]
    ]
    model = randomize(nn.Model(image, pools), rng)
    exported(model, *([rng.normal(size=(2, *size, 2))] for size in [(9, 12), (16, 5)]))


def test_a_stride_beyond_the_window_on_images_of_unknown_size(exported):
    def strided(size):
        return nn.Sequential([nn.Input((None, None, 2)), nn.Conv2D(2, size, 4, "same")])

    exported(strided(1), [np.random.default_rng(0).normal(size=(1, 8, 8, 2))])
    with pytest.raises(ValueError, match="needs a known image size"):
        exported(strided(2))


def test_a_linear_regression_is_learnt_and_exported(exported):
    nn.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(256, 3))
    model = nn.Sequential([nn.Input((3,)), nn.Dense(1)])
    model.compile(nn.SGD(0.05, momentum=0.9), "mse")
    history = model.fit(x, x @ [1, -2, 0.5] + 0.25, epochs=25, validation_split=0.25, verbose=0)
    assert history.history["val_loss"][-1] < 1e-4
    np.testing.assert_allclose(
        np.concatenate(model.get_weights(), axis=None), [1, -2, 0.5, 0.25], atol=0.01
    )
    exported(model)


def test_a_choice_among_entities_is_learnt_and_exported(exported):
    """The entity furthest from the middle of its group, which no entity can tell by itself."""
    nn.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = [rng.normal(size=(n, 2)) + rng.normal(size=2) for n in rng.integers(3, 9, 4000)]
    y = [np.abs(one[:, 0] - one[:, 0].mean()).argmax() for one in x]
    model = chooser()
    model = nn.Model(model.input, model.outputs[0])
    model.compile(
        nn.Adam(nn.CosineDecay(0.02, 1100)), "sparse_categorical_crossentropy", metrics=["accuracy"]
    )
    history = model.fit(x, y, 64, 20, validation_split=0.125, verbose=0).history
    assert history["val_accuracy"][-1] > 0.93
    exported(model, *([rng.normal(size=(3, length, 2))] for length in (1, 5, 30)))


def test_a_users_layer_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match="'mine' is not built in"):
        nn.Sequential([nn.Input((2,)), Scale(name="mine")]).export_onnx(tmp_path / "model.onnx")
    assert not any(tmp_path.iterdir())
