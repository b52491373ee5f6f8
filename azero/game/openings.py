"""Positions to start from, after seeded rolls and random moves."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from azero.core.jit import inlined, kernel
from azero.core.seeds import Seeds, derive, derive_all, pick, pick_all
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, is_set_up
from azero.game.compiled.game import CompiledGame, suppress_faults
from azero.game.compiled.loops import copy
from azero.game.compiled.path_loops import DEPTH
from azero.game.compiled.playthrough import Playthrough, act, mover_at, settle
from azero.game.rules import Numbers
from azero.game.spec import CHANCE, OVER, Integers

_STARTS_TRIED = 64  # since chance can end a game before its first move


def sample_start(game: Game) -> PositionBatch:
    """Return a first position with a player to move, after seeded rolls of any chance."""
    starts = PositionBatch.initial(game, _STARTS_TRIED).settled(np.arange(_STARTS_TRIED))
    return starts[starts.live][:1]


def random_openings(
    game: Game, plies: Integers, seeds: Seeds, histories: Sequence[History] | None = None
) -> PositionBatch:
    """Return positions after that many random moves each, and after any chance that follows.

    An opening stops short of a move that would end its game. Only chance at the start can end it.
    With `histories`, the openings go on from those.
    """
    histories = [()] * len(seeds) if histories is None else histories
    luck = derive_all(seeds, -1)
    if isinstance(game, CompiledGame):
        with suppress_faults():
            return _in_a_kernel(game, plies, seeds, luck, histories)
    return _by_steps(PositionBatch.replay(game, histories).settled(luck), plies, seeds, luck)


def first_histories(game: Game, numbers: Integers) -> list[History]:
    """Return how the games of these numbers begin. They take any `starts` in turn."""
    histories = game.starts.histories if game.starts else [()]
    return [histories[number % len(histories)] for number in numbers.tolist()]


def _by_steps(
    positions: PositionBatch, plies: Integers, seeds: Seeds, luck: Seeds
) -> PositionBatch:
    ends = positions.moves_made + plies
    rows = np.arange(len(positions))
    goes_on = positions.live & (plies > 0)
    ended = [(rows[~goes_on], positions[~goes_on])]
    while len(rows := rows[goes_on]):
        before = positions[goes_on]
        actions = pick_all(before.status.legal, derive_all(seeds[rows], before.plies))
        positions = before.after(actions).finished_at_random(seeds[rows]).settled(luck[rows])
        live = positions.live
        goes_on = live & (positions.moves_made < ends[rows])
        for part, has_ended in (before, ~live), (positions, live & ~goes_on):
            if has_ended.any():
                ended.append((rows[has_ended], part[has_ended]))
    order = np.argsort(np.concatenate([own_rows for own_rows, _ in ended]))
    return PositionBatch.join([part for _, part in ended])[order]


def _in_a_kernel(
    game: CompiledGame, plies: Integers, seeds: Seeds, luck: Seeds, histories: Sequence[History]
) -> PositionBatch:
    """Return just what `_by_steps` does."""
    first = PositionBatch.first_of(game, histories)
    actions = [history[is_set_up(history) :] for history in histories]
    bounds = np.cumsum([0, *map(len, actions)])
    flat = np.fromiter(chain.from_iterable(actions), np.int64)
    playthrough = Playthrough.of(game, first, luck)
    _open(playthrough, flat, bounds, plies.astype(np.int64), seeds, game.initial(1)[0])
    return playthrough.positions_after(first)


@kernel
def _open(
    games: Playthrough,
    actions: Integers,
    bounds: Integers,
    plies: Integers,
    seeds: Seeds,
    before: Numbers,
) -> None:
    for row in range(len(seeds)):
        for action in actions[bounds[row] : bounds[row + 1]]:
            act(games, row, action, mover_at(games, row) == CHANCE)
        mover = settle(games, row)
        for _ in range(0 if mover == OVER else plies[row]):
            copy(games.states[row], before)
            earlier_plies = games.plies[row]
            earlier_actions = games.trail_length[0]
            _move_at_random(games, row, seeds[row])
            if settle(games, row) == OVER:
                copy(before, games.states[row])
                games.plies[row] = earlier_plies
                games.trail_length[0] = earlier_actions
                break


@inlined
def _move_at_random(games: Playthrough, row: int, seed: int) -> None:
    """Choose each part of one move. `games.legal` must be that of the row."""
    while True:
        act(games, row, pick(games.legal[0], derive(seed, games.plies[row]), 0), False)
        if not (games.context.header and games.states[row, DEPTH]):
            break
        mover_at(games, row)
