from pathlib import Path

import numpy as np
import pytest

from azero import InputError, nn
from tests.nn import keras_reference
from tests.nn.test_structure import Scale, data, nested


@pytest.mark.parametrize("name", ["sgd", "rmsprop-extras", "decay", "piecewise", "global-clipnorm"])
def test_a_loaded_model_carries_on_bit_for_bit(name, tmp_path):
    model, x, y = keras_reference.started(nn, keras_reference.awkward, 8)
    losses = {"policy": nn.CategoricalCrossentropy(), "value": "mse"}
    model.compile(keras_reference.OPTIONS[name](nn, 0.01), losses, [1, 3], {"policy": ["accuracy"]})
    model.train_on_batch(x, y)
    model.save(tmp_path / "model")
    copies = [model, nn.load_model(tmp_path / "model"), nn.load_model(model.to_bytes())]
    reports = [[each.train_on_batch(x, y) for _ in range(3)] for each in copies]
    assert reports[0] == reports[1] == reports[2]


def test_sharing_nesting_names_and_freezing_survive():
    model, (x, _) = nested(), data()
    model.get_layer("tower/conv").trainable = False
    loaded = nn.load_model(model.to_bytes())
    assert isinstance(loaded.get_layer("tower"), nn.Sequential)
    assert [(w.path, w.trainable) for w in loaded.weights] == [
        (w.path, w.trainable) for w in model.weights
    ]
    np.testing.assert_array_equal(loaded(x)["score"], model(x)["score"])
    assert loaded.to_bytes() == model.to_bytes()


def test_a_users_class_must_be_handed_in():
    model = nn.Sequential([nn.Input((2,)), Scale(3)])
    model.set_weights([np.array([2, 5])])
    with pytest.raises(InputError, match="needs the class 'Scale'"):
        nn.load_model(model.to_bytes())
    assert nn.load_model(model.to_bytes(), {"Scale": Scale})([[1, 1]]).tolist() == [[2, 5] * 3]


def test_what_cannot_be_saved_is_refused_and_leaves_the_old_file(tmp_path):
    model, path = nn.Sequential([nn.Input((2,)), nn.Dense(1)]), Path(tmp_path / "model")
    model.save(path)
    model.compile(nn.SGD(lambda step: 0.1), "mse")
    with pytest.raises(ValueError, match="cannot be saved"):
        model.save(path)
    assert nn.load_model(path).count_params() == 3


def test_damaged_bytes_are_refused():
    data, rng = nested().to_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(data), size=300):
        with pytest.raises(InputError):
            nn.load_model(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
