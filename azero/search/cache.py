"""The evaluation cache. Its key is a hash of the observation, reduced by symmetry."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import inlined, kernel
from azero.core.seeds import derive, derive_all
from azero.game.layout import Transforms
from azero.game.spec import Floats, GameSpec, Integers

Bits = NDArray[np.int32]  # float32 values, seen as integers

_HASH, _SYMMETRY, _MISS = range(3)  # the rows of the table of queries


class _Table(NamedTuple):
    cells: Integers  # the game's symmetries
    moves: Integers
    factors: Integers  # [value of the observation, symmetry]
    hashes: Integers  # [slot]; a new entry replaces the one in its slot
    waiting: NDArray[np.int32]  # [slot]: 1 + its place among this batch's misses, or 0
    answers: Floats  # [slot, A + value_count]


class Cache:
    """The network only ever sees the canonical form of a board, so a hit changes no result.

    A cache belongs to one thread and one set of weights.
    """

    def __init__(self, spec: GameSpec, megabytes: float, symmetries: bool = True) -> None:
        self._spec = spec
        self._is_incomplete = False
        cells, moves, _ = spec.symmetries if symmetries else Transforms.none(spec.actions)
        width = spec.actions + spec.value_count
        slots = max(1, int(megabytes * 2**20) // (4 * width + 12))
        keys = derive_all(0, np.arange(math.prod(spec.observation_shape))) | 1
        keys = keys.reshape(cells.shape[1], -1)
        factors = np.stack([keys[np.argsort(symmetry)].ravel() for symmetry in cells], axis=1)
        self._table = _Table(
            cells=cells,
            moves=moves,
            factors=factors,
            hashes=np.zeros(slots, np.int64),
            waiting=np.zeros(slots, np.int32),
            answers=np.empty((slots, width), np.float32),
        )

    def look_up(self, boards: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the boards that it lacks, and logits and values that `store` will complete."""
        table = self._table
        count = len(boards)
        if self._is_incomplete:  # an interrupt has left keys without their answers
            table.hashes[table.waiting != 0] = 0
            table.waiting[:] = 0
        bits = boards.reshape(count, table.cells.shape[1], -1).view(np.int32)
        queries = np.empty((3, count), np.int64)
        missed = np.empty_like(bits)
        logits = np.empty((count, self._spec.actions), np.float32)
        values = np.empty((count, self._spec.value_count), np.float32)
        sums = np.empty(len(table.cells), np.int64)
        self._pending = (queries, logits, values)
        self._is_incomplete = True
        misses = _look_up(table, bits, sums, queries, missed, logits, values)
        self._is_incomplete = misses > 0
        return missed[:misses].view(np.float32).reshape(-1, *boards.shape[1:]), logits, values

    def store(self, logits: Floats, values: Floats) -> None:
        """Take the network's answers for the boards that the last `look_up` lacked."""
        _store(self._table, np.concatenate([logits, values], axis=1), *self._pending)
        self._is_incomplete = False


@inlined
def _canonical(table: _Table, board: Bits, sums: Integers) -> tuple[int, int]:
    """Return the smallest hash over the symmetries of the board, and that symmetry."""
    for symmetry in range(len(sums)):
        sums[symmetry] = 0
    for cell in range(board.shape[0]):
        for channel in range(board.shape[1]):
            if board[cell, channel]:
                scrambled = derive(board[cell, channel], 0)
                place = cell * board.shape[1] + channel
                for symmetry in range(len(sums)):
                    sums[symmetry] += table.factors[place, symmetry] * scrambled
    best = 0
    for symmetry in range(len(sums)):
        best = symmetry if sums[symmetry] < sums[best] else best
    return derive(sums[best], 0), best


@inlined
def _slot(table: _Table, key: int) -> int:
    return (key & (2**63 - 1)) % len(table.hashes)


@inlined
def _copy_answer(answer: Floats, moves: Integers, logits: Floats, values: Floats) -> None:
    for move in range(len(moves)):
        logits[moves[move]] = answer[move]
    for i in range(len(values)):
        values[i] = answer[len(moves) + i]


@kernel
def _look_up(
    table: _Table,
    boards: Bits,
    sums: Integers,
    queries: Integers,
    missed: Bits,
    logits: Floats,
    values: Floats,
) -> int:
    """Answer the hits. Put each other board in `missed`, once, and return how many there are."""
    misses = 0
    for row in range(len(boards)):
        key, symmetry = _canonical(table, boards[row], sums)
        slot = _slot(table, key)
        if table.hashes[slot] != key:
            for cell in range(boards.shape[1]):
                for channel in range(boards.shape[2]):
                    missed[misses, cell, channel] = boards[
                        row, table.cells[symmetry, cell], channel
                    ]
            misses += 1
            table.hashes[slot] = key
            table.waiting[slot] = misses
        if not table.waiting[slot]:
            _copy_answer(table.answers[slot], table.moves[symmetry], logits[row], values[row])
        queries[_HASH, row] = key
        queries[_SYMMETRY, row] = symmetry
        queries[_MISS, row] = table.waiting[slot] - 1
    return misses


@kernel
def _store(table: _Table, fresh: Floats, queries: Integers, logits: Floats, values: Floats) -> None:
    for row in range(queries.shape[1]):
        miss = queries[_MISS, row]
        slot = _slot(table, queries[_HASH, row])
        if miss >= 0:
            _copy_answer(
                fresh[miss], table.moves[queries[_SYMMETRY, row]], logits[row], values[row]
            )
            if table.waiting[slot] == miss + 1:
                table.waiting[slot] = 0
                for i in range(fresh.shape[1]):
                    table.answers[slot, i] = fresh[miss, i]
