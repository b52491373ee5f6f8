"""The evaluation cache. Its key is a hash of the observation, reduced by symmetry."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import inlined, kernel
from azero.core.seeds import derive, derive_all
from azero.game.compiled.loops import copy
from azero.game.layout import Transforms
from azero.game.spec import Floats, GameSpec, Integers

Answers = tuple[Floats, Floats]  # logits and values

_HASH, _SYMMETRY, _MISS, QUERY = range(4)  # the columns of the table of queries, and their number


class Table(NamedTuple):
    # For each of the game's symmetries:
    sources: NDArray[np.uint32]  # where each number of the board comes from
    moves: Integers
    factors: Integers  # of each number, in the hash of the turned board
    short_factors: NDArray[np.uint32]
    words: NDArray[np.uint32]  # room for the numbers of one board
    hashes: Integers  # [slot]; a new entry replaces the one in its slot
    waiting: NDArray[np.int32]  # [slot]: 1 + its place among this batch's misses, or 0
    answers: Floats  # [slot, logits and then values]


class Cache:
    """The network only ever sees the canonical form of a board, so a hit changes no result.

    A cache belongs to one thread and one set of weights. With no megabytes, it must not be asked.
    """

    def __init__(
        self, spec: GameSpec, megabytes: float, symmetries: bool = True, extras: int = 0
    ) -> None:
        self._spec = spec
        self._is_incomplete = False
        transforms = spec.symmetries if symmetries else Transforms.none(spec.actions)
        self._values = spec.value_count + extras
        width = spec.actions + self._values
        slots = math.ceil(megabytes * 2**20 / (4 * width + 12))
        sources = transforms.sources(math.prod(spec.observation_shape))
        factors = (derive_all(0, np.arange(sources.shape[1])) | 1)[np.argsort(sources)]
        self._table = Table(
            sources=sources,
            moves=transforms.moves,
            factors=factors,
            short_factors=factors.astype(np.uint32),
            words=np.empty(sources.shape[1], np.uint32),
            hashes=np.zeros(slots, np.int64),
            waiting=np.zeros(slots, np.int32),
            answers=np.empty((slots, width), np.float32),
        )

    def table(self) -> Table:
        table = self._table
        if self._is_incomplete:  # an interrupt has left keys without their answers
            table.hashes[table.waiting != 0] = 0
            table.waiting[:] = 0
            self._is_incomplete = False
        return table

    def look_up(self, boards: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the boards that it lacks, and logits and values that `store` will complete."""
        table = self.table()
        count = len(boards)
        flat = boards.reshape(count, math.prod(boards.shape[1:]))
        missed = np.empty_like(flat)
        logits = np.empty((count, self._spec.actions), np.float32)
        values = np.empty((count, self._values), np.float32)
        self._queries = np.empty((count, QUERY), np.int64)
        self._answers = logits, values
        self._is_incomplete = True
        misses = look_up(table, flat, self._queries, missed, self._answers)
        self._is_incomplete = misses > 0
        return missed[:misses].reshape(-1, *boards.shape[1:]), logits, values

    def store(self, logits: Floats, values: Floats) -> None:
        """Take the network's answers for the boards that the last `look_up` lacked."""
        fresh = np.ascontiguousarray(logits, np.float32), np.ascontiguousarray(values, np.float32)
        store(self._table, fresh, self._queries, self._answers)
        self._is_incomplete = False


@inlined
def _canonical(table: Table, board: Floats) -> tuple[int, int]:
    """Return the hash of the canonical board, and the symmetry that gives that.

    It is the one with the smallest 32-bit hash, of which a vector holds twice as many.
    """
    bits = board.view(np.uint32)
    words = table.words
    for place in range(len(words)):
        # The low bits of a round float are zero, and would waste those of the product.
        words[place] = bits[place] ^ (bits[place] >> 16) ^ (bits[place] >> 24)
    best = 0
    smallest = np.uint32(0)
    for symmetry in range(len(table.short_factors)):
        short_factors = table.short_factors[symmetry]
        short = np.uint32(0)
        for place in range(len(words)):
            short = np.uint32(short + short_factors[place] * words[place])
        if not symmetry or short < smallest:
            best = symmetry
            smallest = short
    factors = table.factors[best]
    total = 0
    for place in range(len(words)):
        total += factors[place] * np.int64(words[place])
    return derive(total, 0), best


@inlined
def _turn(board: Floats, sources: NDArray[np.uint32], out: Floats) -> None:
    for place in range(len(sources)):
        out[place] = board[sources[place]]


@inlined
def _slot(table: Table, key: int) -> int:
    return (key & (2**63 - 1)) % len(table.hashes)


@inlined
def _answer(logits: Floats, values: Floats, moves: Integers, answers: Answers, row: int) -> None:
    """Write the answer for a canonical board into that row, for the board that was asked."""
    for move in range(len(moves)):
        answers[0][row, moves[move]] = logits[move]
    for i in range(len(values)):
        answers[1][row, i] = values[i]


@kernel
def look_up(
    table: Table, boards: Floats, queries: Integers, missed: Floats, answers: Answers
) -> int:
    """Answer the hits. Put each other board in `missed`, once, and return how many there are."""
    actions = table.moves.shape[1]
    for row in range(len(queries)):
        queries[row, _HASH], queries[row, _SYMMETRY] = _canonical(table, boards[row])
    misses = 0
    for row in range(len(queries)):
        key = queries[row, _HASH]
        symmetry = queries[row, _SYMMETRY]
        slot = _slot(table, key)
        if table.hashes[slot] != key:
            _turn(boards[row], table.sources[symmetry], missed[misses])
            misses += 1
            table.hashes[slot] = key
            table.waiting[slot] = misses
        if not table.waiting[slot]:
            known = table.answers[slot]
            _answer(known[:actions], known[actions:], table.moves[symmetry], answers, row)
        queries[row, _MISS] = table.waiting[slot] - 1
    return misses


@kernel
def store(table: Table, fresh: Answers, queries: Integers, answers: Answers) -> None:
    """Take the network's answers for the misses, and answer the queries that wait for them."""
    logits, values = fresh
    for row in range(len(queries)):
        miss = queries[row, _MISS]
        slot = _slot(table, queries[row, _HASH])
        if miss >= 0:
            _answer(logits[miss], values[miss], table.moves[queries[row, _SYMMETRY]], answers, row)
            if table.waiting[slot] == miss + 1:
                table.waiting[slot] = 0
                copy(logits[miss], table.answers[slot])
                copy(values[miss], table.answers[slot, logits.shape[1] :])
