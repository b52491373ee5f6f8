"""One game so far: its move list by name, and the position that it leads to."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from azero.authoring.notation import adjudicated
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, move_names
from azero.game.moves import legal_move


class IllegalMoveError(InputError):
    def __init__(self, message: str, legal_moves: int) -> None:
        super().__init__(message)
        self.legal_moves = legal_moves  # how many came before it


class MoveList(NamedTuple):
    moves: tuple[str, ...]
    movers: tuple[int, ...]  # of each move: a seat, or CHANCE
    position: PositionBatch
    decision: PositionBatch | None  # where a player last made a move

    @classmethod
    def start(cls, game: Game) -> "MoveList":
        return cls((), (), PositionBatch.initial(game, 1), None)

    @property
    def to_play(self) -> int:
        return int(self.position.status.to_play[0])

    def name_of(self, actions: History) -> str:
        """Return the name of a move here, or of an outcome of chance."""
        return move_names(self.position.game, actions, self.position.states)[0]

    def play(self, name: str) -> "MoveList":
        try:
            here = self.position
            actions = legal_move(self.position, name)
        except InputError as error:
            raise IllegalMoveError(str(error), len(self.moves)) from None
        decision = here if self.to_play >= 0 else self.decision
        moves = (*self.moves, self.name_of(actions))
        movers = (*self.movers, self.to_play)
        return MoveList(moves, movers, here.play(*actions), decision)

    def as_people_count(self) -> "MoveList":
        """Return a finished game without its dead stones."""
        return self if self.position.live[0] else self._replace(position=adjudicated(self.position))


def walk(game: Game, moves: Iterable[str]) -> Iterator[MoveList]:
    """Yield the start, and the game after each move."""
    yield (record := MoveList.start(game))
    for name in moves:
        yield (record := record.play(name))
