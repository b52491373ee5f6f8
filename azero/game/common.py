"""What compiled rules and rules in Python share, in terms of a game's other methods."""

import math
from collections.abc import Callable

import numpy as np

from azero.core.jit import inlined, kernel
from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds, derive_all, draw_all, pick_all
from azero.game.base import Game, Status, Wins
from azero.game.error_location import ENDLESS_CHANCE
from azero.game.spec import BEST_RESULT, CHANCE, OVER, Floats, Integers, Mask, States

_STATES_AT_ONCE = 512
TOLERANCE = 1e-4  # of a sum of probabilities


def in_views(game: Game, boards: Floats, states: States, to_play: Integers) -> Floats:
    """Check observations of the real board, and turn each as its mover sees it."""
    if not (are_finite := np.isfinite(boards)).all():
        wrong = "gives a number that is not finite (write 0 for none)"
        raise game.decoder.fault("observe", wrong, states[np.argwhere(~are_finite)[0, 0]])
    if views := game.spec.views:
        flat = boards.reshape(len(boards), math.prod(boards.shape[1:]))
        real = np.empty(flat.shape[1], np.float32)
        _turn_all(views.cells, game.spec.turned_seats, to_play, flat, real)
    return boards


@inlined
def turn(cells: Integers, board: Floats, real: Floats) -> None:
    """Give each cell of a flat board the planes of that one of `cells`. `real` is room for it."""
    planes = len(board) // len(cells)
    for place in range(len(board)):
        real[place] = board[place]
    for cell in range(len(cells)):
        for plane in range(planes):
            board[cell * planes + plane] = real[cells[cell] * planes + plane]


@kernel
def _turn_all(
    cells: Integers, is_turned: Mask, to_play: Integers, boards: Floats, real: Floats
) -> None:
    for row in range(len(boards)):
        if to_play[row] >= 0 and is_turned[to_play[row]]:
            turn(cells[to_play[row]], boards[row], real)


def checked_chances(game: Game, chances: Floats, states: States) -> Floats:
    for row in np.flatnonzero((chances < 0).any(axis=1)):
        wrong = "gives a negative probability (give 0 to 1)"
        raise game.decoder.fault("chance", wrong, states[row])
    sums = chances.sum(axis=1, dtype=np.float64)
    for row in np.flatnonzero(~(np.abs(sums - 1) <= TOLERANCE)):
        wrong = f"gives probabilities that do not sum to 1 (but to {sums[row]:.6g}"
        raise game.decoder.fault("chance", f"{wrong}; divide each by their sum)", states[row])
    return chances


def wins_by_steps(
    game: Game, states: States, status: Status, returns_of: Callable[[States], Floats] | None = None
) -> Wins:
    """`returns_of` may spare the rest of the status."""
    wins = Wins.none(status)
    all_rows, all_actions = np.nonzero(status.legal & game.spec.may_win)
    for first in range(0, len(all_rows), _STATES_AT_ONCE):
        rows = all_rows[first : first + _STATES_AT_ONCE]
        actions = all_actions[first : first + _STATES_AT_ONCE]
        after = game.step(states[rows], actions)
        returns = returns_of(after) if returns_of else game.status(after).returns
        won = returns[np.arange(len(rows)), status.to_play[rows]] >= BEST_RESULT
        wins.moves[rows[won], actions[won]] = True
        wins.returns[rows[won]] = returns[won]
    return wins


def random_actions(game: Game, states: States, status: Status, seeds: Seeds) -> Integers:
    """Draw a legal move where a seat is to play, and an outcome where chance is."""
    actions = pick_all(status.legal, seeds)
    rolling = status.to_play == CHANCE
    if rolling.any():
        actions[rolling] = draw_all(game.chances(states[rolling]), seeds[rolling])
    return actions


def playouts_by_steps(game: Game, states: States, plies: Integers, seeds: Seeds) -> Floats:
    returns = np.zeros((len(states), game.spec.players), np.float32)
    rows = np.arange(len(states))
    rolls = np.zeros(len(states), np.int64)  # in a row
    steps = 0
    while len(rows):
        status = game.status(states)
        rolling = status.to_play == CHANCE
        is_cut_off = (status.to_play >= 0) & (game.moves_made(states, plies) >= game.spec.max_moves)
        returns[rows] = status.returns
        returns[rows[is_cut_off]] = np.nan
        rolls = (rolls + 1) * rolling
        if rolls.max() > MAX_ROLLS:
            raise game.decoder.fault("to_play", ENDLESS_CHANCE, states[rolls.argmax()])
        actions = random_actions(game, states, status, derive_all(seeds[rows], steps))
        live = (status.to_play != OVER) & ~is_cut_off
        states = game.step(states[live], actions[live])
        plies = (plies + ~rolling)[live]
        rows = rows[live]
        rolls = rolls[live]
        steps += 1
    return returns
