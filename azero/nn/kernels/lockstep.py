"""Runs a tape on each of several threads, pass after pass.

After a pass, a thread spins in a kernel for a few milliseconds. If the next pass begins by then,
nobody has to wake it, and it needs no GIL.
"""

from collections.abc import Sequence
from concurrent.futures import Future, wait

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import kernel, short_kernel
from azero.nn.kernels.atomics import SPACING, acquire, compare_and_swap, pointer_to, yield_core
from azero.nn.kernels.barrier import Barrier
from azero.nn.kernels.tape import WORDS, Tape, replay
from azero.parallel.threads import start_thread

Integers = NDArray[np.int64]

_GONE, _BUSY, _READY = range(3)  # the states of a thread
_SPINS, _YIELDS = 20_000, 400  # between two offers of the core, and offers before a thread goes


class Lockstep:
    """The first tape runs on the caller's thread. All of them must meet at the barrier."""

    def __init__(self, tapes: Sequence[tuple[Tape, int]], barrier: Barrier) -> None:
        """Each tape comes with its number of boards."""
        (self._first, *self._others), self._barrier = tapes, barrier
        self._states = np.full((len(self._others), SPACING), _GONE, np.int64)
        self._futures: dict[int, Future[None]] = {}
        self._errors: list[BaseException] = []

    def run(self) -> None:
        tape, boards = self._first
        if not self._others:
            tape.run(boards)
            return
        self._barrier.reset()
        self._errors.clear()
        try:
            for other, state in enumerate(self._states):
                if not _resume(state):
                    state[0] = _BUSY
                    self._futures[other] = start_thread(self._serve, other)
            tape.run(boards)
            _join(self._states)
            if self._errors:
                raise self._errors[0]
        except BaseException:
            self._barrier.open()
            wait(self._futures.values())
            raise

    def _serve(self, other: int) -> None:
        (tape, boards), state = self._others[other], self._states[other]
        try:
            if (calls := tape.kernel_calls()) is not None:
                _repeat(calls, boards, np.empty(WORDS, np.int64), state)
                return
            tape.run(boards)
        except BaseException as error:
            self._errors.append(error)
            self._barrier.open()
        state[0] = _GONE


@short_kernel
def _resume(state: Integers) -> bool:
    return bool(compare_and_swap(pointer_to(state), 0, _READY, _BUSY))


@kernel
def _repeat(calls: Integers, boards: int, words: Integers, state: Integers) -> None:
    own = pointer_to(state)
    while True:
        replay(calls, 0, boards, boards, words)
        compare_and_swap(own, 0, _BUSY, _READY)
        spins = 0
        while acquire(own, 0) == _READY:
            spins += 1
            if spins % _SPINS == 0:
                if spins >= _SPINS * _YIELDS and compare_and_swap(own, 0, _READY, _GONE):
                    return
                yield_core()


@kernel
def _join(states: Integers) -> None:
    spins = 0
    for other in range(len(states)):
        while acquire(pointer_to(states), other * SPACING) == _BUSY:
            spins += 1
            if spins > _SPINS:
                yield_core()
