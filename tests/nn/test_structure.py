"""Names, nesting, freezing, and users' own layers."""

import copy

import numpy as np
import pytest

from azero import nn
from tests.nn.helpers import assert_close, randomize


class Scale(nn.Layer):
    def __init__(self, repeats=1, **options):
        super().__init__(**options)
        self.repeats = repeats

    def build(self, input_shape):
        self.gain = self.add_weight(input_shape[-1:], "ones", name="gain")

    def forward(self, x, training):
        return np.tile(x * self.gain.value, self.repeats), x

    def backward(self, x, dy):
        dy = sum(np.split(dy, self.repeats, axis=-1))
        return dy * self.gain.value, [(dy * x).reshape(-1, x.shape[-1]).sum(axis=0)]


def nested():
    layers = nn.Conv2D(4, 3, padding="same", name="conv"), nn.BatchNormalization(name="norm")
    tower = nn.Sequential([nn.Input((5, 4, 2)), *layers], name="tower")
    left, right = nn.Input((5, 4, 2), name="left"), nn.Input((5, 4, 2), name="right")
    x = nn.Flatten(name="flat")(nn.Multiply(name="both")([tower(left), tower(right)]))
    return nn.Model([left, right], {"score": nn.Dense(1, name="head")(x)}, name="twins")


def data(count=40):
    rng = np.random.default_rng(0)
    return {side: rng.normal(size=(count, 5, 4, 2)) for side in ("right", "left")}, rng.normal(
        size=count
    )


def test_paths_and_summary():
    model, lines = nested(), []
    assert [weight.path for weight in model.trainable_weights] == [
        *["tower/conv/kernel", "tower/conv/bias", "tower/norm/gamma", "tower/norm/beta"],
        *["head/kernel", "head/bias"],
    ]
    assert model.get_layer("tower/conv") is model.get_layer("tower").get_layer(index=0)
    model.summary(print_fn=lines.append)
    rows = [" ".join(line.split()) for line in lines[0].splitlines()]
    assert "tower/conv Conv2D (None, 5, 4, 4) 76" in rows
    assert rows[-1] == "173 weights, of which 165 are trainable"


def test_a_nested_model_computes_what_it_does_alone():
    model, (x, _) = randomize(nested(), np.random.default_rng(0)), data()
    tower = model.get_layer("tower")
    product = tower(x["left"]) * tower(x["right"])
    assert_close(model.freeze("both")(x), product, 1e-4)
    assert_close(nn.Model(model.input, model.get_layer("both").output).predict(x), product, 1e-4)
    assert model.predict(x)["score"].shape == (40, 1)
    with pytest.raises(ValueError, match="'tower/conv' gives 2 outputs"):
        model.freeze("tower/conv")


def test_an_inner_output_of_a_nested_model():
    tower, x = nested().get_layer("tower"), data()[0]["left"]
    outer = nn.Sequential([nn.Input((5, 4, 2)), tower, nn.ReLU()])
    assert_close(
        outer.freeze("tower/conv")(x), nn.Model(tower.input, tower.layers[0].output)(x), 1e-4
    )


def test_frozen_layers_keep_weights_and_statistics_until_they_thaw():
    model, (x, y) = nested(), data()
    tower = model.get_layer("tower")
    model.compile(nn.Adam(weight_decay=0.1), "mse")
    for trainable in (True, False, True):
        tower.trainable = trainable
        before = model.get_weights()
        loss_outside_training = model.evaluate(x, y)
        loss = model.train_on_batch(x, y)
        changed = [
            not np.array_equal(a, b) for a, b in zip(before, model.get_weights(), strict=True)
        ]
        assert changed == [trainable] * 6 + [True] * 2
        assert (loss == pytest.approx(loss_outside_training, rel=1e-4)) != trainable


def test_gradients_for_chosen_weights_in_two_steps():
    model, (x, y) = nested(), data()
    model.compile(nn.SGD(0.5), "mse")
    bias = model.get_layer("head").bias
    expected = 2 * np.mean(model(x, training=True)["score"][:, 0] - y)
    _, gradients = model.compute_gradients(x, y, weights=[bias])
    model.compute_gradients(x, y + 1)  # must not overwrite them
    before = [weight.numpy() for weight in model.trainable_weights]
    model.apply_gradients(gradients)
    assert bias.value[0] == pytest.approx(-0.5 * expected, rel=1e-3)
    assert all(
        np.array_equal(a, b.value)
        for a, b in zip(before[:-1], model.trainable_weights, strict=False)
    )


def test_predict_sees_new_weights():
    model, x = nn.Sequential([nn.Dense(1, use_bias=False)]), np.ones((3, 2))
    model.predict(x)
    model.weights[0].assign([[1], [2]])
    assert model.predict(x, batch_size=2).tolist() == [[3]] * 3
    assert model.predict(x[:0]).shape == (0, 1)


def test_automatic_names_avoid_explicit_ones():
    number = int((nn.Dense(1).name + "_0").split("_")[1])
    taken = nn.Dense(1, name=f"dense_{number + 1}")
    assert len(nn.Sequential([nn.Input((1,)), taken, nn.Dense(1)]).weights) == 4


def test_the_global_seed_fixes_weights_dropout_and_shuffling():
    def trained(seed):
        nn.set_random_seed(seed)
        model = nn.Sequential([nn.Dense(8, input_shape=(3,)), nn.Dropout(0.5), nn.Dense(1)])
        model.compile("sgd", "mse")
        return model.fit(np.eye(40, 3), np.arange(40), 8, 2, verbose=0).history["loss"]

    assert trained(1) == trained(1) != trained(2)


def test_dropout_keeps_the_mean_and_is_off_outside_training():
    model, x = nn.Sequential([nn.Input((100,)), nn.Dropout(0.25, seed=0)]), np.ones((200, 100))
    dropped = model(x, training=True)
    assert np.mean(dropped == 0) == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert (model.predict(x) == 1).all()


def test_a_users_layer_learns_between_tuned_ones():
    model = nn.Sequential([nn.Input((None, 3)), Scale(2)])
    assert model.output.shape == (None, None, 6)
    model = nn.Sequential([nn.Input((3,)), nn.Activation("linear"), Scale(2), nn.Flatten()])
    model.compile(nn.Adam(0.1), "mse")
    x = np.random.default_rng(0).normal(size=(64, 3))
    model.fit(x, np.tile(x * [2, -1, 0.5], 2), epochs=80, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], [2, -1, 0.5], atol=0.01)


def test_the_gradient_check_passes_right_layers_and_leaves_them_alone():
    layer, model = Scale(2), nested()
    before = model.get_weights()
    assert nn.check_gradients(layer, (4, 3)) < 1e-7
    assert nn.check_gradients(model, (5, 4, 2), (5, 4, 2)) < 1e-6
    assert nn.check_gradients(nn.Embedding(5, 2), np.array([[1, 1, 4]])) < 1e-7
    assert nn.check_gradients(nn.Dropout(0.5), (9,)) < 1e-7
    assert not layer.built
    assert all(map(np.array_equal, before, model.get_weights()))


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (lambda self, x, dy: (dy, [(dy * x).sum(axis=0)]), AssertionError, "of input 0"),
        (
            lambda self, x, dy: (dy * self.gain.value, [dy.sum(axis=0)]),
            AssertionError,
            "weight 'bad/gain'",
        ),
        (
            lambda self, x, dy: (dy * self.gain.value, [dy * x]),
            ValueError,
            "must return gradients of shapes",
        ),
        (
            lambda self, x, dy: (dy * self.gain.value, []),
            ValueError,
            "must return gradients of shapes",
        ),
    ],
)
def test_the_gradient_check_names_a_wrong_gradient(backward, error, message):
    with pytest.raises(error, match=f"'bad'.*{message}"):
        nn.check_gradients(type("Bad", (Scale,), {"backward": backward})(name="bad"), (3,))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_model_nested_outside_training_stays_outside(dtype):
    x, (data, y) = (
        nn.Input((np.int64(3),), dtype=dtype),
        np.random.default_rng(0).normal(size=(2, 64, 3)),
    )
    base = nn.Sequential([nn.BatchNormalization(), nn.ReLU(), nn.Dropout(0.5)])
    model = nn.load_model(nn.Model(x, base(x, training=False)).to_bytes())
    model.compile("sgd", "mse")
    assert model.evaluate(data, y) == pytest.approx(model.train_on_batch(data, y))
    gamma, _, mean, _ = model.get_weights()
    assert (gamma != 1).all()
    assert not mean.any()
    with pytest.raises(ValueError, match="can no longer change"):
        base.add(nn.ReLU())


def test_a_deep_copy_trains_by_itself():
    model, (x, y) = nested(), data()
    model.compile("adam", "mse")
    model.train_on_batch(x, y), model.predict(x)
    twin, before = copy.deepcopy(model), model.get_weights()
    losses = [twin.train_on_batch(x, y) for _ in range(2)]
    assert all(map(np.array_equal, before, model.get_weights()))
    assert losses == [model.train_on_batch(x, y) for _ in range(2)]


def test_a_weight_frozen_between_the_two_steps_does_not_move():
    model, (x, y) = nested(), data()
    model.compile("sgd", "mse")
    _, gradients = model.compute_gradients(x, y)
    model.trainable, before = False, model.get_weights()
    model.apply_gradients(gradients)
    assert all(map(np.array_equal, before, model.get_weights()))
