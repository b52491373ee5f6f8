"""Plays random games and reports where the rules contradict themselves."""

from collections.abc import Iterator

import numpy as np

from azero.game.base import BEST_RESULT, Game, Integers, Mask
from azero.game.positions import Positions
from azero.seeds import derive_all, pick_all

GAMES = 200


def find_problems(game: Game, seed: int = 0) -> list[str]:
    """One sentence for each kind of fault, with the first moves that showed it."""
    problems: dict[str, str] = {}
    positions, history = Positions.initial(game, GAMES), np.zeros((GAMES, 0), np.int64)
    while len(positions):
        for fault, rows in _faults(positions):
            if rows.any():
                problems.setdefault(fault, f"{fault} {_where(game, history[rows][0])}.")
        legal = positions.status.legal
        going = legal.sum(axis=1) > 0
        seeds = derive_all(derive_all(seed, history.shape[1]), np.flatnonzero(going))
        actions = pick_all(legal[going], seeds)
        positions, history = positions[going].after(actions), np.c_[history[going], actions]
    return list(problems.values())


def _faults(positions: Positions) -> Iterator[tuple[str, Mask]]:
    spec, status, live = positions.game.spec, positions.status, positions.live
    yield "A live position has no legal move", live & (status.legal.sum(axis=1) == 0)
    yield (
        "The mover is not a seat",
        live & ((status.to_play < 0) | (status.to_play >= spec.players)),
    )
    yield "A result is not between -1 and 1", ~(np.abs(status.returns).max(axis=1) <= BEST_RESULT)
    broken = np.zeros_like(live)
    views = positions.game.observe(positions.states[live])
    broken[live] = ~np.isfinite(views).all(axis=tuple(range(1, views.ndim)))
    yield "The observation is not finite", broken


def _where(game: Game, moves: Integers) -> str:
    names = " ".join(map(game.move_name, moves.tolist()))
    return f"after {names}" if names else "at the start"
