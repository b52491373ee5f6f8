"""Gradient steps on the replay: batches under random symmetries, and a masked policy loss."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from azero import nn
from azero.agent.agent import Agent
from azero.game.base import Floats, Integers
from azero.jit import kernel
from azero.nn.arrays import Array, namespace
from azero.nn.masking import LOWEST_LOGIT
from azero.nn.optimizers import BY_NAME
from azero.settings import Settings
from azero.training.replay import Replay
from azero.workers import ShouldStop

ILLEGAL = -1.0  # in a policy target
_NUMBERS_AT_ONCE = 1 << 22  # in the boards that are drawn from the replay together
_LOWEST_RATE = 0.05  # of the set rate, at the end of a decaying run


class TrainingSettings(Settings, frozen=True):
    optimizer: Literal["adam", "rmsprop"] = "adam"
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 4e-3
    schedule: Literal["decay", "constant"] = "decay"
    batch_size: Annotated[int, Meta(ge=1, le=8192)] = 128
    weight_decay: Annotated[float, Meta(ge=0, le=1)] = 0.03
    value_weight: Annotated[float, Meta(ge=0, le=100)] = 1.0
    reuse: Annotated[float, Meta(gt=0, le=1000)] = 4.0  # examples trained on, for each new one
    replay_size: Annotated[int, Meta(ge=1, le=10**8)] = 300_000
    symmetries: bool = True


class MaskedCrossentropy(nn.CategoricalCrossentropy):
    """Moves whose target is ILLEGAL are left out of the softmax, and get no gradient."""

    def terms(self, target: Array, output: Array) -> tuple[Array, Array]:
        xp, legal = namespace(output), target != ILLEGAL
        return super().terms(xp.where(legal, target, 0.0), xp.where(legal, output, LOWEST_LOGIT))


class Learner:
    def __init__(self, agent: Agent, settings: TrainingSettings, threads: int) -> None:
        self._network, self._settings, self._game = agent.network, settings, agent.game
        self._network.compile(
            BY_NAME[settings.optimizer](weight_decay=settings.weight_decay),
            loss={"policy": MaskedCrossentropy(), "value": "mse"},
            loss_weights={"value": settings.value_weight},
            threads=threads,
        )

    def rate_at(self, progress: float) -> float:
        """A decaying rate holds for half of the run, and then falls in a straight line."""
        share = min(1.0, _LOWEST_RATE + 2 * (1 - _LOWEST_RATE) * max(0.0, 1 - progress))
        return self._settings.learning_rate * (share if self._settings.schedule == "decay" else 1)

    def train(
        self, replay: Replay, steps: int, rate: float, rng: np.random.Generator, stop: ShouldStop
    ) -> dict[str, float]:
        """Takes at least one step. Returns the mean losses, and the steps taken."""
        self._network.optimizer.learning_rate = rate
        losses = defaultdict(list)
        for boards, targets in self.batches(replay, steps, rng):
            for name, loss in self._network.train_on_batch(
                boards, targets, return_dict=True
            ).items():
                losses[name].append(loss)
            if stop():
                break
        return {name: float(np.mean(each)) for name, each in losses.items()} | {
            "steps": len(losses["loss"])
        }

    def batches(
        self, replay: Replay, steps: int, rng: np.random.Generator
    ) -> Iterator[tuple[Floats, list[Floats]]]:
        size, spec = self._settings.batch_size, self._game.spec
        cells, moves, _ = spec.symmetries
        destinations, choices = np.argsort(moves), len(moves) if self._settings.symmetries else 1
        block = max(1, _NUMBERS_AT_ONCE // (size * math.prod(spec.observation_shape)))
        for done in range(0, steps, block):
            drawn = replay.sample(min(block, steps - done) * size, rng)
            order = rng.permutation(len(drawn)).reshape(-1, size)
            sparse = drawn.starts, drawn.move_counts, drawn.moves, drawn.shares
            for rows, turns in zip(order, rng.integers(choices, size=order.shape), strict=True):
                plain = drawn.boards[rows].astype(np.float32).reshape(size, cells.shape[1], -1)
                boards, pi = (
                    np.empty_like(plain),
                    np.full((size, spec.actions), ILLEGAL, np.float32),
                )
                _turn(plain, rows, *sparse, turns, cells, destinations, boards, pi)
                yield boards.reshape(size, *spec.observation_shape), [pi, drawn.values[rows]]


@kernel
def _turn(
    plain: Floats,
    rows: Integers,
    starts: Integers,
    counts: Integers,
    moves: NDArray[Any],
    shares: Floats,
    turns: Integers,
    cells: Integers,
    destinations: Integers,
    boards: Floats,
    pi: Floats,
) -> None:
    for i in range(len(rows)):
        for cell in range(plain.shape[1]):
            for channel in range(plain.shape[2]):
                boards[i, cell, channel] = plain[i, cells[turns[i], cell], channel]
        for entry in range(starts[rows[i]], starts[rows[i]] + counts[rows[i]]):
            pi[i, destinations[turns[i], moves[entry]]] = shares[entry]
