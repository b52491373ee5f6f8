"""One game so far: its move list by name, and the position that it leads to."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from azero.core.limits import MAX_ROLLS
from azero.core.seeds import derive_all
from azero.errors import InputError, RulesError
from azero.game.base import CHANCE, Game
from azero.game.error_location import ENDLESS_CHANCE
from azero.game.positions import Positions, legal_move, place
from azero.players.api import LoadedPlayer


class IllegalMoveError(InputError):
    def __init__(self, message: str, legal_moves: int) -> None:
        super().__init__(message)
        self.legal_moves = legal_moves  # how many came before it


class MoveList(NamedTuple):
    moves: tuple[str, ...]
    movers: tuple[int, ...]  # of each move: a seat, or CHANCE
    position: Positions
    decision: Positions | None  # where a player last made a move

    @classmethod
    def start(cls, game: Game) -> "MoveList":
        return cls((), (), Positions.initial(game, 1), None)

    @property
    def to_play(self) -> int:
        return int(self.position.status.to_play[0])

    def name_of(self, action: int) -> str:
        """Return the name of a move here, or of an outcome of chance."""
        game = self.position.game
        if self.position.rolling[0]:
            return game.outcome_names(self.position.states[0], [action])[0]
        return game.move_name(action)

    def play(self, name: str) -> "MoveList":
        try:
            here, action = self.position, legal_move(self.position, name)
        except InputError as error:
            raise IllegalMoveError(str(error), len(self.moves)) from None
        decision = here if self.to_play >= 0 else self.decision
        moves, movers = (*self.moves, self.name_of(action)), (*self.movers, self.to_play)
        return MoveList(moves, movers, here.play(action), decision)

    def reply(self, player: LoadedPlayer, seed: int) -> str:
        """Return the player's move, or a roll of chance. With one seed, an undo changes no luck."""
        seeds = derive_all(seed, len(self.moves))
        if self.position.rolling[0]:
            if self.movers[-MAX_ROLLS:].count(CHANCE) == MAX_ROLLS:
                where = place(self.position.game, self.position.histories[0][:-MAX_ROLLS])
                raise RulesError("to_play", ENDLESS_CHANCE, where)
            return self.name_of(self.position.after_random(derive_all(seeds, 1)).histories[0][-1])
        return player.move_with_seed(self.position, seeds)


def walk(game: Game, moves: Iterable[str]) -> Iterator[MoveList]:
    """Yield the start, and the game after each move."""
    yield (record := MoveList.start(game))
    for name in moves:
        yield (record := record.play(name))
