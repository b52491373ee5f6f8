"""One position, as a Python program meets it."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from azero.errors import InputError
from azero.game.loading.registry import GameLike, load_game
from azero.game.plain import Node
from azero.game.positions import Positions, choices, legal_move, move_names

Move = Any  # its name, or as the rules have it


def own_state(position: Positions) -> Any:
    """Return the state of a batch of one, as the rules have it."""
    state = position.states[0]
    return state.state if isinstance(state, Node) else state.copy()


class Position:
    """A game after some moves, given as a list or as one string. It never changes."""

    def __init__(self, game: GameLike, moves: str | Iterable[Move] = ()) -> None:
        self.game = load_game(game)
        self._batch = Positions.initial(self.game, 1)
        for move in moves.replace(",", " ").split() if isinstance(moves, str) else moves:
            self._batch = self.play(move)._batch

    @classmethod
    def _of(cls, batch: Positions) -> "Position":
        position = cls.__new__(cls)
        position.game, position._batch = batch.game, batch
        return position

    def __repr__(self) -> str:
        return f"Position({self.game.spec.name!r}, {' '.join(self.moves)!r})"

    @property
    def moves(self) -> list[str]:
        """The names of the moves and the outcomes of chance so far."""
        return move_names(self.game, self._batch.histories[0])

    @property
    def to_play(self) -> int:
        """A seat, `azero.CHANCE` or `azero.OVER`."""
        return int(self._batch.status.to_play[0])

    @property
    def legal(self) -> list[str]:
        """The names of the legal moves, or of the outcomes where chance is to play."""
        return list(choices(self._batch))

    @property
    def chances(self) -> dict[str, float]:
        """The probability of each outcome. Empty unless chance is to play."""
        if not self._batch.rolling[0]:
            return {}
        (chances,), totals = self._batch.chances(), dict.fromkeys(self.legal, 0.0)
        outcomes = np.flatnonzero(chances).tolist()
        names = self.game.outcome_names(self._batch.states[0], outcomes)
        for name, outcome in zip(names, outcomes, strict=True):  # one may be listed twice
            totals[name] += float(chances[outcome])
        return totals

    @property
    def result(self) -> list[float] | None:
        """Each seat's result in the game's own units, or None while the game goes on."""
        results = self.game.spec.in_units(self._batch.status.returns[0])
        return None if self._batch.live[0] else list(results.tolist())

    @property
    def state(self) -> Any:
        """The state as the rules have it."""
        return own_state(self._batch)

    def play(self, move: Move) -> "Position":
        batch = self._batch
        if batch.rolling[0]:
            move = move if isinstance(move, str) else self.game.outcome_name(move)
        elif isinstance(move, Integral):
            if not 0 <= (number := int(move)) < self.game.spec.actions:
                raise InputError(f"Moves are 0 to {self.game.spec.actions - 1}, not {move}.")
            move = self.game.move_name(number)
        return self._of(batch.play(legal_move(batch, str(move))))
