"""Optimisers, with Keras 3's arithmetic."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from azero.errors import suggestion
from azero.nn.graph import Weight
from azero.nn.plain import Array, namespace
from azero.nn.tuned import ops_for


@dataclass(eq=False)
class Optimizer:
    learning_rate: float = 1e-3
    _: KW_ONLY
    weight_decay: float | None = None  # decoupled: each step takes `rate * decay` of a weight

    state_names: ClassVar[tuple[str, ...]]  # the arrays kept for each weight

    def __post_init__(self) -> None:
        self.iterations = 0
        self._state: dict[Weight, list[Array]] = {}

    def state_of(self, weight: Weight) -> list[Array]:
        if weight not in self._state:
            xp = namespace(weight.value)
            self._state[weight] = [xp.zeros_like(weight.value) for _ in self.state_names]
        return self._state[weight]

    def apply_gradients(self, gradients_and_weights: Iterable[tuple[Array, Weight]]) -> None:
        pairs = list(gradients_and_weights)
        for gradient, weight in pairs:
            if (gradient.shape, gradient.dtype) != (weight.value.shape, weight.value.dtype):
                raise ValueError(
                    f"Weight '{weight.name}' is {weight.value.dtype} {weight.value.shape}, "
                    f"but its gradient is {gradient.dtype} {gradient.shape}."
                )
        self.iterations += 1
        rate = float(self.learning_rate)
        for gradient, weight in pairs:
            self._update(weight, gradient, 1 - rate * (self.weight_decay or 0), rate)

    def _update(self, weight: Weight, gradient: Array, keep: float, rate: float) -> None:
        raise NotImplementedError


@dataclass(eq=False)
class RMSprop(Optimizer):
    rho: float = 0.9
    _: KW_ONLY
    epsilon: float = 1e-7

    state_names: ClassVar[tuple[str, ...]] = ("velocity",)

    def _update(self, weight: Weight, gradient: Array, keep: float, rate: float) -> None:
        factors = keep, rate, self.rho, self.epsilon
        ops_for(gradient).rmsprop(weight.value, gradient, self.state_of(weight), *factors)


@dataclass(eq=False)
class Adam(Optimizer):
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-7

    state_names: ClassVar[tuple[str, ...]] = ("momentum", "velocity")

    def _update(self, weight: Weight, gradient: Array, keep: float, rate: float) -> None:
        rate *= math.sqrt(1 - self.beta_2**self.iterations) / (1 - self.beta_1**self.iterations)
        factors = keep, rate, self.beta_1, self.beta_2, self.epsilon
        ops_for(gradient).adam(weight.value, gradient, self.state_of(weight), *factors)


BY_NAME: dict[str, type[Optimizer]] = {"adam": Adam, "rmsprop": RMSprop}


def resolve(optimizer: str | Optimizer) -> Optimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    if optimizer.lower() not in BY_NAME:
        raise ValueError(f"Unknown optimizer '{optimizer}'. {suggestion(optimizer, BY_NAME)}")
    return BY_NAME[optimizer.lower()]()
