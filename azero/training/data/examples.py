"""Training examples in memory. Policies are sparse, so their size follows the legal moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import kernel
from azero.game.spec import Floats, Integers, Mask

SparsePolicies = tuple[Integers, NDArray[Any], Floats]  # `move_counts`, `moves` and `shares`

TARGET = "target:"  # before the name of a further output, in a file
_COLUMNS = "boards", "movers", "values", "move_counts", "moves", "shares", "has_targets"


@dataclass(frozen=True)
class Examples:
    boards: NDArray[Any]  # [N, *observation_shape]
    movers: Integers  # [N]
    values: Floats  # [N, value_count], from the mover on
    move_counts: Integers  # [N]: how many of the rows below belong to each example
    moves: NDArray[np.int32]  # the legal moves
    shares: Floats  # the policy target of each
    has_targets: Mask  # [N]: whether its row of `targets` counts
    targets: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # of any further outputs

    def __len__(self) -> int:
        return len(self.boards)

    def arrays(self) -> dict[str, NDArray[Any]]:
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return columns | {TARGET + name: array for name, array in self.targets.items()}

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Examples":
        names = [name.removeprefix(TARGET) for name in arrays if name.startswith(TARGET)]
        targets = {name: arrays[TARGET + name] for name in names}
        return cls(**{name: arrays[name] for name in _COLUMNS}, targets=targets)

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        arrays = [part.arrays() for part in parts]
        columns = {name: np.concatenate([own[name] for own in arrays]) for name in arrays[0]}
        return cls.of_arrays(columns)

    @classmethod
    def merge(cls, parts: Sequence["Examples"], order: Integers) -> "Examples":
        """Return `join(parts).take(order)` for a permutation, with half of the copying."""
        counts = np.concatenate([p.move_counts for p in parts])[order]
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        starts = np.cumsum(counts) - counts
        by_part = np.split(places, np.cumsum([len(part) for part in parts[:-1]]))
        columns = [part.arrays() for part in parts]
        merged = {}
        for name in columns[0]:
            arrays = [own[name] for own in columns]
            shape = (sum(map(len, arrays)), *arrays[0].shape[1:])
            dtype = np.result_type(*arrays)
            out = np.empty(shape, dtype)
            merged[name] = out
            for part, array, rows in zip(parts, arrays, by_part, strict=True):
                if name in ("moves", "shares"):
                    _scatter_runs(array, part.move_counts, starts[rows], out)
                else:
                    out[rows] = array
        return cls.of_arrays(merged)

    @classmethod
    def from_sparse(
        cls, boards: Floats, movers: Integers, values: Floats, policies: SparsePolicies
    ) -> "Examples":
        counts, moves, shares = policies
        return cls(
            boards=compact(boards),
            movers=movers,
            values=values,
            move_counts=counts,
            moves=moves.astype(np.int32),
            shares=shares,
            has_targets=np.zeros(len(boards), np.bool_),
        )

    @classmethod
    def from_dense(
        cls, boards: Floats, movers: Integers, values: Floats, pi: Floats, legal: Mask
    ) -> "Examples":
        policies = legal.sum(axis=1), np.nonzero(legal)[1], pi[legal]
        return cls.from_sparse(boards, movers, values, policies)

    def to_dense(self, actions: int) -> tuple[Floats, Mask]:
        """Return `pi` and `legal`, each [N, A]."""
        pi = np.zeros((len(self), actions), np.float32)
        legal = np.zeros((len(self), actions), bool)
        rows = np.repeat(np.arange(len(self)), self.move_counts)
        pi[rows, self.moves] = self.shares
        legal[rows, self.moves] = True
        return pi, legal

    @cached_property
    def starts(self) -> Integers:
        """Where each example's moves begin."""
        return np.cumsum(self.move_counts) - self.move_counts

    def take(self, rows: Integers) -> "Examples":
        counts = self.move_counts[rows]
        shifts = self.starts[rows] - (np.cumsum(counts) - counts)
        entries = np.repeat(shifts, counts) + np.arange(counts.sum())
        return Examples(
            boards=self.boards[rows],
            movers=self.movers[rows],
            values=self.values[rows],
            move_counts=counts,
            moves=self.moves[entries],
            shares=self.shares[entries],
            has_targets=self.has_targets[rows],
            targets={name: array[rows] for name, array in self.targets.items()},
        )


def compact(boards: NDArray[Any]) -> NDArray[Any]:
    """Return the boards as bytes if that loses nothing."""
    if boards.dtype == np.int8:
        return boards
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
