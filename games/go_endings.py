"""Finds the stones that are plainly dead, by playing a position to its very end many times.

The moves are random, but for what any player would do: capture, and fill no eye of one's own.
Nobody puts a sizeable group in atari, so a seki stays as it is.
"""

import numpy as np
from numpy.typing import NDArray

import azero
from azero.core.seeds import derive, uniform
from azero.game.rules import Numbers

from .go_board import area, neighbours, place, region, survives
from .stones import EMPTY, MOVER

_PLAYOUTS = 400
_PLAINLY_DEAD = 0.55  # the share of them in which a group's points go to the other side
_LARGEST_SACRIFICE = 3  # stones


def dead_stones(position: Numbers, size: int) -> list[int]:
    losses = np.zeros(size * size)
    _count_losses(position, size, losses)
    dead = list[int]()
    for cell in np.flatnonzero(position[: size * size]).tolist():
        if losses[region(position, size, cell)[0]].mean() >= _PLAINLY_DEAD * _PLAYOUTS:
            dead.append(cell)
    return dead


@azero.compiled
def _count_losses(start: Numbers, size: int, losses: NDArray[np.float64]) -> None:
    for playout in range(_PLAYOUTS):
        position = start.copy()
        position[MOVER] = playout % 2
        _play_out(position, size, playout)
        owners = area(position, size)
        for cell in range(size * size):
            losses[cell] += owners[cell] == 3 - start[cell]


@azero.compiled
def _play_out(position: Numbers, size: int, seed: int) -> None:
    cells = size * size
    passes = 0
    ko = -1
    for turn in range(4 * cells):
        move = _choose(position, size, ko, derive(seed, turn))
        passes = passes + 1 if move < 0 else 0
        if passes == 2:
            return
        ko = -1
        if move >= 0:
            before = position[:cells].copy()
            place(position, size, move)
            taken = np.flatnonzero(before > position[:cells])
            is_lone = position[cells + move] == 1 and len(region(position, size, move)[0]) == 1
            ko = taken[0] if len(taken) == 1 and is_lone else -1
        position[MOVER] = 1 - position[MOVER]


@azero.compiled
def _choose(position: Numbers, size: int, ko: int, seed: int) -> int:
    """Return a sensible move at random, or -1. One beside a group in atari comes first."""
    points = np.flatnonzero(position[: size * size] == EMPTY)
    for index in range(len(points)):
        other = int(uniform(seed, index) * (index + 1))
        points[index], points[other] = points[other], points[index]
    for must_be_urgent in True, False:
        for cell in map(int, points):
            if cell == ko or (must_be_urgent and not _is_urgent(position, size, cell)):
                continue
            if _is_sensible(position, size, cell):
                return cell
    return -1


@azero.compiled
def _is_urgent(position: Numbers, size: int, cell: int) -> bool:
    is_urgent = False
    for other in neighbours(size, cell):
        is_urgent |= position[other] != EMPTY and position[size * size + other] == 1
    return is_urgent


@azero.compiled
def _is_sensible(position: Numbers, size: int, cell: int) -> bool:
    if not survives(position, size, cell):
        return False
    own = 1 + position[MOVER]
    is_eye = True
    for other in neighbours(size, cell):  # beside a group in atari, it is a false eye
        is_eye &= other == cell or (position[other] == own and position[size * size + other] > 1)
    if is_eye:
        return False
    after = position.copy()
    place(after, size, cell)
    if after[size * size + cell] > 1:
        return True
    return len(region(after, size, cell)[0]) <= _LARGEST_SACRIFICE
