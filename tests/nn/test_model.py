import numpy as np
import pytest

from azero import nn
from tests.nn.helpers import random_batch, randomize, two_headed

LOSSES = {"policy": "categorical_crossentropy", "value": "mse"}


@pytest.mark.parametrize("optimizer", [nn.Adam, nn.RMSprop])
def test_learns_a_linear_map(optimizer):
    rng = np.random.default_rng(0)
    x, truth = nn.Input((3,)), np.array([[1.0], [-2.0], [0.5]])
    model = nn.Model(x, nn.Dense(1, kernel_initializer=nn.GlorotUniform(0))(x))
    model.compile(optimizer(0.01), "mse")
    for data in rng.normal(size=(800, 32, 3)):
        model.train_on_batch(data, data @ truth + 0.25)
    kernel, bias = model.get_weights()
    np.testing.assert_allclose([*kernel[:, 0], *bias], [1, -2, 0.5, 0.25], atol=0.03)


def test_inference_leaves_the_statistics_alone_and_ignores_the_batch():
    rng = np.random.default_rng(0)
    model = randomize(two_headed(), rng)
    before, (x,) = model.get_weights(), random_batch(model.inputs, 9, rng)
    np.testing.assert_allclose(model(x)[1][:1], model(x[:1])[1], atol=1e-5)
    model.freeze()(x)
    assert all(map(np.array_equal, before, model.get_weights()))
    assert not np.allclose(model(x)[1], model(x, training=True)[1], atol=1e-2)
    assert not all(map(np.array_equal, before, model.get_weights()))


def test_a_batch_of_one_stays_finite():
    x = nn.Input((4,))
    model = nn.Model(x, nn.Dense(1)(nn.BatchNormalization()(nn.Dense(3)(x))))
    model.compile("rmsprop", "mse")
    assert np.isfinite(model.train_on_batch(np.ones((1, 4)), np.ones(1)))
    assert all(np.isfinite(weight).all() for weight in model.get_weights())


def test_cross_entropy_on_a_saturated_softmax_still_has_a_gradient():
    x = nn.Input((1,))
    model = nn.Model(x, nn.Dense(2, "softmax", use_bias=False)(x))
    model.set_weights([np.array([[500.0, -500.0]])])
    model.compile("adam", "categorical_crossentropy")
    report, gradients = model.compute_gradients(np.ones((1, 1)), np.array([[0.0, 1.0]]))
    assert report["loss"] == pytest.approx(1000)
    np.testing.assert_allclose(gradients[model.weights[0]], [[1, -1]])


def test_softmax_twice_is_refused():
    with pytest.raises(ValueError, match="Output 'policy' is a softmax"):
        two_headed().compile("adam", LOSSES | {"policy": nn.CategoricalCrossentropy(True)})
    x = nn.Input((3,))
    model = nn.Model(x, nn.Softmax(name="moves")(nn.Dense(3, "softmax")(x)))
    with pytest.raises(ValueError, match="Output 'moves' has softmax applied twice"):
        model.compile("adam", "categorical_crossentropy")


@pytest.mark.parametrize("wrap", [lambda pi: pi, lambda pi: [pi], lambda pi: {"policy": pi}])
def test_a_head_without_a_target_is_refused(wrap):
    model = two_headed()
    model.compile("adam", LOSSES)
    with pytest.raises(ValueError, match="Output 'value' has a loss but got no target"):
        model.train_on_batch(np.zeros((2, 5, 4, 3)), wrap(np.zeros((2, 5))))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: m(np.zeros((2, 4, 5, 3))), r"'board' has shape \(None, 5, 4, 3\)"),
        (lambda m: m.freeze()(np.zeros((2, 5, 4))), r"but got \(2, 5, 4\)"),
        (
            lambda m: m.train_on_batch(np.zeros((2, 5, 4, 3)), [np.zeros((3, 5)), np.zeros(2)]),
            "differ",
        ),
        (
            lambda m: m.train_on_batch(np.zeros((0, 5, 4, 3)), [np.zeros((0, 5)), np.zeros(0)]),
            "empty",
        ),
        (lambda m: m.compile("adam", {"valeu": "mse"}), "Did you mean 'value'"),
        (lambda m: m.compile("adamm", LOSSES), "Did you mean 'adam'"),
        (lambda m: m.set_weights([]), "but got 0"),
        (lambda m: m.get_layer("value")(nn.Input((3,))), r"'value' expects shape \(None, 24\)"),
        (lambda m: nn.Conv2D(1, 7, name="wide")(m.inputs[0]), "'wide' expects an image"),
        (lambda m: nn.Reshape((7, -1), name="odd")(m.inputs[0]), "'odd' expects"),
        (lambda m: nn.Add(name="sum")([m.outputs[0], m.inputs[0]]), r"'sum' expects shape"),
        (lambda m: m.compile("adam", ["mse"]), "Output 'value' has no loss"),
        (lambda m: m.compile("adam", LOSSES, metrics={"value": "mae"}), "the metric 'mae'"),
        (
            lambda m: m.compile("adam", {"policy": "mse"}, {"value": 2}),
            "'value' has a metric or a loss weight",
        ),
        (
            lambda m: m.fit(np.zeros((2, 5, 4, 3)), [np.zeros((2, 5)), [0, 0]], sample_weight=[1]),
            "differ",
        ),
        (
            lambda m: nn.Sequential([nn.Input((1,)), nn.Embedding(3, 2, name="e")])([[3]]),
            "'e' takes whole",
        ),
        (lambda m: nn.Adam(clipnorm=1, clipvalue=1), "at most one"),
        (
            lambda m: nn.Model(m.inputs, nn.ReLU(name="value")(m.outputs[1])),
            "'value' is used twice",
        ),
    ],
)
def test_mistakes_are_named(mistake, message):
    model = two_headed()
    model.compile("adam", LOSSES)
    with pytest.raises(ValueError, match=message):
        mistake(model)


@pytest.mark.parametrize(
    ("kind", "variance"), [(nn.GlorotUniform, 2 / 1350), (nn.HeNormal, 2 / 450)]
)
def test_initializers_are_seeded_and_have_their_variance(kind, variance):
    values = kind(1)((3, 3, 50, 100))
    assert values.var() == pytest.approx(variance, rel=0.03)
    assert np.array_equal(values, kind(1)(values.shape))
    assert not np.array_equal(values, kind(2)(values.shape))
