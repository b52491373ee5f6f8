import numpy as np
import pytest

from azero import nn
from azero.training.learner.muon import Muon


def weight_like(shape, dtype):
    if len(shape) == 4:
        layer = nn.Conv2D(shape[-1], 3, dtype=dtype)
        layer(nn.Input((5, 5, shape[-2]), dtype=dtype))
    else:
        layer = nn.Dense(shape[-1], dtype=dtype)
        layer(nn.Input(shape[:1], dtype=dtype))
    layer.kernel.value[...] = 1
    return layer.kernel


def after_steps(optimizer, gradients, dtype="float32"):
    weight = weight_like(gradients[0].shape, dtype)
    for gradient in gradients:
        optimizer.apply_gradients([(gradient.astype(dtype), weight)])
    return weight.numpy()


@pytest.mark.parametrize("shape", [(3, 3, 16, 16), (3, 3, 3, 20), (32, 64), (300, 17), (32, 1)])
def test_the_kernel_agrees_with_the_plain_path(shape):
    gradients = np.random.default_rng(0).normal(size=(5, *shape))
    tuned, plain = (
        after_steps(Muon(0.1, weight_decay=0.2), gradients, dtype)
        for dtype in ("float32", "float64")
    )
    np.testing.assert_allclose(tuned, plain, atol=1e-4)


def test_a_step_keeps_the_singular_vectors_and_evens_out_their_values():
    rng = np.random.default_rng(0)
    left, _, right = np.linalg.svd(rng.normal(size=(64, 16)), full_matrices=False)
    gradient = left * np.geomspace(1, 0.05, 16) @ right
    step = (1 - after_steps(Muon(1.0), [gradient])) / (0.4 * 64**0.5)
    in_that_basis = left.T @ step @ right.T
    values = np.diag(in_that_basis)
    np.testing.assert_allclose(in_that_basis, np.diag(values), atol=1e-4)
    assert 0.6 < values.min() < values.max() < 1.3


def test_a_narrow_weight_follows_adam():
    gradients = np.random.default_rng(0).normal(size=(5, 32, 2))
    np.testing.assert_array_equal(*(after_steps(kind(0.1), gradients) for kind in (Muon, nn.Adam)))


def test_a_gradient_of_zero_changes_nothing():
    assert (after_steps(Muon(0.1), np.zeros((2, 16, 16))) == 1).all()
