"""A user's player: a function of a `Position`, or a class with such a method `move`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar

from azero.authoring.loading import modules
from azero.authoring.loading.options import make_with_options
from azero.authoring.loading.sources import Reference
from azero.authoring.position import Position
from azero.core.limits import DEFAULT_TIMEOUT
from azero.errors import InputError, RulesError
from azero.game import error_location
from azero.game.base import Game
from azero.game.batch import PositionBatch, place
from azero.parallel.time_limit import TimedOut, time_limit
from azero.parallel.workers import ShouldStop
from azero.players.base import RESIGN, ChooseMoves, Concession, Player
from azero.players.whole_moves import WholeMove, part_by_part

Move = Callable[[Position], Any]


@dataclass
class PythonPlayer(Player):
    """In a match, a mistake forfeits the game. In a single game, it is raised to the caller."""

    name: str
    game: Game
    reference: Reference
    timeout: float = DEFAULT_TIMEOUT
    snapshot: modules.Snapshot = field(default_factory=dict)  # so that a later edit changes nothing
    holds_gil: ClassVar = True

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        found = users_object(self.reference, self.snapshot, f"{self.name}:Name")
        if not callable(move := getattr(found, "move", found)):
            raise InputError(f"{self.name} is neither a function nor a class with a method `move`.")
        ask = self._ask if single_game else self._ask_in_match
        with found if isinstance(found, AbstractContextManager) else nullcontext():
            yield part_by_part(lambda position, _game_id: ask(move, position))

    def _ask_in_match(self, move: Move, batch: PositionBatch) -> WholeMove:
        try:
            with time_limit(self.timeout):
                return self._ask(move, batch)
        except TimedOut as error:
            reason = f"gave no move for {self.timeout:g} seconds"
            return Concession("forfeit", reason, error_location.users_traceback(error))
        except RulesError as error:
            if error.method != self.name:  # the game is at fault
                raise
            return Concession(
                "forfeit", error.wrong, error_location.users_traceback(error.__cause__)
            )

    def _ask(self, move: Move, batch: PositionBatch) -> WholeMove:
        position = Position._of(batch)
        try:
            answer = move(position)
        except (Exception, SystemExit) as error:
            where = place(batch.game, batch.histories[0])
            raise RulesError(self.name, error_location.raised(error), where) from error
        try:
            return position._actions(answer)
        except InputError as error:
            if str(answer).lower() == "resign":
                return RESIGN
            where = place(batch.game, batch.histories[0])
            raise RulesError(self.name, f"gave a wrong move ({error})", where) from None


def users_object(reference: Reference, snapshot: modules.Snapshot, example: str) -> Any:
    """Return the function, or an instance of the class. `example` shows how to name one."""
    if not reference.name:
        raise InputError(f"Name the player's function or class, as in {example}.")
    with modules.keeping(snapshot):
        found = reference.find(object)
    if isinstance(found, type):
        return make_with_options(found, found.__name__, reference.options)
    if reference.options:
        raise InputError(f"Only a class takes options, and {reference.name} is not one.")
    return found
