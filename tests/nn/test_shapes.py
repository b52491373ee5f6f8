"""Unknown sizes, ragged batches and sparse inputs."""

import numpy as np
import pytest
import scipy.sparse

from azero import nn
from tests.nn.helpers import assert_close, in_float64, numerical_gradient, randomize


def chooser(dtype="float32", norm=False):
    """Gives each entity a probability and a number, from itself and from all of them."""
    entities = nn.Input((None, 2), dtype=dtype, name="entities")
    x = nn.Dense(16, "tanh")(entities)
    x = nn.BatchNormalization()(x) if norm else x
    pooled = nn.Concatenate()([nn.GlobalMaxPooling1D()(x), nn.GlobalAveragePooling1D()(x)])
    x = nn.Dense(16, "tanh")(nn.Add()([x, nn.Dense(16)(pooled)]))
    choice = nn.Softmax(name="choice")(nn.Flatten()(nn.Dense(1)(x)))
    each = nn.Reshape((-1,), name="each")(nn.Dense(1)(x))
    return nn.Model(entities, [choice, each, nn.Dense(1, name="all")(pooled)])


def ragged(rng, lengths):
    x = [rng.normal(size=(length, 2)) for length in lengths]
    return x, [[one[:, 0].argmax() for one in x], [one[:, 1] for one in x], rng.normal(size=len(x))]


LOSSES = ["sparse_categorical_crossentropy", "mse", "mse"]


def test_padding_changes_no_output():
    rng = np.random.default_rng(0)
    model = randomize(chooser(norm=True), rng)
    x, _ = ragged(rng, [1, 7, 3, 40])
    for run in (model, model.predict, model.freeze()):
        together = run(x)
        for row, example in enumerate(x):
            for padded, (alone,) in zip(together, model(example[None]), strict=True):
                np.testing.assert_allclose(padded[row, : len(alone)], alone, atol=1e-5)
                assert not padded[row, len(alone) :].any()


def test_padding_changes_no_loss_or_gradient():
    rng = np.random.default_rng(1)
    model = randomize(chooser("float64"), rng)
    model.compile("sgd", LOSSES, metrics={"choice": "accuracy"})
    x, y = ragged(rng, [2, 6, 1])
    report, gradients = model.compute_gradients(x, y)
    alone = [
        model.compute_gradients(x[i][None], [np.array([each[i]]) for each in y]) for i in range(3)
    ]
    for name, value in report.items():
        assert value == pytest.approx(np.mean([one[name] for one, _ in alone]))
    assert model.evaluate(x, y, return_dict=True) == pytest.approx(report)
    for weight, gradient in gradients.items():
        np.testing.assert_allclose(
            gradient, np.mean([one[weight] for _, one in alone], axis=0), atol=1e-12
        )


def test_batch_norm_counts_only_real_rows():
    rng = np.random.default_rng(2)
    model = randomize(chooser("float64", norm=True), rng)
    model.compile("sgd", LOSSES)
    x, y = ragged(rng, [2, 5])
    dense, norm = model.layers[1:3]
    norm.momentum = 0
    gradient = model.compute_gradients(x, y)[1][dense.kernel]
    rows = np.tanh(np.concatenate(x) @ dense.kernel.value + dense.bias.value)
    np.testing.assert_allclose(norm.moving_variance.value, rows.var(axis=0))
    expected = numerical_gradient(
        lambda: model.compute_gradients(x, y)[0]["loss"], dense.kernel.value
    )
    np.testing.assert_allclose(gradient, expected, atol=1e-6)


def test_ragged_images_tokens_and_empty_examples():
    rng = np.random.default_rng(3)
    image, tokens = nn.Input((None, None, 2)), nn.Input((None,), dtype="int32")
    x = nn.Conv2D(4, 2, padding="same")(nn.Conv2D(3, 3, padding="same")(image))
    words = nn.GlobalMaxPooling1D()(nn.Embedding(5, 3)(tokens))
    model = randomize(nn.Model([image, tokens], [nn.GlobalAveragePooling2D()(x), words]), rng)
    images, sentences = (
        [rng.normal(size=(h, w, 2)) for h, w in [(5, 2), (3, 4), (1, 1)]],
        [[4], [1, 2, 3], []],
    )
    together = model([images, sentences])
    for row in range(2):
        alone = model([images[row][None], [sentences[row]]])
        assert_close(
            np.r_[together[0][row], together[1][row]], np.r_[alone[0][0], alone[1][0]], 1e-5
        )
    assert together[1][2].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "layer", [nn.Conv2D(1, 3), nn.MaxPooling2D(), nn.Flatten(), nn.Reshape((2, -1))]
)
def test_a_layer_that_padding_would_change_refuses_it(layer):
    image = nn.Input((None, None, 2))
    with pytest.raises(ValueError, match=f"'{layer.name}' cannot take a ragged batch"):
        nn.Model(image, layer(image))([np.ones((4, 4, 2)), np.ones((6, 5, 2))])


def test_ragged_mistakes_are_named():
    model = chooser()
    model.compile("sgd", LOSSES)
    x, y = ragged(np.random.default_rng(4), [2, 5])
    with pytest.raises(
        ValueError, match=r"'entities' has shape \(None, None, 2\), but one example has \(5, 3\)"
    ):
        model([x[0], np.ones((5, 3))])
    with pytest.raises(ValueError, match="'choice' has a target that is longer"):
        model.train_on_batch(x, [[3, 3], *y[1:]])
    with pytest.raises(ValueError, match="'each' has a target that is shorter"):
        model.train_on_batch(x, [y[0], [np.ones(1), np.ones(5)], y[2]])
    with pytest.raises(ValueError, match="'wide' needs known, positive sizes"):
        nn.Dense(3, name="wide")(nn.Input((None,)))


def test_one_network_for_images_of_any_size():
    rng = np.random.default_rng(5)
    image = nn.Input((None, None, 3))
    x = nn.BatchNormalization()(nn.Conv2D(5, 3, padding="same", use_bias=False)(image))
    model = randomize(nn.Model(image, nn.GlobalMaxPooling2D()(x)), rng)
    reference, frozen = in_float64(model), model.freeze()
    model.compile("sgd", "mse"), reference.compile("sgd", "mse")
    batches = [rng.normal(size=(4, *size, 3)) for size in [(5, 4), (7, 7), (5, 4)]]
    for x in batches:
        assert_close(frozen(x), reference(x), 1e-4)
    for x in batches:
        y = rng.normal(size=(4, 5))
        assert model.train_on_batch(x, y) == pytest.approx(reference.train_on_batch(x, y), rel=1e-4)


@pytest.mark.parametrize(
    "form", [scipy.sparse.csr_matrix, scipy.sparse.coo_array, scipy.sparse.dok_matrix]
)
@pytest.mark.parametrize("first", [nn.Dense, lambda units: nn.BatchNormalization()])
def test_a_sparse_matrix_trains_as_its_dense_twin(form, first):
    rng = np.random.default_rng(6)
    x, y = rng.normal(size=(50, 30)) * (rng.random((50, 30)) < 0.1), rng.normal(size=50)
    results = []
    for data in (x, form(x)):
        nn.set_random_seed(0)
        model = nn.Sequential([nn.Input((30,)), first(4), nn.Dense(1)])
        model.compile("sgd", "mse")
        model.fit(
            data,
            y if data is x else form(y[:, None]),
            batch_size=16,
            epochs=2,
            validation_split=0.2,
            verbose=0,
        )
        results.append(model.predict(data))
    assert_close(*results, 1e-4)


def test_a_sparse_matrix_is_never_made_dense():
    x = scipy.sparse.eye(200_000, 1_000_000, format="csr")  # 800 GB as an array
    model = nn.Sequential([nn.Input((1_000_000,)), nn.Dense(1)])
    np.testing.assert_array_equal(model(x), model.get_weights()[0][:200_000])


def test_the_loss_of_ragged_rows_does_not_depend_on_the_batch_size():
    model = nn.Sequential([nn.Activation("linear")])
    model.compile("sgd", "mse")
    x = [np.ones((1, 1)), np.full((9, 1), 3.0)]
    losses = [model.evaluate(x, [0 * one for one in x], batch_size=size) for size in (1, 2)]
    assert losses == pytest.approx([8.2, 8.2])
