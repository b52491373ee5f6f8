"""A device against the CPU. `cuda` is a strict stand-in, and then a real GPU if there is one."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse

import azero
from azero import nn
from azero.nn import devices, storage
from azero.nn.arrays import CPU, device_of, namespace
from azero.nn.layers import linear
from tests.nn.helpers import as_list, assert_close, random_batch, randomize, two_headed
from tests.nn.test_gradients import LAYERS
from tests.nn.test_shapes import LOSSES, chooser, ragged

TOLERANCE = 2e-4


def twins(make, **compiled):
    """The second is on the device."""
    models = []
    for device in "cpu", "cuda":
        nn.set_random_seed(0)
        models.append(randomize(make(), np.random.default_rng(0)).to(device))
        models[-1].compile(**{"optimizer": "sgd", "loss": "mse"} | compiled)
    return models


def assert_same_weights(here, there):
    for expected, found in zip(here.get_weights(), there.get_weights(), strict=True):
        assert_close(found, expected, TOLERANCE, floor=1e-5)


def assert_alike(here, there, x, y, **options):
    for run in (there, there.predict, there.freeze()):
        for found, expected in zip(as_list(run(x)), as_list(here(x)), strict=True):
            assert_close(found, expected, TOLERANCE)
            assert found.dtype == expected.dtype
    assert there.evaluate(x, y) == pytest.approx(here.evaluate(x, y), rel=TOLERANCE)
    (report, expected), (own, found) = (m.compute_gradients(x, y, **options) for m in (here, there))
    assert own == pytest.approx(report, rel=TOLERANCE)
    for pair in zip(found.values(), expected.values(), strict=True):
        assert_close(*pair, TOLERANCE, floor=1e-5)
        assert pair[0].dtype == pair[1].dtype
    assert_same_weights(here, there)  # with batch norm's statistics


def between_weights(name, dtype):
    """The dense layers before it show the gradients of its inputs."""
    make, shapes = LAYERS[name]
    inputs = [nn.Input(shape, dtype=dtype) for shape in shapes]
    return nn.Model(inputs, make()([nn.Dense(x.shape[-1])(x) for x in inputs]))


@pytest.mark.parametrize("name", LAYERS)
def test_each_layer_agrees_with_the_cpu(cuda, name):
    (here, there), rng = twins(lambda: between_weights(name, "float32")), np.random.default_rng(1)
    assert there.program.device == cuda != CPU
    assert_alike(here, there, random_batch(here.inputs, 3, rng), random_batch(here.outputs, 3, rng))


def test_no_kind_of_layer_is_left_out_of_that():
    public = (getattr(nn, name) for name in nn.__all__)
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, nn.Layer)}
    tested = {type(make()) for make, _ in LAYERS.values()} | {nn.Embedding}
    assert kinds - tested == {nn.Layer, nn.Model, nn.Sequential}


@pytest.mark.parametrize("tokens", [[[4, 0, 4], [2, 2, 0]], [[3, 3, 3]], [[5], [1, 2, 1], []]])
def test_an_embedding_agrees(cuda, tokens):
    layers = nn.Input((None,), dtype="int32"), nn.Embedding(6, 3), nn.GlobalAveragePooling1D()
    here = nn.Sequential(layers)
    there = nn.load_model(here.to_bytes()).to("cuda")
    here.compile("sgd", "mse"), there.compile("sgd", "mse")
    assert_alike(here, there, tokens, np.ones((len(tokens), 3)))
    with pytest.raises(ValueError, match="from 0 to 5, but got 6"):
        there([[1, 6]])


@pytest.mark.parametrize(
    ("activation", "loss"),
    [
        (None, "mse"),
        ("softmax", "categorical_crossentropy"),
        ("sigmoid", "categorical_crossentropy"),
        (None, nn.CategoricalCrossentropy(from_logits=True)),
        ("softmax", "sparse_categorical_crossentropy"),
    ],
)
def test_each_loss_agrees(cuda, activation, loss):
    rng = np.random.default_rng(2)
    models = twins(
        lambda: nn.Sequential([nn.Input((4,), dtype="float64"), nn.Dense(3, activation)]),
        loss=loss,
        metrics=["accuracy"],
    )
    y = rng.integers(3, size=9) if "sparse" in str(loss) else rng.dirichlet([1] * 3, 9)
    assert_alike(*models, rng.normal(size=(9, 4)), y, sample_weight=rng.random(9))


def test_ragged_and_sparse_batches_agree(cuda):
    rng = np.random.default_rng(3)
    assert_alike(*twins(lambda: chooser(norm=True), loss=LOSSES), *ragged(rng, [2, 6, 1]))
    models = twins(lambda: nn.Sequential([nn.Input((5,)), nn.Dense(2)]))
    assert_alike(*models, scipy.sparse.eye(4, 5, format="csr"), rng.normal(size=(4, 2)))


OPTIMIZERS = [
    lambda: nn.SGD(0.05, momentum=0.9, nesterov=True, clipvalue=0.01),
    lambda: nn.SGD(nn.CosineDecay(0.05, 5), global_clipnorm=0.1),
    lambda: nn.RMSprop(0.01, epsilon=1e-3, clipnorm=0.1),
    lambda: nn.RMSprop(0.01, epsilon=1e-3, momentum=0.5, centered=True),
    lambda: nn.Adam(0.01, epsilon=1e-3, weight_decay=0.1),
]


@pytest.mark.parametrize("make", OPTIMIZERS)
def test_each_optimizer_agrees_while_the_model_moves_back_and_forth(cuda, make):
    (here, there), rng = twins(two_headed), np.random.default_rng(4)
    for model in here, there:
        model.compile(make(), ["categorical_crossentropy", "mse"])
    x, y = rng.normal(size=(8, 5, 4, 3)), [rng.dirichlet([1] * 5, 8), rng.normal(size=8)]
    for device in "cuda", "cuda", "cpu", "cuda", "cpu", "cuda":
        expected = here.train_on_batch(x, y)
        assert there.to(device).train_on_batch(x, y) == pytest.approx(expected, rel=TOLERANCE)
        assert_close(there.predict(x)[1], here.predict(x)[1], 1e-3)
    states = storage.optimizer_arrays(there, there.optimizer).values()
    assert all(device_of(state) == cuda for state in states)
    loaded = nn.load_model(there.to_bytes())
    assert loaded.program.device == CPU
    for model in here, loaded:
        model.train_on_batch(x, y)
    there.apply_gradients(there.compute_gradients(x, y)[1])
    assert_same_weights(here, loaded)
    assert_same_weights(here, there)


def test_a_model_follows_a_shared_layer_that_another_has_moved(cuda):
    here, there = twins(lambda: nn.Sequential([nn.Input((3,)), nn.Dense(3), nn.Dense(1)]))
    x, y = np.eye(3), np.arange(3.0)
    here.train_on_batch(x, y), there.to("cpu").train_on_batch(x, y)
    part = nn.Model(there.input, there.layers[0].output).to("cuda")
    with pytest.raises(ValueError, match="are on different devices"):
        there.train_on_batch(x, y)
    part.to("cpu")
    here.train_on_batch(x, y), there.train_on_batch(x, y)
    assert_same_weights(here, there)


class Scale(nn.Layer):
    def build(self, input_shape):
        self.factor = self.add_weight(input_shape[-1:], "ones")

    def forward(self, x, training):
        return x * self.factor.value, x

    def backward(self, x, dy):
        return dy * self.factor.value, [namespace(x).sum(x * dy, axis=0)]


def test_own_layers_fit_and_the_tools_work_on_a_device(cuda, tmp_path):
    models = twins(
        lambda: nn.Sequential([nn.Input((3,)), Scale(name="own"), nn.Dense(1, name="d")])
    )
    for model in models:
        model.fit(np.eye(3), np.arange(3.0), 2, 2, 0, shuffle=False, validation_split=0.3)
        assert nn.check_gradients(model, (3,)) < 1e-6
    assert_same_weights(*models)
    model = two_headed()
    model.export_onnx(tmp_path / "cpu.onnx")
    model.to("cuda").export_onnx(tmp_path / "cuda.onnx")
    assert (tmp_path / "cpu.onnx").read_bytes() == (tmp_path / "cuda.onnx").read_bytes()


@pytest.mark.parametrize("factor", [1.05, np.nan])
def test_a_device_that_computes_wrongly_is_refused(stand_in, monkeypatch, factor):
    backward = linear.Conv2D.backward

    def faulty(layer, saved, dy):
        return backward(layer, saved, dy if device_of(dy) == CPU else dy * factor)

    monkeypatch.setattr(linear.Conv2D, "backward", faulty)
    model = two_headed()
    with pytest.raises(FloatingPointError, match=r"disagrees.*gradient of conv/kernel"):
        model.to("cuda")
    assert model.program.device == CPU


def fake_cupy(driver, status):
    class CUDARuntimeError(RuntimeError):
        pass

    def count():
        (error := CUDARuntimeError("cudaErrorSomething")).status = status
        raise error

    runtime = SimpleNamespace(
        driverGetVersion=lambda: driver, getDeviceCount=count, CUDARuntimeError=CUDARuntimeError
    )
    return SimpleNamespace(cuda=SimpleNamespace(runtime=runtime))


@pytest.mark.parametrize(
    ("cupy", "message"),
    [
        (None, r"pip install '.\[cuda\]'"),
        (fake_cupy(0, 35), "driver, and none is installed"),
        (fake_cupy(12000, 100), "finds no GPU"),
        (fake_cupy(11000, 35), r"\(cudaErrorSomething\). Update NVIDIA's driver"),
    ],
)
def test_each_missing_piece_has_its_own_message(monkeypatch, cupy, message):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    devices._checked_gpu.cache_clear()
    with pytest.raises(azero.InputError, match=message):
        two_headed().to("cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(azero.InputError, match=r"Unknown device 'cuda:1'. Did you mean 'cuda'"):
        two_headed().to("cuda:1")
