"""Training examples in memory. Policies are sparse, so their size follows the legal moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import kernel
from azero.game.spec import Floats, Integers, Mask

SparsePolicies = tuple[Integers, NDArray[Any], Floats]  # `move_counts`, `moves` and `shares`


@dataclass(frozen=True)
class Examples:
    boards: NDArray[Any]  # [N, *observation_shape]
    movers: Integers  # [N]
    values: Floats  # [N, value_count], from the mover on
    move_counts: Integers  # [N]: how many of the rows below belong to each example
    moves: NDArray[np.int32]  # the legal moves
    shares: Floats  # the policy target of each
    changes: NDArray[np.int8]  # the auxiliary target: each number's direction until the end

    def __len__(self) -> int:
        return len(self.boards)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        columns = zip(*(part.arrays().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @classmethod
    def merge(cls, parts: Sequence["Examples"], order: Integers) -> "Examples":
        """Return `join(parts).take(order)` for a permutation, with half of the copying."""
        counts, places = np.concatenate([p.move_counts for p in parts])[order], np.empty_like(order)
        places[order], starts = np.arange(len(order)), np.cumsum(counts) - counts
        by_part, merged = np.split(places, np.cumsum([len(part) for part in parts[:-1]])), {}
        for name in cls.__dataclass_fields__:
            arrays = [getattr(part, name) for part in parts]
            shape, dtype = (sum(map(len, arrays)), *arrays[0].shape[1:]), np.result_type(*arrays)
            merged[name] = out = np.empty(shape, dtype)
            for part, array, rows in zip(parts, arrays, by_part, strict=True):
                if name in ("moves", "shares"):
                    _scatter_runs(array, part.move_counts, starts[rows], out)
                else:
                    out[rows] = array
        return cls(**merged)

    @classmethod
    def from_sparse(
        cls, boards: Floats, movers: Integers, values: Floats, policies: SparsePolicies
    ) -> "Examples":
        (counts, moves, shares), changes = policies, np.zeros(boards.shape, np.int8)
        return cls(compact(boards), movers, values, counts, moves.astype(np.int32), shares, changes)

    @classmethod
    def from_dense(
        cls, boards: Floats, movers: Integers, values: Floats, pi: Floats, legal: Mask
    ) -> "Examples":
        policies = legal.sum(axis=1), np.nonzero(legal)[1], pi[legal]
        return cls.from_sparse(boards, movers, values, policies)

    def to_dense(self, actions: int) -> tuple[Floats, Mask]:
        """Return `pi` and `legal`, each [N, A]."""
        pi, legal = np.zeros((len(self), actions), np.float32), np.zeros((len(self), actions), bool)
        rows = np.repeat(np.arange(len(self)), self.move_counts)
        pi[rows, self.moves], legal[rows, self.moves] = self.shares, True
        return pi, legal

    @cached_property
    def starts(self) -> Integers:
        """Where each example's moves begin."""
        return np.cumsum(self.move_counts) - self.move_counts

    @cached_property
    def has_changes(self) -> Mask:
        """Whether each example has an auxiliary target."""
        return np.asarray(self.changes.reshape(len(self), -1).any(axis=1))

    def take(self, rows: Integers) -> "Examples":
        counts = self.move_counts[rows]
        shifts = self.starts[rows] - (np.cumsum(counts) - counts)
        entries = np.repeat(shifts, counts) + np.arange(counts.sum())
        own = self.boards[rows], self.movers[rows], self.values[rows]
        policies = counts, self.moves[entries], self.shares[entries]
        return Examples(*own, *policies, self.changes[rows])


def compact(boards: Floats) -> NDArray[Any]:
    """Return the boards as bytes if that loses nothing."""
    with np.errstate(invalid="ignore"):  # what does not fit comes out different
        small = boards.astype(np.int8, order="C")
    return small if np.array_equal(small, boards) else np.ascontiguousarray(boards)


@kernel
def _scatter_runs(
    values: NDArray[Any], lengths: Integers, starts: Integers, out: NDArray[Any]
) -> None:
    read = 0
    for run in range(len(lengths)):
        for offset in range(lengths[run]):
            out[starts[run] + offset] = values[read + offset]
        read += lengths[run]
