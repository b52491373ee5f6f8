import numpy as np
import pytest

from azero import nn
from azero.nn.layer import Weight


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
