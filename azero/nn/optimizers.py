"""Optimisers, with Keras 3's arithmetic."""

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from azero.errors import suggestion
from azero.nn.arrays import Array, namespace
from azero.nn.graph import Weight
from azero.nn.kernels import updates
from azero.nn.kernels.tape import Tape


@dataclass(eq=False)
class Optimizer:
    learning_rate: float = 1e-3
    _: KW_ONLY
    weight_decay: float | None = None  # decoupled: each step takes `rate * decay` of a weight

    state_names: ClassVar[tuple[str, ...]]  # the arrays kept for each weight
    kernel: ClassVar[Callable[..., None]]  # does what `_update` does

    def __post_init__(self) -> None:
        self.iterations = 0
        self._state: dict[Weight, list[Array]] = {}
        self._tape, self._taped = Tape(), list[int]()
        self._plain_pairs: list[tuple[Array, Weight]] = []
        self._taped_factors = np.zeros(8, np.float32)

    def state_of(self, weight: Weight) -> list[Array]:
        if weight not in self._state:
            xp = namespace(weight.value)
            self._state[weight] = [xp.zeros_like(weight.value) for _ in self.state_names]
        return self._state[weight]

    def apply_gradients(self, gradients_and_weights: Iterable[tuple[Array, Weight]]) -> None:
        pairs = list(gradients_and_weights)
        identities = [id(part) for pair in pairs for part in pair]
        if identities != self._taped:  # a model's own gradients are the same arrays at each step
            self._record(pairs)
            self._taped = identities
        self.iterations += 1
        rate = float(self.learning_rate)
        factors = 1 - rate * (self.weight_decay or 0), *self._factors(rate)
        self._taped_factors[: len(factors)] = factors
        self._tape.run()
        for gradient, weight in self._plain_pairs:
            self._update(weight.value, gradient, self.state_of(weight), *factors)

    def _record(self, pairs: list[tuple[Array, Weight]]) -> None:
        tape, plain_pairs = Tape(), []
        for gradient, weight in pairs:
            value = weight.value
            if gradient.shape != value.shape:
                raise ValueError(
                    f"Weight '{weight.name}' has shape {value.shape}, "
                    f"but its gradient has {gradient.shape}."
                )
            if value.dtype == gradient.dtype == np.float32 and gradient.flags.c_contiguous:
                arrays = value, gradient, *self.state_of(weight)
                tape.call(type(self).kernel, value.size, *arrays, self._taped_factors)
            else:
                plain_pairs.append((gradient, weight))
        self._tape, self._plain_pairs = tape, plain_pairs

    def _factors(self, rate: float) -> tuple[float, ...]:
        """The numbers that this step's update needs, after what weight decay keeps."""
        raise NotImplementedError

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        raise NotImplementedError


@dataclass(eq=False)
class RMSprop(Optimizer):
    rho: float = 0.9
    _: KW_ONLY
    epsilon: float = 1e-7

    state_names = ("velocity",)
    kernel = updates.rmsprop

    def _factors(self, rate: float) -> tuple[float, ...]:
        return rate, 1 - self.rho, self.epsilon

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, square_step, epsilon = factors
        (square,) = state
        square += (gradient * gradient - square) * square_step
        weight[...] = keep * weight - rate * gradient / namespace(weight).sqrt(square + epsilon)


@dataclass(eq=False)
class Adam(Optimizer):
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-7

    state_names = ("momentum", "velocity")
    kernel = updates.adam

    def _factors(self, rate: float) -> tuple[float, ...]:
        rate *= math.sqrt(1 - self.beta_2**self.iterations) / (1 - self.beta_1**self.iterations)
        return rate, 1 - self.beta_1, 1 - self.beta_2, self.epsilon

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, mean_step, square_step, epsilon = factors
        mean, square = state
        mean += (gradient - mean) * mean_step
        square += (gradient * gradient - square) * square_step
        weight[...] = keep * weight - rate * mean / (namespace(weight).sqrt(square) + epsilon)


BY_NAME: dict[str, type[Optimizer]] = {"adam": Adam, "rmsprop": RMSprop}


def resolve(optimizer: str | Optimizer) -> Optimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    if optimizer.lower() not in BY_NAME:
        raise ValueError(f"Unknown optimizer '{optimizer}'. {suggestion(optimizer, BY_NAME)}")
    return BY_NAME[optimizer.lower()]()
