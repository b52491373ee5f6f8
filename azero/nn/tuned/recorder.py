"""Buffers, and the recorder that hands them out while layers are written to a tape."""

from __future__ import annotations

import math
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from azero.nn.kernels import channelwise, memory
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.tape import Advancing, Hook, PerBoard, Tape
from azero.nn.layer import Weight

Value = TypeVar("Value")
Places = NDArray[np.int64]

_SHORTEST_RUN = 16  # on average, for a loop over each run to be worth its start


class Deferred(NamedTuple):
    """A call that has yet to fill a buffer, which is its last argument."""

    recorder: Recorder
    function: Callable[..., None]
    arguments: tuple[Any, ...]
    is_kept: bool  # or else it is cheaper to compute again than to store


class Buffer:
    """A tensor for a group of boards, with its last axis padded to whole vectors."""

    def __init__(self, shape: tuple[int, ...], array: Floats) -> None:
        self.shape = shape  # of one board, without padding
        self.pitch, self.size = array.shape[-1], array[0].size  # of one board, with padding
        self.gradient: Buffer | None = None
        self.needs_gradient, self.is_rectified = True, False
        self.deferred: Deferred | None = None
        self.hook: Hook | None = None  # follows each board, if a convolution has written them
        self._array = array

    @property
    def array(self) -> Floats:
        """The values, as [board, ..., pitch]."""
        if deferred := self.deferred:
            self.deferred = None
            deferred.recorder.call(deferred.function, *deferred.arguments, self._array)
        return self._array

    @property
    def rows(self) -> PerBoard:
        return PerBoard(math.prod(self.shape[:-1]))

    @property
    def places(self) -> Places:
        """Where each real value of a board lies."""
        positions = np.arange(self.size).reshape(*self.shape[:-1], self.pitch)
        return positions[..., : self.shape[-1]]

    def view(self) -> Floats:
        """Return the values without their padding, for a step in Python."""
        return self.array[..., : self.shape[-1]]


@dataclass
class Team:
    """What the threads of one plan share."""

    size: int = 1
    batch: int = 0
    quantize: bool = False  # whether inference may use 8-bit convolutions
    approximate: bool = False  # whether convolutions may use larger tiles, or train in bfloat16
    shared: dict[Hashable, Any] = field(default_factory=dict)
    before_each_pass: list[Callable[[], None]] = field(default_factory=list)
    gradient_parts: defaultdict[Weight, list[Floats]] = field(
        default_factory=lambda: defaultdict(list)
    )


class Recorder:
    """Writes one thread's tape. Memory is reused once the recording code has let go of it."""

    def __init__(
        self, boards: int, training: bool, team: Team, thread: int = 0, first: int = 0
    ) -> None:
        self.boards, self.training, self.team, self.thread = boards, training, team, thread
        self.rows = slice(first, first + boards)  # this thread's part of the batch
        self.stages = [Tape()]
        self._free: defaultdict[int, list[Floats]] = defaultdict(list)  # by size

    @property
    def tape(self) -> Tape:
        return self.stages[-1]

    def call(self, function: Callable[..., None], *arguments: Any) -> None:
        self.tape.call(function, *map(_unowned, arguments))

    def defer(
        self, function: Callable[..., None], *arguments: Any, is_kept: bool = False
    ) -> Buffer:
        """Return a buffer like the first among the arguments, for the function to fill when needed.

        A convolution then does that board by board, which spares a pass over memory.
        """
        out = self.buffer(next(each.shape for each in arguments if isinstance(each, Buffer)))
        out.deferred = Deferred(self, function, arguments, is_kept)
        return out

    def source(self, x: Buffer) -> tuple[Hook, Floats, int]:
        """Return the buffer as a convolution reads it."""
        hook = Hook()
        if not (deferred := x.deferred):
            return hook, x.array, x.size
        arguments = map(_advancing, deferred.arguments)
        if deferred.is_kept:
            x.deferred = None
            hook.set(deferred.function, *arguments, _advancing(x))
            return hook, x.array, x.size
        board = self.scratch(x.size)
        hook.set(deferred.function, *arguments, _unowned(board))
        return hook, board, 0

    def call_early(self, x: Buffer, function: Callable[..., None], *arguments: Any) -> None:
        """Call it within any convolution that has written `x`. So it may not write to scratch."""
        if x.hook:
            x.hook.set(function, *map(_advancing, arguments))
            x.hook = None
        else:
            self.call(function, *arguments)

    def wait(self) -> None:
        """What is recorded next runs only when the whole team has come this far."""
        if self.team.size > 1:
            self.stages.append(Tape())

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return a value that is made once for all the threads of the team."""
        if key not in self.team.shared:
            self.team.shared[key] = make()
        value: Value = self.team.shared[key]
        return value

    def scratch(self, *shape: int) -> Floats:
        size = math.prod(shape)
        block = self._free[size].pop() if self._free[size] else memory.zeros(size)
        lease = block.reshape(shape)
        weakref.finalize(lease, self._free[size].append, block).atexit = False
        return lease

    def buffer(self, shape: tuple[int, ...]) -> Buffer:
        return Buffer(shape, self.scratch(self.boards, *shape[:-1], memory.round_up(shape[-1])))

    def blank(self, shape: tuple[int, ...]) -> Buffer:
        """Return zeros for a step that skips the padding, where stale values may be denormal."""
        buffer = self.buffer(shape)
        if buffer.pitch != shape[-1]:
            self.call(channelwise.clear, PerBoard(buffer.size), buffer)
        return buffer

    def move(
        self, source: Any, target: Any, places: tuple[Places, Places], sizes: tuple[int, int]
    ) -> None:
        """For each board, copy from one list of places to another."""
        self._copy(PerBoard(1), source, target, places, sizes)

    def crop(self, source: Floats, target: Floats) -> None:
        """Copy a padded array that belongs to the weights, not to the boards."""
        positions = np.arange(source.size).reshape(-1, source.shape[-1])[:, : target.shape[-1]]
        self._copy(1, source, target, (positions, np.arange(target.size)), (0, 0))

    def _copy(
        self, boards: object, source: Any, target: Any, places: tuple[Places, Places], sizes: object
    ) -> None:
        if places[0].size >= _SHORTEST_RUN * len(runs := runs_between(*places)):
            self.call(channelwise.move_runs, boards, runs, len(runs), source, target, sizes)
        else:
            pairs = np.stack([each.ravel() for each in places], axis=1).astype(np.uint32)
            self.call(channelwise.move_values, boards, pairs, len(pairs), source, target, sizes)

    def epilogue(
        self,
        like: Buffer,
        bias: Floats | None = None,
        skip: Buffer | None = None,
        relu: bool = False,
    ) -> tuple[Any, ...]:
        bias = memory.zeros(like.pitch) if bias is None else bias
        return bias, skip or bias, skip is not None, relu

    def finish(
        self, x: Buffer, out: Buffer, end: tuple[Any, ...], scale: Floats | None = None
    ) -> None:
        """Scale `x`, and apply an epilogue. `out` may be `x`."""
        scale = memory.padded(np.ones(x.pitch)) if scale is None else scale
        self.call(channelwise.affine, x.rows, x.pitch, x, scale, end, out)

    def add_gradient(self, x: Buffer, gradient: Buffer) -> None:
        gradient.hook = None  # others may read it too, so it must not be changed
        if x.gradient:
            total = self.buffer(x.shape)
            self.finish(gradient, total, self.epilogue(x, skip=x.gradient))
            gradient = total
        x.gradient = gradient

    def gradient_of(self, weight: Weight) -> Floats:
        """Where this thread, for this use of the weight, writes its part of the gradient."""
        self.team.gradient_parts[weight].append(memory.zeros(*weight.value.shape))
        return self.team.gradient_parts[weight][-1]


def runs_between(sources: Places, targets: Places) -> NDArray[np.int32]:
    """Return (from, to, length) for each stretch that is consecutive in both lists."""
    sources, targets = sources.ravel(), targets.ravel()
    starts = np.flatnonzero(np.r_[True, (np.diff(sources) != 1) | (np.diff(targets) != 1)])
    lengths = np.diff(starts, append=len(sources))
    return np.stack([sources[starts], targets[starts], lengths], axis=1).astype(np.int32)


def _unowned(argument: Any) -> Any:
    """A new view, so that the tape keeps the memory alive but not the lease on it."""
    if isinstance(argument, Buffer):
        return argument.array.view()
    if isinstance(argument, np.ndarray):
        return argument.view()
    return tuple(map(_unowned, argument)) if type(argument) is tuple else argument


def _advancing(argument: Any) -> Any:
    if isinstance(argument, Buffer):
        return Advancing(_unowned(argument))
    return tuple(map(_advancing, argument)) if type(argument) is tuple else _unowned(argument)
