"""8-bit convolutions, against the same rounding done by hand and against float32."""

import numpy as np
import pytest

from azero import nn
from azero.nn.tuned.freezing import InferencePlan
from tests.nn.helpers import assert_close, in_float64, randomize


def two_convolutions(height, width, channels, filters, activation="relu", padding="same"):
    x = nn.Input((height, width, 3))
    inner = nn.Conv2D(channels, 1, activation=activation, name="first")(x)
    y = nn.Conv2D(filters, 3, padding=padding, name="second")(inner)
    return randomize(nn.Model(x, [inner, y]), np.random.default_rng(0))


def quantized(model, boards):
    return InferencePlan(model.program.copy(), quantize=True)([boards])


def boards_for(model, count=9):
    return np.random.default_rng(1).normal(size=(count, *model.input.shape[1:])).astype(np.float32)


def rounded(array, levels, axes):
    unit = np.abs(array).max(axis=axes, keepdims=True).astype(np.float64) / levels
    return np.round(array / unit) * unit


def check_against_rounding_by_hand(*sizes):
    model = two_convolutions(*sizes)
    inner, actual = quantized(model, boards_for(model))
    kernel, bias = model.get_layer("second").get_weights()
    x = nn.Input(inner.shape[1:])
    exact = in_float64(nn.Model(x, nn.Conv2D(len(bias), 3, padding="same")(x)))
    exact.set_weights([rounded(kernel, 127, (0, 1, 2)), bias])
    assert_close(actual, exact(rounded(inner, 255, (1, 2, 3))), 2e-4)
    assert np.abs(actual - model(boards_for(model))[1]).max() > 1e-3 * np.abs(actual).max()


@pytest.mark.parametrize("sizes", [(6, 7, 16, 16), (1, 7, 48, 20), (2, 1, 32, 5), (3, 19, 32, 32)])
def test_only_the_rounding_differs(sizes):
    check_against_rounding_by_hand(*sizes)


@pytest.mark.parametrize(
    "sizes", [(7, 7, 32, 16, None), (7, 7, 17, 16), (7, 7, 32, 16, "relu", "valid")]
)
def test_what_bytes_cannot_hold_stays_in_float32(sizes):
    model = two_convolutions(*sizes)
    boards = boards_for(model)
    np.testing.assert_array_equal(quantized(model, boards)[1], model.freeze()(boards)[1])


def test_a_board_does_not_depend_on_its_batch():
    model = two_convolutions(6, 7, 16, 16)
    boards = (
        boards_for(model, 40) * np.geomspace(0.01, 100, 40, dtype=np.float32)[:, None, None, None]
    )
    together = quantized(model, boards)[1]
    np.testing.assert_array_equal(quantized(model, boards[7:8])[1], together[7:8])


def test_a_board_of_zeros_gives_the_bias():
    model = two_convolutions(6, 7, 16, 16)
    model.get_layer("first").bias.value[...] = -1e6
    bias = model.get_layer("second").bias.value
    assert (quantized(model, boards_for(model))[1] == bias).all()


def test_a_weight_that_is_not_finite_shows():
    model = two_convolutions(6, 7, 16, 16)
    model.get_layer("second").kernel.value[0, 0, 0, 3] = np.nan
    assert np.isnan(quantized(model, boards_for(model))[1][..., 3]).all()
