"""Convolution in bfloat16. Without AMX, a plain loop stands in for its one kernel."""

import numpy as np
import pytest
from numba import njit

from azero import nn
from azero.nn.kernels import amx
from tests.nn.helpers import in_float64, random_batch, randomize, two_headed


@njit
def halves(word):
    bits = np.float32(word).view(np.uint32)
    return np.uint32(bits << 16).view(np.float32), np.uint32(bits >> 16 << 16).view(np.float32)


@njit
def multiply_by_the_manual(a, b, out, shape, count, accumulate):
    """Intel's description of TDPBF16PS."""
    rows, depth, columns = shape
    for row in range(rows):
        for column in range(columns):
            total = out[0][row * out[1] + column] if accumulate else 0.0
            for product in range(count):
                for k in range(depth):
                    left = halves(a[0][product * a[2] + row * a[1] + k])
                    right = halves(b[0][product * b[2] + k * b[1] + column])
                    total += left[0] * right[0] + left[1] * right[1]
            out[0][row * out[1] + column] = total


@pytest.fixture(autouse=True)
def tiles(monkeypatch):
    if not amx.is_available():
        monkeypatch.setattr(amx, "multiply", multiply_by_the_manual)
        monkeypatch.setattr(amx, "is_available", lambda: True)


def gradients_of(model, x, y, **options):
    model.compile("sgd", "mse", **options)
    for _ in range(2):  # the second pass runs on used buffers
        gradients = model.compute_gradients(x, y)[1]
    return [gradients[weight] for weight in model.trainable_weights]


@pytest.mark.parametrize(
    ("height", "width", "channels", "filters", "batch"),
    [
        (9, 9, 32, 32, 8),
        (6, 7, 32, 48, 4),
        (3, 19, 48, 32, 1),
        (8, 8, 48, 48, 2),
        (1, 1, 64, 64, 8),
    ],
)
def test_small_integers_are_exact(height, width, channels, filters, batch):
    """They lose nothing in bfloat16. The first layer shows the gradient of the second's input."""
    rng = np.random.default_rng(0)

    def integers(shape):
        return rng.integers(-1, 2, shape).astype(np.float32)

    options = {"kernel_initializer": integers, "bias_initializer": integers}
    convolution = nn.Conv2D(filters, 3, padding="same", activation="relu", **options)
    model = nn.Sequential(
        [nn.Input((height, width, 3)), nn.Dense(channels, **options), convolution]
    )
    reference = in_float64(model)
    x = integers((batch + 3, height, width, 3))
    outputs = reference(x)
    assert not any(map(np.any, gradients_of(model, x, outputs, approximate=True)))
    y = outputs + integers(outputs.shape)
    found = gradients_of(model, x, y, approximate=True)
    expected = gradients_of(reference, x, y)
    # The loss's gradients are 0 or one number with either sign, which is rounded once.
    for own, exact in zip(found, expected, strict=True):
        factor = np.vdot(own, exact) / np.vdot(exact, exact)
        assert factor == pytest.approx(1, abs=2**-8)
        np.testing.assert_allclose(own, factor * exact, atol=1e-5 * np.abs(exact).max())


def test_rounding_is_to_the_nearest_and_spares_the_input():
    def centre(shape):
        kernel = np.zeros(shape, np.float32)
        kernel[1, 1] = np.eye(32)
        return kernel

    layers = [nn.Conv2D(32, 3, padding="same", kernel_initializer=centre) for _ in range(2)]
    x = 1 + np.arange(32, dtype=np.float32).reshape(1, 1, 1, 32) / 640
    for count, expected in (1, x), (2, np.round(128 * x) / 128):
        model = nn.Sequential([nn.Input((1, 1, 32)), *layers[:count]])
        of_the_bias = gradients_of(model, x, 0 * x, approximate=True)[-1]
        np.testing.assert_allclose(16 * of_the_bias, expected.ravel(), rtol=1e-6)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_residual_network_stays_near_float64(threads):
    rng = np.random.default_rng(0)
    model = randomize(two_headed(channels=32), rng)
    reference = in_float64(model)
    x = random_batch(model.inputs, 37, rng)
    y = random_batch(model.outputs, 37, rng)
    found = gradients_of(model, x, y, approximate=True, threads=threads)
    pair = found, gradients_of(reference, x, y)
    own, exact = (np.concatenate([array.ravel() for array in each]) for each in pair)
    assert 1e-4 < np.linalg.norm(own - exact) / np.linalg.norm(exact) < 0.05
