"""A batch of games as a kernel plays them on: what `PositionBatch` does, a game at a time."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from azero.core.jit import inlined
from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds, derive, draw
from azero.game.batch import PositionBatch
from azero.game.compiled.context import BATCH_LOOPS, STATUS_ALL, STEP_ALL, Context
from azero.game.compiled.game import CompiledGame
from azero.game.compiled.loops import write_chances
from azero.game.compiled.path_loops import moves_made
from azero.game.rules import Numbers
from azero.game.spec import CHANCE, OVER, Floats, Integers, Mask

_step_all = BATCH_LOOPS["step_all"].call
_status_all = BATCH_LOOPS["status_all"].call

_LONGEST_TRAIL = 1 << 20  # actions. Python makes any more


class Playthrough(NamedTuple):
    loops: Integers
    context: Context
    max_moves: int
    # For each game:
    states: Numbers
    plies: Integers
    luck: Seeds  # its rolls follow from this and the ply
    # Every action so far, in order:
    trail_length: Integers  # [1]
    trail_rows: Integers
    trail_actions: Integers
    # Room for one game:
    to_play: Integers
    legal: Mask
    returns: Floats
    chances: Floats

    @classmethod
    def of(cls, game: CompiledGame, positions: PositionBatch, luck: Seeds) -> "Playthrough":
        spec = game.spec
        return cls(
            loops=game.batch_loops,
            context=game.context(),
            max_moves=spec.max_moves,
            states=positions.states.copy(),
            plies=positions.plies.copy(),
            luck=luck,
            trail_length=np.zeros(1, np.int64),
            trail_rows=np.empty(_LONGEST_TRAIL, np.int64),
            trail_actions=np.empty(_LONGEST_TRAIL, np.int64),
            to_play=np.empty(1, np.int64),
            legal=np.empty((1, spec.actions), np.bool_),
            returns=np.empty((1, spec.players), np.float32),
            chances=np.empty(game.program.outcomes, np.float32),
        )

    def positions_after(self, before: PositionBatch) -> PositionBatch:
        """Return the positions that it has reached, given those from which it was made."""
        rows = self.trail_rows[: self.trail_length[0]]
        order = np.argsort(rows, kind="stable")
        actions = tuple(self.trail_actions[order].tolist())
        bounds = np.searchsorted(rows[order], np.arange(len(before) + 1)).tolist()
        added = np.fromiter((actions[first:end] for first, end in pairwise(bounds)), object)
        return PositionBatch(before.game, self.states, self.plies, before.histories + added)


@inlined
def mover_at(games: Playthrough, row: int) -> int:
    """Return who is to play in that game, and leave their moves in `legal`."""
    states = games.states[row : row + 1]
    arguments = games.context, states, games.to_play, games.legal, games.returns
    _status_all(games.loops[STATUS_ALL], arguments)
    is_at_limit = moves_made(games.context, states[0], games.plies[row]) >= games.max_moves
    return OVER if is_at_limit and games.to_play[0] >= 0 else int(games.to_play[0])


@inlined
def act(games: Playthrough, row: int, action: int, by_chance: bool) -> None:
    place = games.trail_length[0]
    if place == len(games.trail_rows):
        raise IndexError
    games.trail_rows[place] = row
    games.trail_actions[place] = action
    games.trail_length[0] += 1
    games.plies[row] += not by_chance
    arguments = games.context, games.states[row : row + 1], games.trail_actions[place : place + 1]
    _step_all(games.loops[STEP_ALL], arguments)


@inlined
def settle(games: Playthrough, row: int) -> int:
    """Roll until the game is not left to chance, and return who is to play."""
    for roll in range(MAX_ROLLS + 1):
        mover = mover_at(games, row)
        if mover != CHANCE:
            return mover
        if not games.context.has_chance:
            break
        write_chances(games.context, games.states[row], games.chances)
        seed = derive(derive(games.luck[row], games.plies[row]), roll)
        act(games, row, draw(games.chances, seed), True)
    raise ValueError
