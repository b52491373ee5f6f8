"""Optimisers. Those that Keras 3 has follow its arithmetic."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np
from array_api_compat import is_cupy_array

from azero.errors import look_up
from azero.nn import eigenbases
from azero.nn.arrays import CPU, Array, device_of, matching, namespace, overwrite
from azero.nn.cuda.updates import AllBases, GpuUpdatePlan, Operands
from azero.nn.kernels import memory, updates
from azero.nn.kernels.tape import Tape
from azero.nn.layer import Weight
from azero.nn.ties import Ties

Pairs = list[tuple[Array, Weight]]

_BASES = slice(2, 5)  # in the state of SOAP


@dataclass(eq=False)
class Optimizer:
    learning_rate: float | Callable[[int], float] = 1e-3
    _: KW_ONLY
    weight_decay: float | None = None  # decoupled: each step takes `rate * decay` of a weight
    clipnorm: float | None = None
    clipvalue: float | None = None
    global_clipnorm: float | None = None

    def __post_init__(self) -> None:
        limits = [limit for limit in self._limits if limit is not None]
        if len(limits) > 1 or any(limit <= 0 for limit in limits):
            raise ValueError(
                "Give at most one of clipnorm, clipvalue and global_clipnorm, above 0."
            )
        for name in ("rho", "momentum", "beta_1", "beta_2"):
            if not 0 <= getattr(self, name, 0) < 1:
                raise ValueError(f"{name} must be from 0 up to 1, not {getattr(self, name)}.")
        self.iterations = 0
        self._state: dict[Weight, dict[str, Array]] = {}
        self._ties: Mapping[Weight, Ties] = {}
        self._clipped: dict[Weight, Array] = {}
        self._tape, self._taped = Tape(), list[int]()
        self._plain_pairs: Pairs = []
        self._taped_factors = np.zeros(8, np.float32)
        self._graph: GpuUpdatePlan | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A tape or a graph holds addresses, so a copy records its own."""
        return self.__dict__ | {"_tape": Tape(), "_taped": [], "_plain_pairs": [], "_graph": None}

    @property
    def _limits(self) -> tuple[float | None, ...]:
        return self.clipnorm, self.clipvalue, self.global_clipnorm

    @property
    def state_names(self) -> tuple[str, ...]:
        """The names of the arrays that are kept for each weight, and have its shape."""
        raise NotImplementedError

    def state_of(self, weight: Weight) -> dict[str, Array]:
        if weight not in self._state:
            self._state[weight] = self._first_state(weight.value)
        state = self._state[weight]
        for name, array in state.items():
            state[name] = device_of(weight.value).put(array)  # the weight may have moved
        return state

    def _first_state(self, value: Array) -> dict[str, Array]:
        return {name: namespace(value).zeros_like(value) for name in self.state_names}

    def tie(self, ties: Mapping[Weight, Ties]) -> None:
        """Keep the tied entries of these weights equal. Their gradients may be overwritten."""
        self._ties = ties
        self._taped = []

    def apply_gradients(self, gradients_and_weights: Iterable[tuple[Array, Weight]]) -> None:
        pairs = list(gradients_and_weights)
        if any(self._limits):
            pairs = self._clip(pairs)
        identities = [id(part) for gradient, weight in pairs for part in (gradient, weight.value)]
        is_repeated = identities == self._taped  # as a model's own gradients are
        if not is_repeated:
            self._record(pairs)
            self._taped, self._graph = identities, None
        schedule = self.learning_rate
        rate = float(schedule(self.iterations) if callable(schedule) else schedule)
        self.iterations += 1
        factors = 1 - rate * (self.weight_decay or 0), *self._factors(rate)
        self._taped_factors[: len(factors)] = factors
        self._tape.run()
        if self._graph:
            self._graph(factors)
            return
        operands = [self._operands(*pair) for pair in self._plain_pairs]
        for value, gradient, state, ties in operands:
            if ties:
                ties.average(gradient)
            self._update(value, gradient, state, *factors)
            if ties:
                ties.average(value)
        if is_repeated and _suit_a_graph(self._plain_pairs):
            update = self._update_of_all(operands)
            self._graph = GpuUpdatePlan(update, operands, len(self.state_names), len(factors))

    def _operands(self, gradient: Array, weight: Weight) -> Operands:
        return Operands(
            weight=weight.value,
            gradient=matching(weight.value, gradient),
            state=list(self.state_of(weight).values()),
            ties=self._ties.get(weight),
        )

    def _update_of_all(self, operands: list[Operands]) -> Callable[..., None]:
        """Return `_update` for all these weights, laid end to end."""
        return self._update

    def _clip(self, pairs: Pairs) -> Pairs:
        norms = [float(namespace(g).linalg.vector_norm(g)) for g, _ in pairs]
        if self.global_clipnorm:
            norms = [math.hypot(*norms)] * len(pairs)
        for (gradient, weight), norm in zip(pairs, norms, strict=True):
            weight.check_shape(gradient, "its gradient")
            xp = namespace(gradient)
            if limit := self.clipnorm or self.global_clipnorm:
                gradient = gradient * (limit / max(norm, limit))
            elif self.clipvalue:
                gradient = xp.clip(gradient, -self.clipvalue, self.clipvalue)
            kept = self._clipped.get(weight)
            if kept is None or device_of(kept) != device_of(weight.value):
                self._clipped[weight] = namespace(weight.value).zeros_like(weight.value)
            overwrite(self._clipped[weight], gradient)
        return [(self._clipped[weight], weight) for _, weight in pairs]

    def _record(self, pairs: Pairs) -> None:
        tape, plain_pairs = Tape(), []
        for gradient, weight in pairs:
            weight.check_shape(gradient, "its gradient")
            value = weight.value
            is_here = device_of(value) == device_of(gradient) == CPU
            is_single = is_here and value.dtype == gradient.dtype == np.float32
            if is_single and gradient.flags.c_contiguous:
                if ties := self._ties.get(weight):
                    ties.record_average(tape, gradient)
                self._record_update(tape, gradient, weight)
                if ties:
                    ties.record_average(tape, value)
            else:
                plain_pairs.append((gradient, weight))
        self._tape, self._plain_pairs = tape, plain_pairs

    def _record_update(self, tape: Tape, gradient: Array, weight: Weight) -> None:
        arrays = weight.value, gradient, *self.state_of(weight).values()
        tape.call(self._kernel(), weight.value.size, *arrays, self._taped_factors)

    def _kernel(self) -> Callable[..., None]:
        """Return the kernel that does what `_update` does."""
        raise NotImplementedError

    def _factors(self, rate: float) -> tuple[float, ...]:
        """Return the numbers that this step's update needs, apart from weight decay's."""
        raise NotImplementedError

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        raise NotImplementedError


def _suit_a_graph(pairs: Pairs) -> bool:
    arrays = [array for gradient, weight in pairs for array in (gradient, weight.value)]
    is_distinct = len({weight for _, weight in pairs}) == len(pairs) > 0
    return is_distinct and all(
        is_cupy_array(a) and a.dtype == np.float32 and a.flags.c_contiguous for a in arrays
    )


@dataclass(eq=False)
class SGD(Optimizer):
    learning_rate: float | Callable[[int], float] = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    @property
    def state_names(self) -> tuple[str, ...]:
        return ("momentum",)

    def _kernel(self) -> Callable[..., None]:
        return updates.sgd

    def _factors(self, rate: float) -> tuple[float, ...]:
        return rate, self.momentum, float(self.nesterov)

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, momentum, nesterov = factors
        (drift,) = state
        drift[...] = momentum * drift - rate * gradient
        ahead = momentum * drift - rate * gradient
        weight[...] = keep * weight + nesterov * ahead + (1 - nesterov) * drift


@dataclass(eq=False)
class RMSprop(Optimizer):
    rho: float = 0.9
    momentum: float = 0.0
    epsilon: float = 1e-7
    centered: bool = False

    @property
    def state_names(self) -> tuple[str, ...]:
        extras = ("momentum", "average_gradient") if self.momentum or self.centered else ()
        return ("velocity", *extras)

    def _kernel(self) -> Callable[..., None]:
        return updates.rmsprop if len(self.state_names) == 1 else updates.rmsprop_with_extras

    def _factors(self, rate: float) -> tuple[float, ...]:
        return rate, 1 - self.rho, self.epsilon, self.momentum, self.centered

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, average_step, epsilon, momentum, centered = factors
        xp, (square, *extras) = namespace(weight), state
        square += (gradient * gradient - square) * average_step
        drift, mean = extras or (xp.zeros_like(weight), 0.0)
        mean += (gradient - mean) * (average_step * centered)
        # Rounding could take a centred variance below zero.
        deviation = xp.sqrt(xp.abs(square - mean * mean) + epsilon)
        drift[...] = momentum * drift + rate * gradient / deviation
        weight[...] = keep * weight - drift


@dataclass(eq=False)
class Adam(Optimizer):
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-7

    @property
    def state_names(self) -> tuple[str, ...]:
        return "momentum", "velocity"

    def _kernel(self) -> Callable[..., None]:
        return updates.adam

    def _factors(self, rate: float) -> tuple[float, ...]:
        rate *= math.sqrt(1 - self.beta_2**self.iterations) / (1 - self.beta_1**self.iterations)
        return rate, 1 - self.beta_1, 1 - self.beta_2, self.epsilon

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        keep, rate, mean_step, square_step, epsilon = factors
        mean, square = state
        mean += (gradient - mean) * mean_step
        square += (gradient * gradient - square) * square_step
        weight[...] = keep * weight - rate * mean / (namespace(weight).sqrt(square) + epsilon)


@dataclass(eq=False)
class MovingAverage(Optimizer):
    """Takes values in the place of gradients, and moves each weight that share of the way there."""

    @property
    def state_names(self) -> tuple[str, ...]:
        return ()

    def _kernel(self) -> Callable[..., None]:
        return updates.follow

    def _factors(self, rate: float) -> tuple[float, ...]:
        return (rate,)

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        weight += factors[1] * (gradient - weight)


@dataclass(eq=False)
class SOAP(Adam):
    """Adam in the eigenbasis of the gradients' covariance (Vyas et al. 2024).

    A kernel has a basis for its taps, one for its inputs and one for its outputs. Biases, and
    kernels too large for that to pay, get plain Adam.
    """

    beta_2: float = 0.99
    epsilon: float = 1e-8

    def apply_gradients(self, gradients_and_weights: Iterable[tuple[Array, Weight]]) -> None:
        pairs = list(gradients_and_weights)
        if eigenbases.are_due(self.iterations):
            for gradient, weight in pairs:
                weight.check_shape(gradient, "its gradient")
            eigenbases.refresh(
                [
                    (self.state_of(weight), gradient, self._ties.get(weight))
                    for gradient, weight in pairs
                    if eigenbases.axes_of(weight.shape)
                ]
            )
        super().apply_gradients(pairs)

    def _first_state(self, value: Array) -> dict[str, Array]:
        return super()._first_state(value) | eigenbases.first_state(value)

    def _record_update(self, tape: Tape, gradient: Array, weight: Weight) -> None:
        if not (axes := eigenbases.axes_of(weight.shape)):
            super()._record_update(tape, gradient, weight)
            return
        mean, square, *bases = self.state_of(weight).values()
        shape = *axes, memory.round_up(axes[-1])
        room = tuple(memory.zeros(*axes[:2], shape[-1]) for _ in range(2))
        arrays = weight.value, gradient, mean, square, tuple(bases[: len(axes)])
        tape.call(updates.soap, shape, *arrays, room, self._taped_factors)

    def _update(self, weight: Array, gradient: Array, state: list[Array], *factors: float) -> None:
        turned = partial(eigenbases.turned, bases=state[_BASES])
        self._update_turned(turned, weight, gradient, state[:2], *factors)

    def _update_of_all(self, operands: list[Operands]) -> Callable[..., None]:
        bases = AllBases(operands, [own.state[_BASES] for own in operands])
        return partial(self._update_turned, bases.turned)

    def _update_turned(
        self,
        turned: Callable[..., Array],
        weight: Array,
        gradient: Array,
        state: list[Array],
        *factors: float,
    ) -> None:
        keep, *adams = factors
        step = namespace(weight).zeros_like(weight)
        super()._update(step, turned(gradient, back=False), state, 0, *adams)
        weight[...] = keep * weight + turned(step, back=True)


BY_NAME: dict[str, type[Optimizer]] = {"adam": Adam, "rmsprop": RMSprop, "sgd": SGD, "soap": SOAP}


def resolve(optimizer: str | Optimizer) -> Optimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    return look_up("optimizer", optimizer.lower(), BY_NAME)()
