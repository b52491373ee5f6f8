"""The batch loops for compiled rules whose moves are paths. An action is one part of a move.

A row of the states is a header, and then the position. `paths` has the legal moves of recent
positions, as `list_paths` writes them. Each part of a move needs the same list again, and listing
is most of what such rules do.
"""

import numpy as np

from azero.core.jit import inlined, kernel, pasted
from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds, derive, uniform
from azero.game import layout as planes
from azero.game.compiled.context import REMEMBERED_PATHS, Context, View
from azero.game.compiled.loops import (
    CALLBACKS,
    LIST_PATHS,
    PLAY_PATH,
    copy,
    fill,
    has_won,
    is_sound,
    mover_of,
    observe,
    roll,
    turn_to,
)
from azero.game.rules import Numbers
from azero.game.spec import BEST_RESULT, CHANCE, OVER, Floats, Integers, Mask

# The header: the whole moves made, in two halves; the parts of the move under way; whether the
# next parts are known; a flag for each action that may come next; and the parts so far.
MADE, MADE_HIGH, DEPTH, IS_KNOWN, NEXT = range(5)
HALF = 2**15
_FORK, _ILLEGAL = -1, -2
_HASH, _FIRST, _END = range(3)  # the columns of `lists`

Span = tuple[int, int]  # where the moves of a position begin and end in `paths`

_list_paths = CALLBACKS["list_paths"].call
_play_path = CALLBACKS["play_path"].call


@pasted
def _position(context: Context, row: Numbers) -> Numbers:
    return row[context.header :]


@pasted
def _parts(context: Context, row: Numbers) -> Numbers:
    return row[NEXT + context.actions : context.header]


@inlined
def _list_afresh(context: Context, row: Numbers) -> Span:
    """The next list overwrites this one."""
    first = context.paths_used[0]
    arguments = _position(context, row), context.options, context.paths[first:]
    return first, first + _list_paths(context.code[LIST_PATHS], arguments)


@inlined
def _list(context: Context, row: Numbers) -> Span:
    key = _hash(_position(context, row))
    known = context.lists[key % len(context.lists)]
    if known[_HASH] != key:
        first, end = _list_afresh(context, row)
        if end > REMEMBERED_PATHS:
            for slot in range(len(context.lists)):
                context.lists[slot, _HASH] = 0
            context.paths_used[0] = 0
            return first, end
        known[_HASH] = key
        known[_FIRST] = first
        known[_END] = end
        context.paths_used[0] = end
    return known[_FIRST], known[_END]


@inlined
def _hash(position: Numbers) -> int:
    """It is never 0."""
    total = 0
    for place in range(len(position)):
        total += derive(0, (place << 16) + position[place])
    return (total & (2**63 - 1)) | 2**62


@inlined
def _play(context: Context, position: Numbers, start: int) -> None:
    """Make the move that starts there in `paths`."""
    path = context.paths[start + 1 : start + 1 + context.paths[start]]
    _play_path(context.code[PLAY_PATH], (position, context.options, path))


@inlined
def _play_outcome(context: Context, position: Numbers, outcome: int) -> None:
    start = context.paths_used[0]
    context.paths[start] = 1
    context.paths[start + 1] = ~outcome
    _play(context, position, start)


@inlined
def _part(context: Context, start: int, depth: int) -> int:
    is_inside = depth < context.paths[start]
    return int(context.paths[start + 1 + depth]) if is_inside else context.actions - 1


@inlined
def _following(context: Context, row: Numbers, start: int, used: int) -> int:
    """Return the first move from `start` on that begins with the parts so far, or `used`."""
    parts = _parts(context, row)
    while start < used:
        depth = 0
        while depth < row[DEPTH] and _part(context, start, depth) == parts[depth]:
            depth += 1
        if depth == row[DEPTH]:
            break
        start += 1 + context.paths[start]
    return start


@inlined
def _next(context: Context, row: Numbers, start: int, used: int) -> int:
    return _following(context, row, start + 1 + context.paths[start], used)


@inlined
def _note_next_parts(context: Context, row: Numbers) -> None:
    first, used = _list(context, row)
    fill(row[NEXT : NEXT + context.actions], 0)
    start = _following(context, row, first, used)
    while start < used:
        row[NEXT + _part(context, start, row[DEPTH])] = 1
        start = _next(context, row, start, used)
    row[IS_KNOWN] = 1


@inlined
def _shared_length(context: Context, first: int, second: int) -> int:
    """Return how many parts two moves begin with alike, or -1 if they are the same."""
    for depth in range(max(context.paths[first], context.paths[second])):
        if _part(context, first, depth) != _part(context, second, depth):
            return depth
    return -1


@inlined
def _follow(context: Context, row: Numbers, action: int) -> tuple[int, int]:
    """Return a move with that next part, and after how many parts others leave it, or -1."""
    first, used = _list(context, row)
    chosen = fork = -1
    start = _following(context, row, first, used)
    while start < used:
        if _part(context, start, row[DEPTH]) == action:
            chosen = start if chosen < 0 else chosen
            shared = _shared_length(context, chosen, start)
            fork = shared if shared >= 0 and not 0 <= fork < shared else fork
        start = _next(context, row, start, used)
    if chosen < 0:
        raise ValueError
    return chosen, fork


@inlined
def _mover(context: Context, row: Numbers, result: Floats) -> int:
    return mover_of(context, _position(context, row), result)


@kernel
def step_all(context: Context, states: Numbers, actions: Integers) -> None:
    for number in range(len(states)):
        row = states[number]
        may_roll = context.has_chance and not row[IS_KNOWN]
        if may_roll and _mover(context, row, context.result) == CHANCE:
            _play_outcome(context, _position(context, row), actions[number])
            continue
        chosen, fork = _follow(context, row, actions[number])
        parts = _parts(context, row)
        if fork < 0:
            _play(context, _position(context, row), chosen)
            fill(row[DEPTH : context.header], 0)
            row[MADE_HIGH] += row[MADE] == HALF - 1
            row[MADE] = (row[MADE] + 1) % HALF
        elif fork > len(parts):
            raise IndexError
        else:
            for depth in range(fork):
                parts[depth] = _part(context, chosen, depth)
            row[DEPTH] = fork
            _note_next_parts(context, row)


@kernel
def status_all(
    context: Context, states: Numbers, to_play: Integers, legal: Mask, returns: Floats
) -> None:
    for number in range(len(states)):
        row = states[number]
        fill(legal[number], 0)
        fill(returns[number], 0)
        to_play[number] = _mover(context, row, returns[number])
        if to_play[number] >= 0:
            if not row[IS_KNOWN]:
                _note_next_parts(context, row)
            copy(row[NEXT : NEXT + context.actions], legal[number])
        if not is_sound(to_play[number], legal[number], returns[number]):
            raise ValueError


@inlined
def moves_made(context: Context, row: Numbers, plies: int) -> int:
    return int(row[MADE] + HALF * row[MADE_HIGH]) if context.header else plies


@kernel
def observe_all(
    context: Context, view: View, states: Numbers, to_play: Integers, boards: Floats
) -> None:
    cells = view.cells.shape[1]
    for number in range(len(states)):
        row = states[number]
        observe(context, view, _position(context, row), to_play[number], view.own)
        if not row[IS_KNOWN]:
            _note_next_parts(context, row)
        _add_planes(context, row, cells, view.own, boards[number])
        turn_to(view, to_play[number], boards[number])


@inlined
def _add_planes(context: Context, row: Numbers, cells: int, own: Floats, board: Floats) -> None:
    """Copy the rules' own planes, and add those that show the move under way. Both are flat."""
    own_planes = len(own) // cells
    pitch = len(board) // cells
    fill(board, 0)
    for cell in range(cells):
        for plane in range(own_planes):
            board[cell * pitch + plane] = own[cell * own_planes + plane]
        board[cell * pitch + own_planes + planes.NEXT_CELLS] = row[NEXT + cell]
        board[cell * pitch + own_planes + planes.PART_COUNT] = row[DEPTH]
    last = -1
    for action in _parts(context, row)[: row[DEPTH]]:
        if action < cells:
            board[action * pitch + own_planes + planes.FIRST_CELL] += last < 0
            board[action * pitch + own_planes + planes.ALL_CELLS] = 1
            last = action
        else:
            fill(board[own_planes + planes.FIRST_WORD + action - cells :: pitch], 1)
    if last >= 0:
        board[last * pitch + own_planes + planes.LAST_CELL] = 1


@inlined
def _find_ends(context: Context, row: Numbers) -> None:
    """For each action, note in `ends` the move that it completes, or `_FORK`, or `_ILLEGAL`."""
    ends = context.ends
    first, used = _list(context, row)
    fill(ends, _ILLEGAL)
    start = _following(context, row, first, used)
    while start < used:
        action = _part(context, start, row[DEPTH])
        if ends[action] == _ILLEGAL:
            ends[action] = start
        elif ends[action] >= 0 and _shared_length(context, ends[action], start) >= 0:
            ends[action] = _FORK
        start = _next(context, row, start, used)


@kernel
def forks_all(context: Context, states: Numbers, forks: Mask) -> None:
    for number in range(len(states)):
        _find_ends(context, states[number])
        for action in range(context.actions):
            forks[number, action] = context.ends[action] == _FORK


@kernel
def wins_all(
    context: Context, states: Numbers, to_play: Integers, _legal: Mask, moves: Mask, returns: Floats
) -> None:
    """Only a part that leaves no further choice can win."""
    for number in range(len(states)):
        row = states[number]
        fill(moves[number], 0)
        fill(returns[number], 0)
        if to_play[number] < 0:
            continue
        _find_ends(context, row)
        for action in range(context.actions):
            if context.ends[action] >= 0:
                copy(_position(context, row), context.after)
                _play(context, context.after, context.ends[action])
                moves[number, action] = has_won(context, to_play[number], returns[number])


@inlined
def _draw_move(context: Context, row: Numbers, seed: int) -> int:
    """Each whole move that begins with the parts so far is as likely as the next."""
    first, used = _list_afresh(context, row)  # random games seldom meet a position twice
    count = 0
    start = first = _following(context, row, first, used)
    while start < used:
        count += 1
        start = _next(context, row, start, used)
    if not count:
        raise ValueError
    for _ in range(int(uniform(seed, 0) * count)):
        first = _next(context, row, first, used)
    return first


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
    for number in range(len(states)):
        row = states[number]
        position = _position(context, row)
        made = rolls = 0
        while True:
            mover = _mover(context, row, returns[number])
            if mover == OVER:
                break
            seed = derive(seeds[number], made)
            if mover == CHANCE and len(chances) and rolls < MAX_ROLLS:
                rolls += 1
                outcome = roll(context, position, chances, derive(seed, rolls))
                _play_outcome(context, position, outcome)
            elif not 0 <= mover < returns.shape[1]:
                raise ValueError
            elif made >= moves_left[number]:
                fill(returns[number], np.nan)
                break
            else:
                _play(context, position, _draw_move(context, row, seed))
                row[DEPTH] = 0
                made += 1
                rolls = 0
        for result in returns[number]:
            if abs(result) > BEST_RESULT:
                raise ValueError
