"""Games in progress: states, with the count of moves that the move limit needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from azero.errors import InputError
from azero.game.base import OVER, Game, Integers, Mask, States, Status
from azero.seeds import Seeds, derive_all, pick_all


@dataclass(frozen=True)
class Positions:
    game: Game
    states: States
    plies: Integers

    @classmethod
    def initial(cls, game: Game, count: int) -> "Positions":
        return cls(game, game.initial(count), np.zeros(count, np.int64))

    @classmethod
    def join(cls, parts: Sequence["Positions"]) -> "Positions":
        states, plies = zip(*((part.states, part.plies) for part in parts), strict=True)
        return cls(parts[0].game, np.concatenate(states), np.concatenate(plies))

    def __len__(self) -> int:
        return len(self.plies)

    def __getitem__(self, rows: Integers | Mask | slice) -> "Positions":
        return Positions(self.game, self.states[rows], self.plies[rows])

    @cached_property
    def status(self) -> Status:
        status = self.game.status(self.states)
        at_limit = self.plies >= self.game.spec.max_moves
        if at_limit.any():
            status.to_play[at_limit], status.legal[at_limit] = OVER, False
        return status

    @property
    def live(self) -> Mask:
        return np.not_equal(self.status.to_play, OVER)

    def after(self, actions: Integers) -> "Positions":
        return Positions(self.game, self.game.step(self.states, actions), self.plies + 1)

    def legal_names(self, row: int = 0) -> list[str]:
        return [
            self.game.move_name(move) for move in np.flatnonzero(self.status.legal[row]).tolist()
        ]


def legal_move(position: Positions, name: str) -> int:
    """The move of that name, in a batch of one."""
    game, move = position.game, position.game.moves_by_name.get(name.lower())
    if move is not None and position.status.legal[0, move]:
        return move
    place = f"'{name}' (move {position.plies[0] + 1})"
    if not position.live[0]:
        raise InputError(f"The game is over before {place}.")
    fault = f"is not a move of {game.spec.name}" if move is None else "is not legal"
    raise InputError(f"{place} {fault}. Legal there: {' '.join(position.legal_names())}.")


def position_after(game: Game, moves: str) -> Positions:
    """A batch of one, from move names with spaces or commas between them."""
    position = Positions.initial(game, 1)
    for name in moves.replace(",", " ").split():
        position = position.after(np.array([legal_move(position, name)]))
    return position


def random_openings(game: Game, plies: Integers, seeds: Seeds) -> tuple[Positions, Integers]:
    """Positions after that many random moves each, and the moves, padded with -1.

    An opening stops short of a move that would end its game.
    """
    states, made = game.initial(len(seeds)), np.zeros(len(seeds), np.int64)
    moves = np.full((len(seeds), min(plies.max(initial=0), game.spec.max_moves)), -1)
    for ply in range(moves.shape[1]):
        rows = np.flatnonzero((made == ply) & (plies > ply))
        before = Positions(game, states[rows], made[rows])
        actions = pick_all(before.status.legal, derive_all(seeds[rows], ply))
        after = before.after(actions)
        rows = rows[after.live]
        states[rows], moves[rows, ply] = after.states[after.live], actions[after.live]
        made[rows] += 1
    return Positions(game, states, made), moves
