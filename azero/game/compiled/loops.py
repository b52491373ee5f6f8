"""The batch loops that call compiled rules by address, so they compile once for all games."""

import math

import numpy as np
from numba import types
from numpy.typing import NDArray

from azero.core.jit import Callback, inlined, kernel
from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds, derive, pick, uniform
from azero.game.common import TOLERANCE, turn
from azero.game.compiled.context import Context, View
from azero.game.rules import Numbers
from azero.game.spec import BEST_RESULT, CHANCE, OVER, Floats, Integers, Mask
from azero.game.state.default_view import read_numbers, show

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
def step_all(context: Context, states: Numbers, actions: Integers) -> None:
    for row in range(len(states)):
        _play(context.code[PLAY], (states[row], context.options, actions[row]))


@inlined
def fill(numbers: NDArray[np.generic], number: float) -> None:
    for i in range(len(numbers)):
        numbers[i] = number


@inlined
def copy(source: NDArray[np.generic], target: NDArray[np.generic]) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def mover_of(context: Context, position: Numbers, result: Floats) -> int:
    """Return who is to play. `result` arrives as zeros, and stays so unless the game is over."""
    mover = _judge(context.code[JUDGE], (position, context.options, result))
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
    context: Context, states: Numbers, to_play: Integers, legal: Mask, returns: Floats
) -> None:
    for row in range(len(states)):
        fill(legal[row], 0)
        fill(returns[row], 0)
        to_play[row] = mover_of(context, states[row], returns[row])
        if to_play[row] >= 0:
            _legal(context.code[LEGAL], (states[row], context.options, legal[row]))
        if not is_sound(to_play[row], legal[row], returns[row]):
            raise ValueError


@inlined
def has_won(context: Context, mover: int, returns: Floats) -> bool:
    """Whether the game is over in `context.after`, with the best result. That goes in `returns`."""
    result = context.result
    fill(result, 0)
    if mover_of(context, context.after, result) != OVER:
        return False
    if not is_sound(OVER, context.legal, result):
        raise ValueError
    if result[mover] == BEST_RESULT:
        copy(result, returns)
    return bool(result[mover] == BEST_RESULT)


@kernel
def wins_all(
    context: Context, states: Numbers, to_play: Integers, legal: Mask, moves: Mask, returns: Floats
) -> None:
    for row in range(len(states)):
        fill(moves[row], 0)
        fill(returns[row], 0)
        for move in range(context.actions):
            if legal[row, move] and context.may_win[move]:
                copy(states[row], context.after)
                _play(context.code[PLAY], (context.after, context.options, move))
                moves[row, move] = has_won(context, to_play[row], returns[row])


@inlined
def observe(context: Context, view: View, position: Numbers, mover: int, board: Floats) -> None:
    """Fill in the rules' own planes of the real board."""
    if len(view.features):
        read_numbers(view.sources, position, view.numbers)
        show(view.features[max(0, mover)], view.numbers, board)
    else:
        fill(board, 0)
        _write(context.code[OBSERVE], (position, context.options, board))
    finite = 0
    for place in range(len(board)):
        finite += abs(board[place]) < math.inf
    if finite < len(board):
        raise ValueError


@inlined
def turn_to(view: View, mover: int, board: Floats) -> None:
    if mover >= 0 and view.is_turned[mover]:
        turn(view.cells[mover], board, view.real)


@kernel
def observe_all(
    context: Context, view: View, states: Numbers, to_play: Integers, boards: Floats
) -> None:
    for row in range(len(states)):
        observe(context, view, states[row], to_play[row], boards[row])
        turn_to(view, to_play[row], boards[row])


@inlined
def write_chances(context: Context, row: Numbers, chances: Floats) -> None:
    """`row` is one of the states, with any header."""
    fill(chances, 0)
    _write(context.code[CHANCES], (row[context.header :], context.options, chances))
    total = 0.0
    for chance in chances:
        if chance < 0:
            raise ValueError
        total += chance
    if not abs(total - 1) <= TOLERANCE:
        raise ValueError


@kernel
def chances_all(context: Context, states: Numbers, chances: Floats) -> None:
    for row in range(len(states)):
        write_chances(context, states[row], chances[row])


@inlined
def roll(context: Context, position: Numbers, chances: Floats, seed: int) -> int:
    fill(chances, 0)
    _write(context.code[CHANCES], (position, context.options, chances))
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
    context: Context,
    states: Numbers,
    moves_left: Integers,
    seeds: Seeds,
    chances: Floats,
    returns: Floats,
) -> None:
    """Play each state to its end with random moves, or to NaN at the limit."""
    legal = context.legal
    for row in range(len(states)):
        position = states[row]
        made = rolls = 0
        while True:
            mover = mover_of(context, position, returns[row])
            if mover == OVER:
                break
            seed = derive(seeds[row], made)
            if mover == CHANCE and len(chances) and rolls < MAX_ROLLS:
                rolls += 1
                move = roll(context, position, chances, derive(seed, rolls))
            elif mover >= 0 and made >= moves_left[row]:
                fill(returns[row], np.nan)
                break
            else:
                fill(legal, 0)
                _legal(context.code[LEGAL], (position, context.options, legal))
                if mover == CHANCE or not is_sound(mover, legal, returns[row]):
                    raise ValueError
                made += 1
                rolls = 0
                move = pick(legal, seed, 0)
            _play(context.code[PLAY], (position, context.options, move))
        if mover == OVER and not is_sound(OVER, legal, returns[row]):
            raise ValueError
