"""Training batches from the replay, with each example under a random symmetry."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.game.base import Floats, GameSpec, Integers
from azero.jit import kernel
from azero.training.examples import Examples
from azero.training.replay import Replay

ILLEGAL = -1.0  # in a policy target
_NUMBERS_AT_ONCE = 1 << 22  # in the boards that are drawn from the replay together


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

    def draw(self, replay: Replay, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        size, spec = self.size, self.spec
        choices = len(spec.symmetries.moves) if self.symmetries else 1
        block = max(1, _NUMBERS_AT_ONCE // (size * math.prod(spec.observation_shape)))
        for done in range(0, steps, block):
            drawn = replay.sample(min(block, steps - done) * size, rng)
            order = rng.permutation(len(drawn)).reshape(-1, size)
            for rows, turns in zip(order, rng.integers(choices, size=order.shape), strict=True):
                yield self._batch(drawn, rows, turns)

    def _batch(self, drawn: Examples, rows: Integers, turns: Integers) -> Batch:
        pi = np.full((len(rows), self.spec.actions), ILLEGAL, np.float32)
        sparse = drawn.starts, drawn.move_counts, drawn.moves, drawn.shares
        _turn_policies(rows, *sparse, turns, self._destinations, pi)
        boards, targets = self._turned(drawn.boards[rows], turns), [pi, drawn.values[rows]]
        if not self.with_changes:
            return Batch(boards, targets, None)
        changes = drawn.changes[rows]
        is_known = changes.reshape(len(rows), -1).any(axis=1)
        return Batch(boards, [*targets, self._turned(changes, turns)], {"changes": is_known})

    def _turned(self, boards: NDArray[Any], turns: Integers) -> Floats:
        cells = self.spec.symmetries.cells
        plain = boards.astype(np.float32).reshape(len(boards), cells.shape[1], -1)
        turned = np.empty_like(plain)
        _turn_cells(plain, turns, cells, turned)
        return turned.reshape(boards.shape)


@kernel
def _turn_cells(plain: Floats, turns: Integers, cells: Integers, turned: Floats) -> None:
    for i in range(len(plain)):
        for cell in range(plain.shape[1]):
            for channel in range(plain.shape[2]):
                turned[i, cell, channel] = plain[i, cells[turns[i], cell], channel]


@kernel
def _turn_policies(
    rows: Integers,
    starts: Integers,
    counts: Integers,
    moves: NDArray[Any],
    shares: Floats,
    turns: Integers,
    destinations: Integers,
    pi: Floats,
) -> None:
    for i in range(len(rows)):
        for entry in range(starts[rows[i]], starts[rows[i]] + counts[rows[i]]):
            pi[i, destinations[turns[i], moves[entry]]] = shares[entry]
