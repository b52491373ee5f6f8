"""A list of kernel calls, recorded once and replayed with no Python between them."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from azero.core.jit import Callback, inlined, intrinsic, kernel
from azero.nn.kernels.memory import Floats
from azero.nn.kernels.simd import Pointer, pointer

# Each argument is a machine word. Every kernel is called with this many, and ignores the rest.
WORDS = 36
_HOOK_WORDS = 12
_call = Callback(types.none, *[types.intp] * WORDS).call
_call_hook = Callback(types.none, *[types.intp] * _HOOK_WORDS).call
_BASE, _PER_FIRST, _PER_COUNT = range(3)


class PerBoard(NamedTuple):
    """An integer argument: `amount` times the number of boards in the group."""

    amount: int


class FirstBoard:
    """An integer argument: the number of the group's first board."""


class Advancing(NamedTuple):
    """An array argument that has a row for each board of the batch, not just of the group."""

    array: NDArray[Any]


class Tape:
    def __init__(self) -> None:
        self._calls: list[NDArray[np.int64]] = []  # since the last Python step
        self._segments: list[NDArray[np.int64] | Callable[[int], None]] = []
        self._arrays: list[NDArray[Any] | Hook] = []  # kept alive for their addresses

    def call(self, function: Callable[..., None], *arguments: Any) -> None:
        """Arguments are integers, contiguous arrays (passed as pointers) and tuples of those."""
        words = [(_address(function, tuple(map(_type_of, arguments))), 0, 0)]
        words += self._words(arguments)
        row = np.zeros((3, 1 + WORDS), np.int64)
        row[:, : len(words)] = np.transpose(words)
        self._calls.append(row)

    def python(self, function: Callable[[int], None]) -> None:
        """A step that has no kernel. It is called with the number of boards in the group."""
        self._close_segment()
        self._segments.append(function)

    def run(self, batch: int = 1, group: int | None = None) -> None:
        """Take the boards through all the steps, a group at a time."""
        self._close_segment()
        group = group or batch
        stride = batch if len(self._segments) == 1 else group  # loop in the kernel if possible
        for first in range(0, batch, stride):
            end = min(batch, first + stride)
            for segment in self._segments:
                if callable(segment):
                    segment(end - first)
                else:
                    replay(segment, first, end, group, np.empty(WORDS, np.int64))

    @property
    def has_python(self) -> bool:
        return any(map(callable, self._segments))

    def kernel_calls(self) -> NDArray[np.int64]:
        """Return the calls as `replay` takes them, without any steps in Python."""
        self._close_segment()
        segments = [segment for segment in self._segments if not callable(segment)]
        return np.concatenate([np.zeros((0, 3, 1 + WORDS), np.int64), *segments])

    def _close_segment(self) -> None:
        if self._calls:
            self._segments.append(np.stack(self._calls))
            self._calls = []

    def _words(self, value: Any) -> Iterator[tuple[int, int, int]]:
        if isinstance(value, PerBoard):
            yield 0, 0, value.amount
        elif isinstance(value, FirstBoard):
            yield 0, 1, 0
        elif isinstance(value, Hook):
            self._arrays.append(value)
            yield value.words.ctypes.data, 0, 0
        elif isinstance(value, Advancing):
            self._arrays.append(value.array)
            yield value.array.ctypes.data, value.array.strides[0], 0
        elif isinstance(value, np.ndarray):
            self._arrays.append(value)
            yield value.ctypes.data, 0, 0
        elif isinstance(value, tuple):
            for part in value:
                yield from self._words(part)
        else:
            yield int(value), 0, 0


class Hook:
    """An argument: a call that the kernel makes for each board, while that board is in the cache.

    It does nothing until it is set, which may be after the kernel has been recorded.
    """

    def __init__(self) -> None:
        self.words = np.zeros((1 + _HOOK_WORDS, 2), np.int64)  # for board 0, and each one's step
        self._tape = Tape()

    def set(self, function: Callable[..., None], *arguments: Any) -> None:
        self._tape.call(function, *arguments)
        (call,) = self._tape.kernel_calls()
        assert not call[:, len(self.words) :].any()
        self.words[:, 0] = (call[_BASE] + call[_PER_COUNT])[: len(self.words)]
        self.words[:, 1] = call[_PER_FIRST, : len(self.words)]


class Recording(NamedTuple):
    """One thread's tape of a network, with the arrays that it reads and writes."""

    tape: Tape
    group: int  # boards that go through all layers together
    inputs: list[Floats]
    outputs: list[Floats]

    def run(self, arrays: list[NDArray[Any]]) -> list[Floats]:
        batch = len(arrays[0])
        capacity = len(self.inputs[0])
        results = [np.empty((batch, *output.shape[1:]), np.float32) for output in self.outputs]
        for first in range(0, batch, capacity):
            count = min(capacity, batch - first)
            for staged, array in zip(self.inputs, arrays, strict=True):
                staged[:count] = array[first : first + count]
            self.tape.run(count, self.group)
            for result, staged in zip(results, self.outputs, strict=True):
                result[first : first + count] = staged[:count]
        return results


def _type_of(value: Any) -> Any:
    if isinstance(value, Advancing | Hook):
        value = value.words if isinstance(value, Hook) else value.array
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        return (
            pointer if value.dtype == np.float32 else types.CPointer(numba.from_dtype(value.dtype))
        )
    if isinstance(value, tuple) and not isinstance(value, PerBoard):
        return types.BaseTuple.from_types([_type_of(part) for part in value], type(value))
    return types.intp


@cache
def _address(function: Callable[..., None], argument_types: tuple[Any, ...]) -> int:
    return Callback(types.none, *argument_types).address_of(function)


@intrinsic
def _as_tuple(_: Any, words: Any) -> Any:
    """numba's `to_fixed_tuple` copies the whole tuple for each item."""
    result = types.UniTuple(types.intp, WORDS)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        start = context.make_array(words)(context, builder, values[0]).data
        return builder.load(builder.bitcast(start, context.get_value_type(result).as_pointer()))

    return result(words), emit


@intrinsic
def _hook_arguments(_: Any, words: Any, board: Any) -> Any:
    result = types.UniTuple(types.intp, _HOOK_WORDS)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        def word(place: int) -> Any:
            return builder.load(builder.gep(values[0], [values[1].type(place)]))

        places = range(2, 2 + 2 * _HOOK_WORDS, 2)
        items = [builder.add(word(at), builder.mul(values[1], word(at + 1))) for at in places]
        return context.make_tuple(builder, result, items)

    return result(words, types.intp), emit


@inlined
def run_hook(words: Pointer, board: int) -> None:
    if words[0]:
        _call_hook(words[0], _hook_arguments(words, board))


@kernel
def replay(
    calls: NDArray[np.int64], start: int, end: int, group: int, words: NDArray[np.int64]
) -> None:
    for first in range(start, end, group):
        count = min(group, end - first)
        for call in calls:
            for i in range(WORDS):
                words[i] = call[_BASE, i + 1]
                words[i] += first * call[_PER_FIRST, i + 1] + count * call[_PER_COUNT, i + 1]
            _call(call[_BASE, 0], _as_tuple(words))
