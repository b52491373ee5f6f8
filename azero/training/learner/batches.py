"""Training batches from the replay buffer, with a random symmetry for data augmentation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import short_kernel
from azero.game.spec import Floats, GameSpec, Integers
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.learner.policy_loss import ILLEGAL

_NUMBERS_AT_ONCE = 1 << 19  # in the boards and policies that are drawn together, to stay in cache

Placement = tuple[Integers, Integers, Integers]  # of each example: its row, place and symmetry


class Batch(NamedTuple):
    boards: Floats
    targets: list[Floats]  # the policy, the value, and maybe the changes
    sample_weights: dict[str, Any] | None

    def rows(self, rows: slice) -> "Batch":
        weights = self.sample_weights and {k: each[rows] for k, each in self.sample_weights.items()}
        return Batch(self.boards[rows], [target[rows] for target in self.targets], weights)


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
        cells = self.spec.symmetries.cells
        numbers = math.prod(self.spec.observation_shape)
        places = np.arange(numbers, dtype=np.uint32).reshape(cells.shape[1], -1)
        return places[cells].reshape(len(cells), numbers)

    def draw(self, replay: ReplayBuffer, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        """A batch's memory is used again for later ones."""
        numbers = self.size * (math.prod(self.spec.observation_shape) + self.spec.actions)
        together = max(1, min(steps, _NUMBERS_AT_ONCE // numbers))
        block = self._empty(together * self.size)
        for step in range(steps):
            first = step % together * self.size
            if not first:
                self._fill(block, replay, rng)
            yield block.rows(slice(first, first + self.size))

    def _empty(self, count: int) -> Batch:
        boards = np.empty((count, *self.spec.observation_shape), np.float32)
        widths = self.spec.actions, self.spec.value_count
        targets = [np.empty((count, width), np.float32) for width in widths]
        if not self.with_changes:
            return Batch(boards, targets, None)
        return Batch(boards, [*targets, np.empty_like(boards)], {"changes": np.empty(count)})

    def _fill(self, block: Batch, replay: ReplayBuffer, rng: np.random.Generator) -> None:
        boards, (pi, values, *changes), weights = block
        choices = len(self.spec.symmetries.moves) if self.symmetries else 1
        symmetries = rng.integers(choices, size=len(boards))
        for part, rows, places in replay.sample(len(boards), rng):
            placement = rows, places, symmetries[places]
            sparse = part.starts, part.move_counts, part.moves, part.shares
            _transform_policies(placement, sparse, self._destinations, pi)
            for own, out in zip([part.boards, part.changes], [boards, *changes], strict=False):
                flat = own.reshape(len(own), -1)
                flat_out = out.reshape(len(out), -1)
                _transform_boards(placement, flat, self._sources, flat_out)
            values[places] = part.values[rows]
            if weights:
                weights["changes"][places] = part.has_changes[rows]


@short_kernel
def _transform_boards(
    placement: Placement, boards: NDArray[Any], sources: NDArray[Any], out: Floats
) -> None:
    rows, places, symmetries = placement
    for i in range(len(rows)):
        board = boards[rows[i]]
        order = sources[symmetries[i]]
        transformed = out[places[i]]
        for number in range(len(order)):
            transformed[number] = board[order[number]]


@short_kernel
def _transform_policies(
    placement: Placement, sparse: Any, destinations: Integers, pi: Floats
) -> None:
    rows, places, symmetries = placement
    starts, counts, moves, shares = sparse
    for i in range(len(rows)):
        policy = pi[places[i]]
        destination = destinations[symmetries[i]]
        for move in range(len(policy)):
            policy[move] = ILLEGAL
        for entry in range(starts[rows[i]], starts[rows[i]] + counts[rows[i]]):
            policy[destination[moves[entry]]] = shares[entry]
