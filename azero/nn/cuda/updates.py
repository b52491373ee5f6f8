"""An optimiser's step on a GPU. All weights are laid end to end, so that it takes few kernels."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise, product
from typing import NamedTuple

import numpy as np

from azero.nn import eigenbases
from azero.nn.arrays import Array, device_of, namespace
from azero.nn.cuda import launching
from azero.nn.cuda.graphs import Graphs
from azero.nn.cuda.kernels import copier
from azero.nn.cuda.launching import launch, source
from azero.nn.cuda.transfers import send
from azero.nn.ties import Ties

_BLOCK = 32, 8  # columns and rows, as in `updates.cu`
_ROWS_A_THREAD = 4


class Operands(NamedTuple):
    weight: Array
    gradient: Array
    state: list[Array]  # the arrays of the weight's shape, and then any others
    ties: Ties | None


class GpuUpdatePlan:
    def __init__(
        self, update: Callable[..., None], operands: Sequence[Operands], states: int, factors: int
    ) -> None:
        """`update` is the plain arithmetic. It gets the first `states` arrays of each state."""
        xp = namespace(operands[0].weight)
        self._graphs = Graphs()
        self._factors = xp.zeros(factors, dtype=xp.float32)
        self._update = update
        self._arrays = [(own.gradient, own.weight, *own.state[:states]) for own in operands]
        bounds = list(pairwise(_starts(operands)))
        self._flat = flat = xp.empty((2 + states, bounds[-1][1]), dtype=xp.float32)
        pairs = [
            (kind, array, flat[kind, start:end])
            for own, (start, end) in zip(self._arrays, bounds, strict=True)
            for kind, array in enumerate(own)
        ]
        self._gather = copier([(array, part) for _, array, part in pairs])
        self._scatter = copier([(part, array) for kind, array, part in pairs if kind])
        self._ties = AllTies(operands)
        self._graph, _ = self._graphs.capture(self._step)

    def _step(self) -> None:
        gradient, weight, *state = self._flat
        self._gather()
        self._ties.average(gradient)
        self._update(weight, gradient, state, *self._factors)
        self._ties.average(weight)
        self._scatter()

    def __call__(self, factors: Sequence[float]) -> None:
        send(np.array(factors, np.float32), self._factors)  # which is read before this returns
        self._graph.launch()


class AllTies:
    def __init__(self, operands: Sequence[Operands]) -> None:
        members: list[Array] = [np.zeros(0, int)]
        sizes: list[Array] = [np.zeros(1, int)]
        for own, start in zip(operands, _starts(operands), strict=False):
            if own.ties:
                members.append(start + np.argsort(own.ties.groups, kind="stable"))
                sizes.append(np.bincount(own.ties.groups))
        put = device_of(operands[0].weight).put
        self._members = put(np.concatenate(members, dtype=np.int32))
        self._starts = put(np.cumsum(np.concatenate(sizes), dtype=np.int32))

    def average(self, flat: Array) -> None:
        if groups := len(self._starts) - 1:
            blocks = math.ceil(groups / math.prod(_BLOCK))
            _launch("average_groups", blocks, groups, self._starts, self._members, flat)


class AllBases:
    """It reads the bases where they are, so it follows when they are renewed."""

    def __init__(self, operands: Sequence[Operands], bases: Sequence[Sequence[Array]]) -> None:
        self._bases = bases
        parts: list[list[tuple[int, ...]]] = [[] for _ in eigenbases.AXES]
        for own, start, own_bases in zip(operands, _starts(operands), bases, strict=False):
            for axis, basis in enumerate(own_bases):
                side = len(basis)
                rows = own.weight.size // side
                firsts = range(0, rows, _BLOCK[1] * _ROWS_A_THREAD), range(0, side, _BLOCK[0])
                facts = launching.address(basis), start, side, rows
                parts[axis] += [(*facts, *first) for first in product(*firsts)]
        put = device_of(operands[0].weight).put
        self._tables = [put(np.array(own, np.int64)) for own in parts if own]

    def turned(self, flat: Array, back: bool) -> Array:
        """`eigenbases.turned` for each weight, in place."""
        stages = flat, launching.empty(flat, flat.size), launching.empty(flat, flat.size), flat
        for table, (x, y) in zip(self._tables, pairwise(stages), strict=False):
            _launch("turn_axis", len(table), table, x, y, back)
        return flat


def _starts(operands: Sequence[Operands]) -> list[int]:
    """The last is the end of them all."""
    return list(accumulate((own.weight.size for own in operands), initial=0))


def _launch(name: str, blocks: int, *arguments: object) -> None:
    text = source("updates.cu", longest_axis=eigenbases.LONGEST_AXIS, rows_a_thread=_ROWS_A_THREAD)
    launch(text, name, (blocks,), _BLOCK, *arguments)
