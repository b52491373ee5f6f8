"""The plain path against finite differences and brute force, in float64."""

import numpy as np
import pytest

from azero import nn
from azero.nn.feeding import Batch
from azero.nn.plain import PlainPass
from tests.nn.helpers import numerical_gradient, random_batch, randomize, two_headed

IMAGE, ROW = (5, 6, 2), (4,)
LAYERS = {
    "conv same": (lambda: nn.Conv2D(3, 3, padding="same"), [IMAGE]),
    "conv valid": (lambda: nn.Conv2D(3, 3, use_bias=False, activation="relu"), [IMAGE]),
    "conv 1x1": (lambda: nn.Conv2D(3, 1), [IMAGE]),
    "conv strided": (lambda: nn.Conv2D(2, (2, 3), strides=(2, 3), padding="same"), [IMAGE]),
    "conv dilated": (lambda: nn.Conv2D(2, 2, dilation_rate=2), [IMAGE]),
    "dense": (lambda: nn.Dense(3, "tanh"), [ROW]),
    "dense on images": (lambda: nn.Dense(3), [IMAGE]),
    "norm": (nn.BatchNormalization, [ROW]),
    "norm on images": (nn.BatchNormalization, [IMAGE]),
    "relu": (nn.ReLU, [IMAGE]),
    "softmax": (nn.Softmax, [ROW]),
    "sigmoid": (lambda: nn.Activation("sigmoid"), [ROW]),
    "linear": (lambda: nn.Activation("linear"), [ROW]),
    "add": (nn.Add, [ROW, ROW, ROW]),
    "concatenate": (nn.Concatenate, [(3,), (2,)]),
    "concatenate rows": (lambda: nn.Concatenate(axis=1), [(1, 2), (3, 2)]),
    "reshape": (lambda: nn.Reshape((-1, 4)), [IMAGE]),
    "flatten": (nn.Flatten, [IMAGE]),
    "mean 2d": (nn.GlobalAveragePooling2D, [IMAGE]),
    "max 2d": (nn.GlobalMaxPooling2D, [IMAGE]),
    "mean 1d": (nn.GlobalAveragePooling1D, [(5, 3)]),
    "max kept": (lambda: nn.GlobalMaxPooling2D(keepdims=True), [IMAGE]),
    "max window": (lambda: nn.MaxPooling2D(3, 2, "same"), [IMAGE]),
    "mean window": (lambda: nn.AveragePooling2D((2, 3), 2, "same"), [IMAGE]),
    "mean window valid": (nn.AveragePooling2D, [IMAGE]),
    "norm of rows": (lambda: nn.BatchNormalization(axis=1), [IMAGE]),
    "norm bare": (lambda: nn.BatchNormalization(center=False, scale=False), [IMAGE]),
    "softmax of rows": (lambda: nn.Softmax(axis=1), [IMAGE]),
    "softmax of channels": (nn.Softmax, [IMAGE]),
    "dropout": (lambda: nn.Dropout(0.3, seed=1), [IMAGE]),
    "add broadcast": (nn.Add, [(5, 1, 2), (1, 6, 1), (2,)]),
    "add to every cell": (nn.Add, [IMAGE, IMAGE[-1:]]),
    "multiply": (nn.Multiply, [IMAGE, IMAGE, (1, 1, 2)]),
    "multiply by rows": (nn.Multiply, [(2,), IMAGE]),
    "concatenate images": (lambda: nn.Concatenate(axis=-2), [IMAGE, (5, 1, 2)]),
    "max 1d": (nn.GlobalMaxPooling1D, [(5, 3)]),
}


def single_layer(name, dtype):
    make, shapes = LAYERS[name]
    inputs = [nn.Input(shape, dtype=dtype) for shape in shapes]
    return nn.Model(inputs, make()(inputs))


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", LAYERS)
def test_each_backward_pass_agrees_with_finite_differences(name, training):
    rng = np.random.default_rng(0)
    model = randomize(single_layer(name, "float64"), rng)
    inputs, upstream = random_batch(model.inputs, 3, rng), random_batch(model.outputs, 3, rng)

    def forward():
        model.layers[-1].rng = np.random.default_rng(0)  # dropout's
        return PlainPass(model.program, Batch.whole(inputs), training)

    gradients = forward().backward(upstream)
    arrays = dict(enumerate(inputs)) | {weight: weight.value for weight in model.trainable_weights}
    assert gradients.keys() == arrays.keys()
    for key, array in arrays.items():
        expected = numerical_gradient(
            lambda: np.sum(forward().outputs.arrays[0] * upstream[0]), array
        )
        np.testing.assert_allclose(gradients[key], expected, atol=1e-7)
        assert np.abs(expected).max() > 1e-3


@pytest.mark.parametrize("activation", ["softmax", "sigmoid", None])
def test_a_whole_network_with_two_weighted_losses(activation):
    rng = np.random.default_rng(1)
    policy = nn.Dense(5, activation, name="policy")
    model = randomize(two_headed((3, 3, 2), 3, "float64", policy), rng)
    entropy = nn.CategoricalCrossentropy(from_logits=activation is None)
    model.compile("adam", [entropy, "mse"], loss_weights=[0.7, 2.0])
    x, y = random_batch(model.inputs, 4, rng), [rng.dirichlet(np.ones(5), 4), rng.normal(size=4)]

    def loss():
        shares, value = model(x, training=True)
        shares = shares if activation else np.exp(shares)
        logs = np.log(shares / shares.sum(axis=1, keepdims=True))
        return -0.7 * np.mean(np.sum(y[0] * logs, axis=1)) + 2 * np.mean((value[:, 0] - y[1]) ** 2)

    report, gradients = model.compute_gradients(x, y)
    assert report["loss"] == pytest.approx(loss())
    for weight in model.trainable_weights:
        np.testing.assert_allclose(
            gradients[weight], numerical_gradient(loss, weight.value), atol=1e-7
        )


@pytest.mark.parametrize(
    ("size", "stride", "dilation", "padding", "before", "length"),
    [
        (3, 1, 1, "same", 1, 6),
        (3, 2, 1, "same", 0, 3),
        (2, 1, 3, "same", 1, 6),
        (3, 2, 1, "valid", 0, 2),
    ],
)
def test_convolution_against_a_sum_over_cells(size, stride, dilation, padding, before, length):
    rng = np.random.default_rng(2)
    image = nn.Input((6, 6, 2), dtype="float64")
    layer = nn.Conv2D(3, size, stride, padding, dilation_rate=dilation)
    model, x = randomize(nn.Model(image, layer(image)), rng), rng.normal(size=(2, 6, 6, 2))
    expected = np.zeros((2, length, length, 3)) + layer.bias.value
    for row, column, i, j in np.ndindex(length, length, size, size):
        r, c = row * stride + i * dilation - before, column * stride + j * dilation - before
        if 0 <= r < 6 and 0 <= c < 6:
            expected[:, row, column] += x[:, r, c] @ layer.kernel.value[i, j]
    np.testing.assert_allclose(model(x), expected)
