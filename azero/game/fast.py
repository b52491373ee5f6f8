"""A game made of four numba functions on one position, and the batch loops that call them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from azero.game.base import BEST_RESULT, OVER, Floats, Game, GameSpec, Integers, Mask, Status, Wins
from azero.jit import Callback, inlined, kernel
from azero.seeds import Seeds, derive, pick

Position = NDArray[np.int16]  # flat
Options = NDArray[np.int64]  # the game's own numbers, such as its size


class FastRules(NamedTuple):
    play: Callable[[Position, Options, int], None]  # makes the move, in place
    judge: Callable[[Position, Options, Floats], int]  # the mover; or OVER, with returns filled in
    legal: Callable[[Position, Options, Mask], None]  # sets or clears the flag of every action
    observe: Callable[[Position, Options, Floats], None]  # fills in a flat array of zeros


_SHARED = types.int16[::1], types.int64[::1]
_CALLBACKS = (
    Callback(types.none, *_SHARED, types.int64),
    Callback(types.int64, *_SHARED, types.float32[::1]),
    Callback(types.none, *_SHARED, types.boolean[::1]),
    Callback(types.none, *_SHARED, types.float32[::1]),
)
_play, _judge, _legal, _observe = (callback.call for callback in _CALLBACKS)
_PLAY, _JUDGE, _LEGAL, _OBSERVE = range(4)


class FastGame(Game):
    def __init__(
        self, spec: GameSpec, rules: FastRules, start: Position, options: Sequence[int]
    ) -> None:
        self.spec, self._rules, self._start = spec, rules, start
        self._options = np.array(options, np.int64)

    @cached_property
    def _code(self) -> Integers:
        """The address of each rule."""
        return np.array(
            [c.address_of(rule) for c, rule in zip(_CALLBACKS, self._rules, strict=True)]
        )

    def initial(self, count: int) -> Position:
        return np.tile(self._start, (count, 1))

    def step(self, states: Position, actions: Integers) -> Position:
        after = states.copy()
        _step_all(self._code, self._options, after, np.ascontiguousarray(actions, np.int64))
        return after

    def status(self, states: Position) -> Status:
        status = Status(np.empty(len(states), np.int64), *self._blank(len(states)))
        _status_all(self._code, self._options, states, *status)
        return status

    def observe(self, states: Position) -> Floats:
        views = np.zeros((len(states), *self.spec.observation_shape), np.float32)
        _observe_all(self._code, self._options, states, views.ravel())
        return views

    def wins(self, states: Position, status: Status) -> Wins:
        wins, scratch = Wins(*self._blank(len(states))), self._start.copy()
        result = np.empty(self.spec.players, np.float32)
        _wins_all(self._code, self._options, states, *status[:2], scratch, result, *wins)
        return wins

    def playouts(self, states: Position, plies: Integers, seeds: Seeds) -> Floats:
        legal, returns = self._blank(len(states))
        moves_left = self.spec.max_moves - plies
        _play_out(self._code, self._options, states.copy(), moves_left, seeds, legal, returns)
        return returns

    def _blank(self, count: int) -> tuple[Mask, Floats]:
        spec = self.spec
        return np.zeros((count, spec.actions), np.bool_), np.zeros(
            (count, spec.players), np.float32
        )


@kernel
def _step_all(code: Integers, options: Options, states: Position, actions: Integers) -> None:
    for row in range(len(states)):
        _play(code[_PLAY], (states[row], options, actions[row]))


@kernel
def _status_all(
    code: Integers,
    options: Options,
    states: Position,
    to_play: Integers,
    legal: Mask,
    returns: Floats,
) -> None:
    for row in range(len(states)):
        to_play[row] = _judge(code[_JUDGE], (states[row], options, returns[row]))
        if to_play[row] != OVER:
            _legal(code[_LEGAL], (states[row], options, legal[row]))


@kernel
def _observe_all(code: Integers, options: Options, states: Position, views: Floats) -> None:
    size = len(views) // max(1, len(states))
    for row in range(len(states)):
        _observe(code[_OBSERVE], (states[row], options, views[row * size : (row + 1) * size]))


@inlined
def _copy(source: NDArray[np.generic], target: NDArray[np.generic]) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _wins_all(
    code: Integers,
    options: Options,
    states: Position,
    to_play: Integers,
    legal: Mask,
    after: Position,
    result: Floats,
    moves: Mask,
    returns: Floats,
) -> None:
    for row in range(len(states)):
        for move in range(legal.shape[1]):
            if legal[row, move]:
                _copy(states[row], after)
                _play(code[_PLAY], (after, options, move))
                over = _judge(code[_JUDGE], (after, options, result)) == OVER
                if over and result[to_play[row]] >= BEST_RESULT:
                    moves[row, move] = True
                    _copy(result, returns[row])


@kernel
def _play_out(
    code: Integers,
    options: Options,
    states: Position,
    moves_left: Integers,
    seeds: Seeds,
    legal: Mask,
    returns: Floats,
) -> None:
    for row in range(len(states)):
        position, made = states[row], 0
        while _judge(code[_JUDGE], (position, options, returns[row])) != OVER:
            if made >= moves_left[row]:
                break
            _legal(code[_LEGAL], (position, options, legal[row]))
            _play(code[_PLAY], (position, options, pick(legal[row], derive(seeds[row], made), 0)))
            made += 1
