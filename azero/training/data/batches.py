"""Training batches from the replay buffer, with a random symmetry for data augmentation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import kernel
from azero.game.base import Floats, GameSpec, Integers
from azero.training.data.examples import Examples
from azero.training.data.replay_buffer import ReplayBuffer

ILLEGAL = -1.0  # in a policy target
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
        pi = np.full((len(rows), self.spec.actions), ILLEGAL, np.float32)
        sparse = drawn.starts, drawn.move_counts, drawn.moves, drawn.shares
        _transform_policies(rows, sparse, symmetry, self._destinations, pi)
        boards, targets = self._transformed(drawn.boards[rows], symmetry), [pi, drawn.values[rows]]
        if not self.with_changes:
            return Batch(boards, targets, None)
        changes = drawn.changes[rows]
        is_known = changes.reshape(len(rows), -1).any(axis=1)
        return Batch(
            boards, [*targets, self._transformed(changes, symmetry)], {"changes": is_known}
        )

    def _transformed(self, boards: NDArray[Any], symmetry: Integers) -> Floats:
        cells = self.spec.symmetries.cells
        plain = boards.astype(np.float32).reshape(len(boards), cells.shape[1], -1)
        transformed = np.empty_like(plain)
        _transform_cells(plain, symmetry, cells, transformed)
        return transformed.reshape(boards.shape)


@kernel
def _transform_cells(
    plain: Floats, symmetry: Integers, cells: Integers, transformed: Floats
) -> None:
    for i in range(len(plain)):
        for cell in range(plain.shape[1]):
            for channel in range(plain.shape[2]):
                transformed[i, cell, channel] = plain[i, cells[symmetry[i], cell], channel]


@kernel
def _transform_policies(
    rows: Integers, sparse: Any, symmetry: Integers, destinations: Integers, pi: Floats
) -> None:
    starts, counts, moves, shares = sparse
    for i in range(len(rows)):
        for entry in range(starts[rows[i]], starts[rows[i]] + counts[rows[i]]):
            pi[i, destinations[symmetry[i], moves[entry]]] = shares[entry]
