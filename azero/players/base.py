"""The protocol that every player implements, from a random mover to an outside engine."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, NamedTuple, Protocol

from azero.core.seeds import Seeds
from azero.errors import ForfeitError
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.spec import Integers
from azero.parallel.workers import ShouldStop


class MoveRequest(NamedTuple):
    """A batch of positions in which the player is to move, each from a different game."""

    positions: PositionBatch
    game_ids: Integers  # the same for all positions of one game
    seeds: Seeds  # a player that draws from nothing else is repeatable


class Concession(NamedTuple):
    """An answer in place of a move. It loses the game."""

    kind: str  # "resignation" or "forfeit"
    reason: str = ""  # what the player did, as in "crashed"
    details: str = ""  # an engine's last words, or a traceback

    def as_error(self, player: str, place: str) -> ForfeitError:
        error = ForfeitError(player, f"forfeits, since it {self.reason},", place)
        error.details = self.details
        return error


WOULD_CHEAT = "would see what its seat may not. Use random, a model, or a player of your own."
RESIGN = Concession("resignation")
ChooseMoves = Callable[[MoveRequest], Iterable[int | Concession]]  # one answer for each position


class Player(Protocol):
    """A description of a player, which workers share. `start` makes what each one plays with."""

    name: str
    game: Game
    warnings: Sequence[str] = ()  # for whoever reads its results
    holds_gil: ClassVar[bool] = False  # True makes the workers of its matches processes
    needs_adjudication: ClassVar[bool] = False  # it may end a game with dead stones on the board
    games_at_once: ClassVar[int] = 512  # the most that a worker has in progress with it

    def start(
        self, should_stop: ShouldStop, single_game: bool
    ) -> AbstractContextManager[ChooseMoves]:
        """Get ready to play in one thread, and release any resource when the block ends.

        With `single_game`, someone waits for each move, and positions come one at a time.
        """


def checked_answer(
    answer: int | Concession, positions: PositionBatch, row: int
) -> int | Concession:
    """The rules trust the moves that they get, so an illegal one must stop here."""
    legal = positions.status.legal
    if isinstance(answer, Concession) or (0 <= answer < legal.shape[1] and legal[row, answer]):
        return answer
    return Concession("forfeit", f"gave move number {answer}, which is not legal")
