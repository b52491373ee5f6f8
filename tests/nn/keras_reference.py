"""Experiments that run unchanged on Keras 3 and on azero.nn.

With Keras installed, `python -m tests.nn.keras_reference` writes its answers beside this file.
"""

import json
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

ANSWERS = Path(__file__).with_suffix(".json")


def classic(nn):
    x = board = nn.Input((7, 7, 3))
    for padding in ("same", "same", "valid", "valid"):
        x = nn.Conv2D(64, 3, padding=padding, activation="relu", use_bias=False)(x)
        x = nn.BatchNormalization()(x)
    x = nn.Dense(1024, activation="relu")(nn.BatchNormalization()(nn.Flatten()(x)))
    x = nn.Dense(512, activation="relu")(nn.BatchNormalization()(x))
    policy = nn.Dense(196, activation="softmax", name="policy")(x)
    return nn.Model(board, [policy, nn.Dense(1, activation="tanh", name="value")(x)])


def awkward(nn):
    image, tokens = nn.Input((11, 9, 5), name="image"), nn.Input((4,), dtype="int32", name="tokens")
    shared = nn.Conv2D(7, (2, 3), padding="same", activation="tanh")
    x = nn.Conv2D(7, (5, 4), strides=(2, 1), padding="same")(image)
    x = nn.BatchNormalization(axis=1)(shared(nn.ReLU()(shared(x))))
    words = nn.GlobalAveragePooling1D()(nn.Embedding(6, 7)(tokens))
    x = nn.Multiply()([x, nn.Dense(7, activation="sigmoid")(words)])
    x = nn.Add()([x, nn.GlobalMaxPooling2D(keepdims=True)(x)])
    inner = [nn.Conv2D(3, 2, dilation_rate=2), nn.BatchNormalization(scale=False, momentum=0.5)]
    x = nn.Sequential([nn.Input((6, 9, 7)), *inner])(x)
    pools = nn.MaxPooling2D(3, 2, "same")(x), nn.AveragePooling2D((2, 3), 2, "same")(x)
    x = nn.Dense(5)(nn.Reshape((-1, 6))(nn.Concatenate(axis=2)(list(pools))))
    x = nn.Concatenate()([nn.GlobalMaxPooling1D()(x), nn.Flatten()(nn.Softmax(axis=1)(x))])
    policy = nn.Softmax(name="policy")(nn.Dense(13)(x))
    return nn.Model([image, tokens], [policy, nn.Dense(1, activation="tanh", name="value")(x)])


def small(nn):
    x = nn.Input((6,))
    hidden = nn.Dense(9, activation="tanh")(x)
    policy = nn.Dense(4, activation="softmax", name="policy")(hidden)
    return nn.Model(x, [policy, nn.Dense(1, name="value")(hidden)])


def started(nn, network, count):
    """A model with fixed weights, and data for it."""
    rng, model, weights = np.random.RandomState(0), network(nn), []
    for weight in model.weights:
        shape = tuple(weight.shape)
        if weight.name in ("gamma", "moving_variance"):
            weights.append(rng.uniform(0.8, 1.2, shape))
        else:
            weights.append(rng.normal(0, np.prod(shape[:-1]) ** -0.5 if shape[1:] else 0.1, shape))
    model.set_weights(weights)
    x = [
        rng.randint(6, size=(count, 4))
        if "int" in tensor.dtype
        else rng.normal(size=(count, *tensor.shape[1:]))
        for tensor in model.inputs
    ]
    policy = rng.dirichlet(np.full(model.outputs[0].shape[1], 0.3), count)
    return model, x if len(x) > 1 else x[0], [policy, rng.uniform(-1, 1, (count, 1))]


OPTIMIZERS = {
    "sgd": lambda nn, rate: nn.SGD(rate, momentum=0.9),
    "rmsprop": lambda nn, rate: nn.RMSprop(rate),
    "rmsprop-extras": lambda nn, rate: nn.RMSprop(rate, momentum=0.8, centered=True),
    "adam": lambda nn, rate: nn.Adam(rate),
}
OPTIONS = OPTIMIZERS | {
    "plain-sgd": lambda nn, rate: nn.SGD(),
    "nesterov": lambda nn, rate: nn.SGD(rate, 0.7, True),
    "centered": lambda nn, rate: nn.RMSprop(rate, 0.5, centered=True, epsilon=1e-3),
    "decay": lambda nn, rate: nn.Adam(rate, 0.8, 0.9, 1e-3, weight_decay=0.5),
    "clipnorm": lambda nn, rate: nn.SGD(rate, clipnorm=0.3),
    "clipvalue": lambda nn, rate: nn.SGD(rate, clipvalue=0.05),
    "global-clipnorm": lambda nn, rate: nn.SGD(rate, global_clipnorm=0.3),
    "exponential": lambda nn, rate: nn.SGD(nn.ExponentialDecay(rate, 2, 0.5), weight_decay=1.0),
    "staircase": lambda nn, rate: nn.SGD(nn.ExponentialDecay(rate, 2, 0.5, staircase=True)),
    "cosine": lambda nn, rate: nn.Adam(nn.CosineDecay(rate, 3, alpha=0.1)),
    "warmup": lambda nn, rate: nn.SGD(nn.CosineDecay(0.0, 2, warmup_target=rate, warmup_steps=2)),
    "piecewise": lambda nn, rate: nn.SGD(nn.PiecewiseConstantDecay([0, 2], [rate, 0.1, 0.01])),
}


def five_steps(network, optimizer, rate, nn):
    """The loss at each step, and then outside training, where the moving statistics count."""
    model, x, y = started(nn, network, 64)
    model.compile(optimizer(nn, rate), ["categorical_crossentropy", "mse"], loss_weights=[1, 0.5])
    losses = model.fit(x, y, batch_size=64, epochs=5, shuffle=False, verbose=0).history["loss"]
    return [*losses, model.evaluate(x, y, batch_size=64, verbose=0)[0]]


def fit_with_everything(nn):
    model, x, (policy, value) = started(nn, small, 100)
    model.layers[1].trainable = False
    losses = {"policy": "sparse_categorical_crossentropy", "value": "mse"}
    model.compile(nn.Adam(0.05), losses, metrics={"policy": ["accuracy"]})
    y, weights = [policy.argmax(axis=1), value], np.linspace(0, 3, 100)
    options = {"validation_split": 0.2, "shuffle": False, "verbose": 0}
    history = model.fit(x, y, 16, 2, sample_weight=[weights, weights], **options).history
    return {name: history[name] for name in sorted(history)}


def order_of_layers(nn):
    """In random graphs with shared layers. It decides the order of the weights."""
    orders = []
    for seed in range(30):
        rng = np.random.RandomState(seed)
        tensors = [nn.Input((2,), name="a"), nn.Input((2,), name="b")]
        layers = [nn.Dense(2, name=f"d{number}") for number in range(7)]
        for number in range(9):
            pair = [tensors[i] for i in rng.choice(len(tensors), 2, replace=False)]
            tensors.append(layers[rng.randint(7)](nn.Add(name=f"s{number}")(pair)))
        model = nn.Model(tensors[:2], [tensors[-1], tensors[2], tensors[-3]])
        orders.append("".join(layer.name[1] for layer in model.layers if layer.weights))
    return orders


def default_names(nn):
    layers = (
        nn.Conv2D(1, 1),
        nn.ReLU(),
        nn.GlobalMaxPooling2D(),
        nn.BatchNormalization(),
        nn.Dense(1),
    )
    return [layer.name.rstrip("0123456789").rstrip("_") for layer in layers]


EXPERIMENTS = {
    **{
        f"{network.__name__} {name}": partial(five_steps, network, optimizer, 1e-4)
        for network in (classic, awkward)
        for name, optimizer in OPTIMIZERS.items()
    },
    **{f"small {name}": partial(five_steps, small, make, 0.05) for name, make in OPTIONS.items()},
    "fit": fit_with_everything,
    "order": order_of_layers,
    "names": default_names,
}


def main():
    import keras

    homes = keras, keras.layers, keras.optimizers, keras.optimizers.schedules
    flat = SimpleNamespace(**{name: getattr(home, name) for home in homes for name in dir(home)})
    answers = {"made with": f"Keras {keras.__version__} on {keras.backend.backend()}"}
    answers |= {name: experiment(flat) for name, experiment in EXPERIMENTS.items()}
    lines = [f" {json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items()]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
