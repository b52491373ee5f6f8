"""Training batches from the replay buffer, with a random symmetry for data augmentation."""

import math
from collections.abc import Collection, Iterator, Mapping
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
    targets: dict[str, Floats]  # by the name of the output
    sample_weights: dict[str, Floats]  # 0 where an example lacks the target of a further output

    def rows(self, rows: slice) -> "Batch":
        return Batch(
            boards=self.boards[rows],
            targets={name: each[rows] for name, each in self.targets.items()},
            sample_weights={name: each[rows] for name, each in self.sample_weights.items()},
        )


@dataclass(frozen=True)
class Batches:
    spec: GameSpec
    size: int
    symmetries: bool
    further: Mapping[str, tuple[int, ...]]  # the shapes of the outputs beside policy and value
    per_move: Collection[str] = ()  # those of them that turn as the policy does

    @cached_property
    def _destinations(self) -> Integers:
        return np.argsort(self.spec.symmetries.moves)

    @cached_property
    def _board_sources(self) -> NDArray[np.uint32]:
        return self._sources(self.spec.observation_shape)

    @cached_property
    def _further_sources(self) -> dict[str, NDArray[np.uint32]]:
        by_move = self.spec.symmetries.moves.astype(np.uint32)
        return {
            name: by_move if name in self.per_move else self._sources(shape)
            for name, shape in self.further.items()
        }

    def _sources(self, shape: tuple[int, ...]) -> NDArray[np.uint32]:
        """For each symmetry, say where each number comes from. Only a board is turned."""
        symmetries = self.spec.symmetries
        size = math.prod(shape)
        if shape[:2] != self.spec.observation_shape[:2]:
            return np.tile(np.arange(size, dtype=np.uint32), (len(symmetries.cells), 1))
        return symmetries.sources(size)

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
        shapes = {"policy": (self.spec.actions,), "value": (self.spec.value_count,), **self.further}
        return Batch(
            boards=np.empty((count, *self.spec.observation_shape), np.float32),
            targets={name: np.empty((count, *shape), np.float32) for name, shape in shapes.items()},
            sample_weights={name: np.empty(count, np.float32) for name in self.further},
        )

    def _fill(self, block: Batch, replay: ReplayBuffer, rng: np.random.Generator) -> None:
        boards, targets, weights = block
        choices = len(self.spec.symmetries.moves) if self.symmetries else 1
        symmetries = rng.integers(choices, size=len(boards))
        for part, rows, places in replay.sample(len(boards), rng):
            placement = rows, places, symmetries[places]
            sparse = part.starts, part.move_counts, part.moves, part.shares
            _transform_policies(placement, sparse, self._destinations, targets["policy"])
            _transform(placement, part.boards, self._board_sources, boards)
            targets["value"][places] = part.values[rows]
            for name, sources in self._further_sources.items():
                if name in part.targets:
                    _transform(placement, part.targets[name], sources, targets[name])
                    weights[name][places] = part.has_targets[rows]
                else:
                    targets[name][places] = 0
                    weights[name][places] = 0


def _transform(
    placement: Placement, rows: NDArray[Any], sources: NDArray[Any], out: Floats
) -> None:
    _transform_boards(placement, rows.reshape(len(rows), -1), sources, out.reshape(len(out), -1))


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
