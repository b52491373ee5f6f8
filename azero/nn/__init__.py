"""A small CNN framework with Keras 3's names, on numba kernels. It knows nothing of games."""

from azero.nn.graph import Input
from azero.nn.initializers import GlorotUniform, HeNormal, VarianceScaling
from azero.nn.layers.activation import Activation, ReLU, Softmax
from azero.nn.layers.linear import Conv2D, Dense
from azero.nn.layers.merge import Add, Concatenate
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.layers.pooling import (
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
)
from azero.nn.layers.reshaping import Flatten, Reshape
from azero.nn.losses import CategoricalCrossentropy, MeanSquaredError
from azero.nn.model import Model
from azero.nn.optimizers import Adam, RMSprop

__all__ = [
    "Activation",
    "Adam",
    "Add",
    "BatchNormalization",
    "CategoricalCrossentropy",
    "Concatenate",
    "Conv2D",
    "Dense",
    "Flatten",
    "GlobalAveragePooling1D",
    "GlobalAveragePooling2D",
    "GlobalMaxPooling1D",
    "GlobalMaxPooling2D",
    "GlorotUniform",
    "HeNormal",
    "Input",
    "MeanSquaredError",
    "Model",
    "RMSprop",
    "ReLU",
    "Reshape",
    "Softmax",
    "VarianceScaling",
]
