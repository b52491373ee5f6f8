"""The batch loops that call a fast game's rules by address, so they compile once for all games."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from azero.core.jit import Callback, inlined, kernel
from azero.core.seeds import Seeds, derive, pick
from azero.game.rules import Numbers, Options
from azero.game.spec import BEST_RESULT, CHANCE, OVER, Floats, Integers, Mask

_SHARED = types.int16[::1], types.int64[::1]
_FILLER = Callback(types.none, *_SHARED, types.float32[::1])
CALLBACKS = {
    "play": Callback(types.none, *_SHARED, types.int64),
    "judge": Callback(types.int64, *_SHARED, types.float32[::1]),
    "legal": Callback(types.none, *_SHARED, types.boolean[::1]),
    "observe": _FILLER,
    "chance": _FILLER,
}
PLAY, JUDGE, LEGAL, OBSERVE, CHANCES = range(5)  # in a game's `code`, the address of each
_play, _judge, _legal, _fill, _ = (callback.call for callback in CALLBACKS.values())


@kernel
def step_all(code: Integers, options: Options, states: Numbers, actions: Integers) -> None:
    for row in range(len(states)):
        _play(code[PLAY], (states[row], options, actions[row]))


@kernel
def fill_all(address: int, options: Options, states: Numbers, rows: Floats) -> None:
    for row in range(len(states)):
        _fill(address, (states[row], options, rows[row]))


@inlined
def _clear(numbers: NDArray[np.generic]) -> None:
    for i in range(len(numbers)):
        numbers[i] = 0


@inlined
def _copy(source: NDArray[np.generic], target: NDArray[np.generic]) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def _mover(code: Integers, options: Options, position: Numbers, result: Floats) -> int:
    """Return who is to play. `result` arrives as zeros, and stays so unless the game is over."""
    mover = _judge(code[JUDGE], (position, options, result))
    if mover != OVER:
        _clear(result)
    return int(mover)


@inlined
def _is_sound(mover: int, legal: Mask, result: Floats) -> bool:
    if mover == OVER:
        inside = 0
        for seat in range(len(result)):
            inside += abs(result[seat]) <= BEST_RESULT
        return inside == len(result)
    if 0 <= mover < len(result):
        for move in range(len(legal)):
            if legal[move]:
                return True
    return mover == CHANCE


@kernel
def status_all(
    code: Integers,
    options: Options,
    states: Numbers,
    to_play: Integers,
    legal: Mask,
    returns: Floats,
) -> int:
    """Fill in each status, and return the first row where it is impossible, or -1."""
    for row in range(len(states)):
        to_play[row] = _mover(code, options, states[row], returns[row])
        if to_play[row] >= 0:
            _legal(code[LEGAL], (states[row], options, legal[row]))
        if not _is_sound(to_play[row], legal[row], returns[row]):
            return row
    return -1


@kernel
def wins_all(
    code: Integers,
    options: Options,
    states: Numbers,
    to_play: Integers,
    legal: Mask,
    after: Numbers,
    result: Floats,
    moves: Mask,
    returns: Floats,
) -> None:
    for row in range(len(states)):
        for move in range(legal.shape[1]):
            if legal[row, move]:
                _copy(states[row], after)
                _play(code[PLAY], (after, options, move))
                if _mover(code, options, after, result) == OVER:
                    if not _is_sound(OVER, legal[row], result):
                        raise ValueError
                    if result[to_play[row]] == BEST_RESULT:
                        moves[row, move] = True
                        _copy(result, returns[row])
                    _clear(result)


@kernel
def play_out(
    code: Integers,
    options: Options,
    states: Numbers,
    moves_left: Integers,
    seeds: Seeds,
    legal: Mask,
    returns: Floats,
) -> None:
    """Play each state to its end with random moves, or to NaN at the limit. There is no chance."""
    for row in range(len(states)):
        position = states[row]
        for made in range(moves_left[row] + 1):
            mover = _mover(code, options, position, returns[row])
            if mover >= 0:
                _clear(legal)
                _legal(code[LEGAL], (position, options, legal))
            if mover == CHANCE or not _is_sound(mover, legal, returns[row]):
                raise ValueError
            if mover == OVER:
                break
            _play(code[PLAY], (position, options, pick(legal, derive(seeds[row], made), 0)))
        else:
            for seat in range(returns.shape[1]):
                returns[row, seat] = np.nan
