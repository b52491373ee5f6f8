"""The tuned path in float32 against the plain path in float64."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest

from azero import nn
from azero.core.jit import LANES
from azero.nn.kernels import lockstep, memory
from tests.nn.helpers import as_list, assert_close, in_float64, random_batch, randomize, two_headed
from tests.nn.test_gradients import LAYERS, single_layer
from tests.nn.test_quantized import check_against_rounding_by_hand


def compare(model, batch, rng, threads=1):
    reference = in_float64(randomize(model, rng))
    x, y = random_batch(model.inputs, batch, rng), random_batch(model.outputs, batch, rng)
    for actual, expected in zip(as_list(model.freeze()(x)), as_list(reference(x)), strict=True):
        assert_close(actual, expected, 1e-4)
    for each in (model, reference):
        each.compile("adam", "mse", threads=threads)
    for _ in range(2):  # the second pass runs on used buffers
        report, gradients = model.compute_gradients(x, y)
        expected_report, expected = reference.compute_gradients(x, y)
        assert report == pytest.approx(expected_report, rel=1e-4)
        for ours, theirs in zip(model.weights, reference.weights, strict=True):
            assert_close(ours.value, theirs.value, 1e-4)
            if ours.trainable:
                assert_close(gradients[ours], expected[theirs], 3e-4)


def between_weights(shapes, make):
    """A dense layer in front turns the gradient of the input into that of a weight."""
    inputs = [nn.Input(shape) for shape in shapes]
    return nn.Model(inputs, make()([nn.Dense(x.shape[-1])(x) for x in inputs]))


@pytest.mark.parametrize("name", LAYERS)
def test_every_layer(name):
    make, shapes = LAYERS[name]
    compare(single_layer(name, "float32"), 2, np.random.default_rng(0))
    compare(between_weights(shapes, make), 7, np.random.default_rng(1))


@pytest.mark.parametrize(
    ("height", "width", "padding"),
    [
        (1, 2, "same"),
        (5, 4, "same"),
        (7, 7, "same"),
        (7, 7, "valid"),
        (9, 19, "same"),
        (10, 3, "valid"),
    ],
)
def test_convolution_at_random_sizes(height, width, padding):
    rng = np.random.default_rng(height * width)
    for _ in range(6):
        channels, filters, batch = map(int, rng.integers(1, [40, 70, 60]))
        make = lambda filters=filters: nn.Conv2D(filters, 3, padding=padding)  # noqa: E731
        compare(between_weights([(height, width, channels)], make), batch, rng)


def test_a_board_too_large_for_the_kernels():
    model = between_weights([(3, 40, 2)], lambda: nn.Conv2D(3, 3, padding="same"))
    compare(model, 30, np.random.default_rng(0), threads=2)


def test_dense_at_random_sizes():
    rng = np.random.default_rng(3)
    for _ in range(12):
        inputs, units, batch = map(int, rng.integers(1, [600, 80, 700]))
        compare(between_weights([(inputs,)], lambda units=units: nn.Dense(units)), batch, rng)


@pytest.mark.parametrize(("channels", "batch", "threads"), [(16, 1, 1), (12, 33, 2), (5, 50, 3)])
def test_a_residual_network_on_any_number_of_threads(channels, batch, threads):
    compare(two_headed(channels=channels), batch, np.random.default_rng(4), threads)


def test_random_graphs_with_shared_layers_and_reused_tensors():
    for seed in range(25):
        rng = np.random.default_rng(seed)
        channels = int(rng.integers(1, 20))
        shared = nn.Conv2D(channels, 3, padding="same")
        tensors = [nn.Input((5, 4, channels))]
        for _ in range(9):
            first, second = (tensors[-min(len(tensors), rng.geometric(0.6))] for _ in range(2))
            kinds = [shared, nn.Dense(channels), nn.BatchNormalization(), nn.ReLU(), nn.Add()]
            layer = kinds[rng.integers(len(kinds))]
            tensors.append(layer([first, second] if layer.merges else first))
        model = nn.Model(tensors[0], [nn.Dense(2)(tensors[-1]), nn.Dense(1)(tensors[4])])
        compare(model, int(rng.integers(2, 40)), rng, threads=2)


def test_no_kernel_writes_outside_its_buffers(monkeypatch):
    fenced = []

    def fenced_zeros(*shape):
        whole = np.full(int(np.prod(shape)) + 128, np.nan, np.float32)  # a stray read shows too
        whole[64:-64] = 0
        fenced.append(whole)
        return whole[64:-64].reshape(shape)

    monkeypatch.setattr(memory, "zeros", fenced_zeros)
    compare(two_headed(channels=19), 37, np.random.default_rng(5), threads=2)
    assert len(fenced) > 50
    assert all(np.isnan(whole[:64]).all() and np.isnan(whole[-64:]).all() for whole in fenced)


def test_batch_norm_keeps_its_precision_under_a_large_mean():
    x = nn.Input((3,))
    norm = nn.BatchNormalization(momentum=0.0)
    model = nn.Model(x, norm(x))
    model.compile("adam", "mse", threads=2)
    data = np.random.default_rng(0).normal(10_000, 1, (64, 3)).astype(np.float32)
    model.compute_gradients(data, data)
    np.testing.assert_allclose(norm.moving_variance.value, data.var(axis=0, dtype=float), rtol=1e-4)


def test_a_frozen_output_ignores_the_batch_the_thread_and_later_training():
    rng = np.random.default_rng(6)
    model = randomize(two_headed(), rng)
    frozen, (x,) = model.freeze(), random_batch(model.inputs, 700, rng)
    together = frozen(x)
    randomize(model, rng)
    pieces = np.split(x, [1, 3, 8, 31, 100, 400])
    with ThreadPoolExecutor(3) as pool:
        apart = list(pool.map(frozen, pieces))
    for whole, parts in zip(together, zip(*apart, strict=True), strict=True):
        np.testing.assert_array_equal(whole, np.concatenate(parts))


def test_a_subclass_runs_its_own_code():
    class Doubled(nn.ReLU):
        def forward(self, x, training):
            return 2 * x, None

    x = nn.Input((3,))
    model = nn.Model(x, Doubled()(nn.Dense(2)(x)))
    data = np.random.default_rng(0).normal(size=(100, 3))
    np.testing.assert_allclose(model.freeze()(data), model(data), atol=1e-5)
    assert model(data).min() < 0


def test_an_error_in_a_loss_reaches_the_caller_and_frees_the_other_threads():
    class Broken(nn.MeanSquaredError):
        def terms(self, target, output):
            raise ZeroDivisionError

    x = nn.Input((3,))
    model = nn.Model(x, nn.BatchNormalization()(x))
    model.compile("adam", Broken(), threads=2)
    with pytest.raises(ZeroDivisionError):
        model.train_on_batch(np.ones((64, 3)), np.ones((64, 3)))


def test_threads_that_wait_leave_or_follow_an_error_train_as_one_thread_does():
    class Fussy(nn.MeanSquaredError):
        def terms(self, target, output):
            if np.isnan(target).any():
                raise ZeroDivisionError
            return super().terms(target, output)

    rng, weights = np.random.default_rng(0), []
    data, targets = rng.normal(size=(2, 60, 64, 3))
    for threads in 1, 3:
        x = nn.Input((3,))
        model = nn.Model(x, nn.BatchNormalization()(nn.Dense(3, use_bias=False)(x)))
        model.compile("sgd", Fussy(), threads=threads)
        randomize(model, np.random.default_rng(1))
        for step in range(60):
            if step % 20 == 5:
                with pytest.raises(ZeroDivisionError):
                    model.train_on_batch(data[step], np.nan * targets[step])
            time.sleep(rng.choice([0, 0, 0.003, 0.02]))  # before, as and after threads leave
            model.train_on_batch(data[step], targets[step])
        weights.append(model.get_weights())
    for alone, together in zip(*weights, strict=True):
        assert_close(together, alone, 1e-4)


def test_threads_that_never_come_hold_nobody_up_and_change_no_bit(monkeypatch):
    def trained():
        rng = np.random.default_rng(0)
        model = randomize(two_headed(), rng)
        model.compile("adam", "mse", threads=3)
        x, y = random_batch(model.inputs, 50, rng), random_batch(model.outputs, 50, rng)
        for _ in range(20):
            model.train_on_batch(x, y)
        return model.get_weights()

    together = trained()
    monkeypatch.setattr(lockstep, "start_thread", lambda *_: Future())
    for alone, expected in zip(trained(), together, strict=True):
        np.testing.assert_array_equal(alone, expected)


def test_an_error_on_another_thread_reaches_the_caller():
    class Homesick(nn.Layer):
        is_built_in = True  # so that threads split its batch

        def forward(self, x, training):
            if threading.current_thread() is not threading.main_thread():
                has_failed.set()
                raise ZeroDivisionError
            if training:
                has_failed.wait(60)  # or this thread might do the other's part too
            return x, None

        def backward(self, saved, dy):
            return dy, []

    x = nn.Input((3,))
    model = nn.Model(x, Homesick()(nn.Dense(3)(x)))
    model.compile("adam", "mse", threads=2)
    for _ in range(2):
        has_failed = threading.Event()
        with pytest.raises(ZeroDivisionError):
            model.train_on_batch(np.ones((64, 3)), np.ones((64, 3)))


def test_a_layer_without_a_backward_pass_is_named():
    class Half(nn.Layer):
        def forward(self, x, training):
            return x / 2, None

    x = nn.Input((3,))
    model = nn.Model(x, Half(name="half")(nn.Dense(3)(x)))
    model.compile("adam", "mse")
    with pytest.raises(NotImplementedError, match="'half' has no backward"):
        model.train_on_batch(np.ones((2, 3)), np.ones((2, 3)))


def test_8_bit_convolution():
    """It is here so that it runs at every width, and so with and without VNNI."""
    check_against_rounding_by_hand(6, 7, 32, 16)


@pytest.mark.parametrize("lanes", sorted({4, 8, 16} - {LANES}))
@pytest.mark.slow
def test_other_vector_widths(lanes):
    """LLVM splits or widens the vectors, so any CPU can run any width."""
    command = [sys.executable, "-m", "pytest", "-q", "-x", __file__, "-k", "not other_vector"]
    environment = os.environ | {"AZERO_LANES": str(lanes)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    probe = [sys.executable, "-c", "from azero.nn.kernels import matmul; print(matmul.PANEL)"]
    assert int(subprocess.check_output(probe, env=environment)) == 2 * lanes


@pytest.mark.parametrize("side", [8, 9])
def test_approximate_convolutions_stay_within_their_stated_error(side):
    rng = np.random.default_rng(0)
    board = nn.Input((side, side, 16))
    model = randomize(nn.Model(board, nn.Conv2D(16, 3, padding="same")(board)), rng)
    x, y = random_batch(model.inputs, 9, rng), random_batch(model.outputs, 9, rng)
    reference = in_float64(model)
    reference.compile("adam", "mse")
    expected = reference.compute_gradients(x, y)[1][reference.weights[0]]
    errors = []
    for approximate in False, True:
        model.compile("adam", "mse", threads=1, approximate=approximate)
        gradient = model.compute_gradients(x, y)[1][model.weights[0]]
        errors.append(abs(gradient - expected).max() / abs(expected).max())
    assert errors[0] < errors[1] < 1e-3
