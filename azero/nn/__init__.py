"""A small CNN framework with Keras 3's names, on numba kernels. It knows nothing of games."""

from azero.nn.checking import check_gradients
from azero.nn.initializers import (
    GlorotNormal,
    GlorotUniform,
    HeNormal,
    HeUniform,
    VarianceScaling,
    set_random_seed,
)
from azero.nn.layer import Input, Layer
from azero.nn.layers.activation import Activation, Dropout, ReLU, Softmax
from azero.nn.layers.linear import Conv2D, Dense, Embedding
from azero.nn.layers.merge import Add, Concatenate, Multiply
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.layers.pooling import (
    AveragePooling2D,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    MaxPooling2D,
)
from azero.nn.layers.reshaping import Flatten, Reshape
from azero.nn.losses import (
    CategoricalCrossentropy,
    Loss,
    MeanSquaredError,
    SparseCategoricalCrossentropy,
)
from azero.nn.model import Model, Sequential, load_model
from azero.nn.optimizers import SGD, SOAP, Adam, RMSprop
from azero.nn.schedules import CosineDecay, ExponentialDecay, PiecewiseConstantDecay

__all__ = [
    "SGD",
    "SOAP",
    "Activation",
    "Adam",
    "Add",
    "AveragePooling2D",
    "BatchNormalization",
    "CategoricalCrossentropy",
    "Concatenate",
    "Conv2D",
    "CosineDecay",
    "Dense",
    "Dropout",
    "Embedding",
    "ExponentialDecay",
    "Flatten",
    "GlobalAveragePooling1D",
    "GlobalAveragePooling2D",
    "GlobalMaxPooling1D",
    "GlobalMaxPooling2D",
    "GlorotNormal",
    "GlorotUniform",
    "HeNormal",
    "HeUniform",
    "Input",
    "Layer",
    "Loss",
    "MaxPooling2D",
    "MeanSquaredError",
    "Model",
    "Multiply",
    "PiecewiseConstantDecay",
    "RMSprop",
    "ReLU",
    "Reshape",
    "Sequential",
    "Softmax",
    "SparseCategoricalCrossentropy",
    "VarianceScaling",
    "check_gradients",
    "load_model",
    "set_random_seed",
]
