"""Learning rates that follow the number of steps taken. Any function of that number works too."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass


class LearningRateSchedule:
    def __call__(self, step: int) -> float:
        raise NotImplementedError


@dataclass(frozen=True)
class ExponentialDecay(LearningRateSchedule):
    initial_learning_rate: float
    decay_steps: int
    decay_rate: float
    staircase: bool = False

    def __call__(self, step: int) -> float:
        periods = step // self.decay_steps if self.staircase else step / self.decay_steps
        return self.initial_learning_rate * math.pow(self.decay_rate, periods)


@dataclass(frozen=True)
class CosineDecay(LearningRateSchedule):
    """Falls to `alpha` of its peak. With a `warmup_target`, it first climbs to that in a line."""

    initial_learning_rate: float
    decay_steps: int
    alpha: float = 0.0
    warmup_target: float | None = None
    warmup_steps: int = 0

    def __call__(self, step: int) -> float:
        peak = self.initial_learning_rate
        if self.warmup_target is not None:
            if step < self.warmup_steps:
                return peak + (self.warmup_target - peak) * step / self.warmup_steps
            peak, step = self.warmup_target, step - self.warmup_steps
        remaining = (1 + math.cos(math.pi * min(1, step / self.decay_steps))) / 2
        return peak * (self.alpha + (1 - self.alpha) * remaining)


@dataclass(frozen=True)
class PiecewiseConstantDecay(LearningRateSchedule):
    """`values[i]` holds up to and including step `boundaries[i]`."""

    boundaries: Sequence[int]
    values: Sequence[float]

    def __post_init__(self) -> None:
        if len(self.values) != len(self.boundaries) + 1:
            raise ValueError("PiecewiseConstantDecay needs one more value than it has boundaries.")

    def __call__(self, step: int) -> float:
        return self.values[bisect_left(self.boundaries, step)]
