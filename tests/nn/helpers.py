import numpy as np

from azero import nn
from azero.nn import storage


def randomize(model, rng):
    """Leaves no weight at a value, such as 0 or 1, that could hide a mistake."""
    for path, weight in model.named_weights.items():
        value = weight.value
        if path.endswith(("variance", "gamma")):
            value[...] = rng.uniform(0.5, 1.5, value.shape)
        elif value.ndim == 1:
            value[...] = rng.normal(0, 0.3, value.shape)
        else:
            value[...] = rng.normal(0, (value.size / value.shape[-1]) ** -0.5, value.shape)
    return model


def in_float64(model):
    """A copy that runs on the plain path."""
    description = storage.describe(model)
    for entry in description:
        entry["dtype"] = "float64"
        for config in entry.get("inputs", []):
            config["dtype"] = "float64"
    return storage.rebuild(description, storage.weight_arrays(model))


def random_batch(tensors, batch, rng):
    return [rng.normal(size=(batch, *tensor.shape[1:])).astype(tensor.dtype) for tensor in tensors]


def as_list(outputs):
    return outputs if isinstance(outputs, list) else [outputs]


def assert_close(actual, expected, tolerance, floor=1e-6):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= tolerance * np.abs(expected).max() + floor


def numerical_gradient(function, array, step=1e-6):
    """Central differences of a function that reads `array`."""
    gradient = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        original = array[index]
        array[index] = original + step
        above = function()
        array[index] = original - step
        gradient[index] = (above - function()) / (2 * step)
        array[index] = original
    return gradient


def two_headed(shape=(5, 4, 3), channels=12, dtype="float32", policy=None):
    board = nn.Input(shape, dtype=dtype, name="board")

    def normalised(x):
        return nn.BatchNormalization()(nn.Conv2D(channels, 3, padding="same", use_bias=False)(x))

    x = nn.ReLU()(normalised(board))
    x = nn.ReLU()(nn.Add()([x, normalised(nn.ReLU()(normalised(x)))]))
    pooled = nn.Concatenate()([nn.GlobalAveragePooling2D()(x), nn.GlobalMaxPooling2D()(x)])
    policy = policy or nn.Dense(5, "softmax", name="policy")
    moves = policy(nn.Flatten()(nn.Conv2D(2, 1, activation="relu")(x)))
    return nn.Model(board, [moves, nn.Dense(1, "tanh", name="value")(pooled)])
