"""One game so far, by the names of its moves."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from azero.game.base import Game
from azero.game.positions import Positions, legal_move


class Line(NamedTuple):
    moves: tuple[str, ...]
    movers: tuple[int, ...]  # of each move: a seat, or CHANCE
    position: Positions
    decision: Positions | None  # where a player last made a move

    @classmethod
    def start(cls, game: Game) -> "Line":
        return cls((), (), Positions.initial(game, 1), None)

    @property
    def to_play(self) -> int:
        return int(self.position.status.to_play[0])

    def name_of(self, action: int) -> str:
        """Of a move here, or of an outcome of chance."""
        game = self.position.game
        if self.position.rolling[0]:
            return game.outcome_names(self.position.states[0], [action])[0]
        return game.move_name(action)

    def play(self, name: str) -> "Line":
        here, action = self.position, legal_move(self.position, name)
        after = here.after(np.array([action]), here.rolling)
        decision = here if self.to_play >= 0 else self.decision
        return Line(
            (*self.moves, self.name_of(action)), (*self.movers, self.to_play), after, decision
        )


def walk(game: Game, moves: Iterable[str]) -> Iterator[Line]:
    """The start, and the game after each move."""
    yield (line := Line.start(game))
    for name in moves:
        yield (line := line.play(name))
