"""What the batch loops are given of a game, and the signatures by which a kernel calls them."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from azero.core.jit import Callback
from azero.game.compiled.program import Program
from azero.game.rules import Numbers, Options
from azero.game.spec import Floats, GameSpec, Integers, Mask
from azero.game.state.default_view import FEATURE, SOURCE

_ROOM_FOR_PATHS = 1 << 20  # numbers. Python lists the moves of a position that has more
REMEMBERED_PATHS = 1 << 18  # numbers, in the lists of earlier positions
_REMEMBERED_LISTS = 1 << 12


class Context(NamedTuple):
    """A game's compiled rules, and the room that one thread needs to run them."""

    code: Integers
    options: Options
    actions: int  # with paths, the last of them ends a move
    header: int  # the numbers before the position, in a row of the states
    has_chance: bool
    may_win: Mask
    after: Numbers  # room for a position
    result: Floats
    legal: Mask
    paths: Integers
    paths_used: Integers  # [1]
    lists: Integers  # [slot]: a position's hash, and where its moves begin and end in `paths`
    ends: Integers  # room for a number for each action

    @classmethod
    def of(cls, program: Program, spec: GameSpec, header: int) -> "Context":
        return cls(
            code=program.code,
            options=program.options(),
            actions=spec.actions,
            header=header,
            has_chance=program.outcomes > 0,
            may_win=spec.may_win,
            after=program.start.copy(),
            result=np.zeros(spec.players, np.float32),
            legal=np.zeros(spec.actions, np.bool_),
            paths=np.empty(spec.has_parts * (REMEMBERED_PATHS + _ROOM_FOR_PATHS), np.int64),
            paths_used=np.zeros(1, np.int64),
            lists=np.zeros((spec.has_parts * _REMEMBERED_LISTS, 3), np.int64),
            ends=np.empty(spec.actions, np.int64),
        )


class View(NamedTuple):
    """How a position becomes an observation, with room for one thread."""

    sources: NDArray[np.void]  # those of the default view, if the rules have no `observe`
    features: NDArray[np.void]
    cells: Integers  # [seat, cell]: the cell of the real board that it sees there
    is_turned: Mask
    numbers: NDArray[np.float64]  # room for those of a state
    own: Floats  # room for the rules' own planes
    real: Floats  # room for a whole observation

    @classmethod
    def of(cls, program: Program, spec: GameSpec) -> "View":
        *board, planes = spec.observation_shape
        own_planes = planes - len(spec.added_planes)
        default = program.view
        sources = default.sources if default else np.zeros(0, SOURCE)
        return cls(
            sources=sources,
            features=default.features if default else np.zeros((0, 0), FEATURE),
            cells=spec.views.cells if spec.views else np.zeros((0, math.prod(board)), np.int64),
            is_turned=spec.turned_seats,
            numbers=np.empty(len(sources)),
            own=np.empty(math.prod(board) * own_planes, np.float32),
            real=np.empty(math.prod(board) * planes, np.float32),
        )


def _records(kind: np.dtype, axes: int) -> Any:
    return types.Array(numba.from_dtype(kind), axes, "C")


_INTEGERS = types.int64[::1]
_FLOATS = types.float32[::1]
_MASK = types.boolean[::1]
_STATES = types.int16[:, ::1]
_ROWS = types.float32[:, ::1]
_MASKS = types.boolean[:, ::1]
_CONTEXT = types.NamedTuple(
    [
        *(_INTEGERS, _INTEGERS, types.int64, types.int64, types.boolean, _MASK),
        *(types.int16[::1], _FLOATS, _MASK, _INTEGERS, _INTEGERS, types.int64[:, ::1], _INTEGERS),
    ],
    Context,
)
_VIEW = types.NamedTuple(
    [
        *(_records(SOURCE, 1), _records(FEATURE, 2), types.int64[:, ::1], _MASK),
        *(types.float64[::1], _FLOATS, _FLOATS),
    ],
    View,
)

# `loops` and `path_loops` each have a kernel of each of these names.
BATCH_LOOPS = {
    "step_all": Callback(types.none, _CONTEXT, _STATES, _INTEGERS),
    "status_all": Callback(types.none, _CONTEXT, _STATES, _INTEGERS, _MASKS, _ROWS),
    "wins_all": Callback(types.none, _CONTEXT, _STATES, _INTEGERS, _MASKS, _MASKS, _ROWS),
    "observe_all": Callback(types.none, _CONTEXT, _VIEW, _STATES, _INTEGERS, _ROWS),
}
STEP_ALL, STATUS_ALL, WINS_ALL, OBSERVE_ALL = range(len(BATCH_LOOPS))
