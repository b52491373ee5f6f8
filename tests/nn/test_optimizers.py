from functools import reduce

import numpy as np
import pytest

from azero import nn
from azero.nn.layer import Weight
from azero.nn.ties import Ties


def adam_by_formula(weight, gradients, rate=0.01, decay=0.1):
    mean = square = 0
    for step, gradient in enumerate(gradients, 1):
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        corrected = rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        weight = weight * (1 - rate * decay) - corrected * mean / (np.sqrt(square) + 1e-7)
    return weight


def rmsprop_by_formula(weight, gradients, rate=0.01, decay=0.1):
    square = 0
    for gradient in gradients:
        square = 0.9 * square + 0.1 * gradient**2
        weight = weight * (1 - rate * decay) - rate * gradient / np.sqrt(square + 1e-7)
    return weight


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("kind", "formula"), [(nn.Adam, adam_by_formula), (nn.RMSprop, rmsprop_by_formula)]
)
def test_steps_follow_the_formula(kind, formula, dtype):
    rng = np.random.default_rng(0)
    start = rng.normal(size=(7, 5))
    # Small gradients show where epsilon goes.
    gradients = rng.normal(size=(6, 7, 5)) * 10.0 ** -np.arange(7)[:, None]
    weight, optimizer = Weight("w", start.astype(dtype)), kind(0.01, weight_decay=0.1)
    for gradient in gradients:
        optimizer.apply_gradients([(gradient.astype(dtype), weight)])
    np.testing.assert_allclose(weight.value, formula(start, gradients), atol=2e-6)


def test_a_gradient_of_the_wrong_shape_changes_nothing():
    good, bad = Weight("good", np.ones(2, np.float32)), Weight("bad", np.ones(3, np.float32))
    with pytest.raises(ValueError, match=r"'bad' has shape \(3,\)"):
        nn.Adam().apply_gradients([(np.ones(2, np.float32), good), (np.ones(4, np.float32), bad)])
    assert (good.value == 1).all()


def soap_by_formula(weight, gradients, epsilon, rate=0.01, decay=0.1):
    """With one Kronecker product for the basis, and the momentum kept outside it."""
    shape = weight.shape
    axes = int(np.prod(shape[:-2])), *shape[-2:]
    weight = weight.ravel()
    covariances = [0, 0, 0]
    basis = np.eye(len(weight))
    mean = square = np.zeros(len(weight))
    for step, gradient in enumerate(gradients.reshape(-1, *axes), 1):
        if step - 1 in (0, 1, 2, 4, 8, 16, 32):
            for axis, indices in enumerate(["aio,bio->ab", "tao,tbo->ab", "tia,tib->ab"]):
                product = np.einsum(indices, gradient, gradient)
                covariances[axis] = 0.8 * covariances[axis] + 0.2 * product
            earlier = basis
            basis = reduce(np.kron, [np.linalg.eigh(own)[1] for own in covariances])
            square = (basis.T @ earlier) ** 2 @ square
        mean = 0.9 * mean + 0.1 * gradient.ravel()
        square = 0.99 * square + 0.01 * (basis.T @ gradient.ravel()) ** 2
        corrected = rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        direction = basis @ (basis.T @ mean / (np.sqrt(square) + epsilon))
        weight = weight * (1 - rate * decay) - corrected * direction
    return weight.reshape(shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(3, 3, 4, 5), (3, 3, 3, 16), (2, 2, 10, 37), (7, 7)])
def test_soap_follows_the_formula(shape, dtype):
    rng = np.random.default_rng(0)
    start = rng.normal(size=shape)
    gradients = rng.normal(size=(40, *shape))
    weight = Weight("w", start.astype(dtype))
    optimizer = nn.SOAP(0.01, weight_decay=0.1, epsilon=1e-3)
    for gradient in gradients:
        optimizer.apply_gradients([(gradient.astype(dtype), weight)])
    np.testing.assert_allclose(weight.value, soap_by_formula(start, gradients, 1e-3), atol=2e-5)


@pytest.mark.parametrize("shape", [(5,), (3, 200)])
def test_soap_is_adam_for_a_bias_and_for_a_large_kernel(shape):
    weights = [Weight("w", np.ones(shape, np.float32)) for _ in range(2)]
    optimizers = nn.SOAP(), nn.Adam(beta_2=0.99, epsilon=1e-8)
    for gradient in np.random.default_rng(0).normal(size=(5, *shape)).astype(np.float32):
        for optimizer, weight in zip(optimizers, weights, strict=True):
            optimizer.apply_gradients([(gradient, weight)])
    np.testing.assert_array_equal(weights[0].value, weights[1].value)


def test_soap_goes_on_in_the_same_way_once_saved():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(32, 6)), rng.normal(size=(32, 3))
    model = nn.Sequential([nn.Input((6,)), nn.Dense(3)])
    model.compile("soap", "mse")
    model.fit(x, y, epochs=3, verbose=0)
    loaded = nn.load_model(model.to_bytes())
    for _ in range(8):
        assert model.train_on_batch(x, y) == loaded.train_on_batch(x, y)


def test_soap_lets_a_gradient_that_is_not_finite_show_in_the_weight():
    weight = Weight("w", np.ones((4, 4), np.float32))
    nn.SOAP().apply_gradients([(np.full((4, 4), np.nan, np.float32), weight)])
    assert np.isnan(weight.value).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tied_entries_move_as_one_weight_with_their_mean_gradient(dtype):
    rng = np.random.default_rng(0)
    labels = np.array([[5, 1, 5], [0, 5, 1]])
    start = rng.normal(size=6)
    gradients = rng.normal(size=(6, 2, 3))
    means = np.array([[own[labels == label].mean() for label in labels.flat] for own in gradients])
    weight = Weight("w", start[labels].astype(dtype))
    optimizer = nn.Adam(0.01, weight_decay=0.1)
    optimizer.tie({weight: Ties(labels)})
    for gradient in gradients:
        optimizer.apply_gradients([(gradient.astype(dtype), weight)])
    expected = adam_by_formula(start[labels].ravel(), means)
    np.testing.assert_allclose(weight.value.ravel(), expected, atol=2e-6)
