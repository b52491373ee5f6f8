"""Training batches from the replay buffer, with a random symmetry for data augmentation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import short_kernel
from azero.game.base import Floats, GameSpec, Integers
from azero.training.data.examples import Examples
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.policy_loss import ILLEGAL

_NUMBERS_AT_ONCE = 1 << 22  # in the boards that are drawn from the buffer together


class Batch(NamedTuple):
    boards: Floats
    targets: list[Floats]  # the policy, the value, and maybe the changes
    sample_weights: dict[str, Any] | None


@dataclass(frozen=True)
class Batches:
    spec: GameSpec
    size: int
    symmetries: bool
    with_changes: bool

    @cached_property
    def _destinations(self) -> Integers:
        return np.argsort(self.spec.symmetries.moves)

    @cached_property
    def _sources(self) -> NDArray[np.uint32]:
        """For each symmetry, where each number of a transformed board comes from."""
        cells, numbers = self.spec.symmetries.cells, math.prod(self.spec.observation_shape)
        places = np.arange(numbers, dtype=np.uint32).reshape(cells.shape[1], -1)
        return places[cells].reshape(len(cells), numbers)

    def draw(self, replay: ReplayBuffer, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        size, spec = self.size, self.spec
        choices = len(spec.symmetries.moves) if self.symmetries else 1
        block = max(1, _NUMBERS_AT_ONCE // (size * math.prod(spec.observation_shape)))
        for done in range(0, steps, block):
            drawn = replay.sample(min(block, steps - done) * size, rng)
            order = rng.permutation(len(drawn)).reshape(-1, size)
            for rows, symmetry in zip(order, rng.integers(choices, size=order.shape), strict=True):
                yield self._batch(drawn, rows, symmetry)

    def _batch(self, drawn: Examples, rows: Integers, symmetry: Integers) -> Batch:
        pi = np.empty((len(rows), self.spec.actions), np.float32)
        sparse = drawn.starts, drawn.move_counts, drawn.moves, drawn.shares
        _transform_policies(rows, sparse, symmetry, self._destinations, pi)
        boards, targets = self._transformed(drawn.boards, rows, symmetry), [pi, drawn.values[rows]]
        if not self.with_changes:
            return Batch(boards, targets, None)
        changes = self._transformed(drawn.changes, rows, symmetry)
        return Batch(boards, [*targets, changes], {"changes": drawn.has_changes[rows]})

    def _transformed(self, boards: NDArray[Any], rows: Integers, symmetry: Integers) -> Floats:
        transformed = np.empty((len(rows), self._sources.shape[1]), np.float32)
        _gather(boards.reshape(len(boards), -1), rows, symmetry, self._sources, transformed)
        return transformed.reshape(-1, *boards.shape[1:])


@short_kernel
def _gather(
    boards: NDArray[Any], rows: Integers, symmetry: Integers, sources: NDArray[Any], out: Floats
) -> None:
    for i in range(len(rows)):
        board, places = boards[rows[i]], sources[symmetry[i]]
        for place in range(len(places)):
            out[i, place] = board[places[place]]


@short_kernel
def _transform_policies(
    rows: Integers, sparse: Any, symmetry: Integers, destinations: Integers, pi: Floats
) -> None:
    starts, counts, moves, shares = sparse
    for i in range(len(rows)):
        for move in range(pi.shape[1]):
            pi[i, move] = ILLEGAL
        for entry in range(starts[rows[i]], starts[rows[i]] + counts[rows[i]]):
            pi[i, destinations[symmetry[i], moves[entry]]] = shares[entry]
