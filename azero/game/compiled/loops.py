"""The batch loops that call compiled rules by address, so they compile once for all games."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from azero.core.jit import Callback, inlined, kernel
from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds, derive, pick, uniform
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
    # With paths, these stand in for `legal` and `play`. The first writes each move's length and
    # then its actions, and returns how many numbers that is. An outcome is the path `[~outcome]`.
    "list_paths": Callback(types.int64, *_SHARED, types.int64[::1]),
    "play_path": Callback(types.none, *_SHARED, types.int64[::1]),
}
PLAY, JUDGE, LEGAL, OBSERVE, CHANCES, LIST_PATHS, PLAY_PATH = range(len(CALLBACKS))  # in `code`
_play, _judge, _legal, _write = (
    CALLBACKS[name].call for name in ("play", "judge", "legal", "observe")
)


@kernel
def step_all(code: Integers, options: Options, states: Numbers, actions: Integers) -> None:
    for row in range(len(states)):
        _play(code[PLAY], (states[row], options, actions[row]))


@kernel
def fill_all(address: int, options: Options, states: Numbers, rows: Floats) -> None:
    for row in range(len(states)):
        _write(address, (states[row], options, rows[row]))


@inlined
def fill(numbers: NDArray[np.generic], number: float) -> None:
    for i in range(len(numbers)):
        numbers[i] = number


@inlined
def copy(source: NDArray[np.generic], target: NDArray[np.generic]) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def mover_of(code: Integers, options: Options, position: Numbers, result: Floats) -> int:
    """Return who is to play. `result` arrives as zeros, and stays so unless the game is over."""
    mover = _judge(code[JUDGE], (position, options, result))
    if mover != OVER:
        fill(result, 0)
    return int(mover)


@inlined
def is_sound(mover: int, legal: Mask, result: Floats) -> bool:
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
) -> None:
    for row in range(len(states)):
        to_play[row] = mover_of(code, options, states[row], returns[row])
        if to_play[row] >= 0:
            _legal(code[LEGAL], (states[row], options, legal[row]))
        if not is_sound(to_play[row], legal[row], returns[row]):
            raise ValueError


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
                copy(states[row], after)
                _play(code[PLAY], (after, options, move))
                if mover_of(code, options, after, result) == OVER:
                    if not is_sound(OVER, legal[row], result):
                        raise ValueError
                    if result[to_play[row]] == BEST_RESULT:
                        moves[row, move] = True
                        copy(result, returns[row])
                    fill(result, 0)


@inlined
def roll(code: Integers, options: Options, position: Numbers, chances: Floats, seed: int) -> int:
    fill(chances, 0)
    _write(code[CHANCES], (position, options, chances))
    total = 0.0
    for chance in chances:
        total += chance
    remaining = uniform(seed, 0) * total
    for outcome in range(len(chances)):
        remaining -= chances[outcome]
        if remaining < 0:
            return outcome
    raise ValueError


@kernel
def play_out(
    code: Integers,
    options: Options,
    states: Numbers,
    moves_left: Integers,
    seeds: Seeds,
    legal: Mask,
    chances: Floats,
    returns: Floats,
) -> None:
    """Play each state to its end with random moves, or to NaN at the limit."""
    for row in range(len(states)):
        position = states[row]
        made = rolls = 0
        while True:
            mover = mover_of(code, options, position, returns[row])
            if mover == OVER:
                break
            seed = derive(seeds[row], made)
            if mover == CHANCE and len(chances) and rolls < MAX_ROLLS:
                rolls += 1
                move = roll(code, options, position, chances, derive(seed, rolls))
            elif mover >= 0 and made >= moves_left[row]:
                fill(returns[row], np.nan)
                break
            else:
                fill(legal, 0)
                _legal(code[LEGAL], (position, options, legal))
                if mover == CHANCE or not is_sound(mover, legal, returns[row]):
                    raise ValueError
                made += 1
                rolls = 0
                move = pick(legal, seed, 0)
            _play(code[PLAY], (position, options, move))
        if mover == OVER and not is_sound(OVER, legal, returns[row]):
            raise ValueError
