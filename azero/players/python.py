"""A user's player: a function of a `Position`, or a class with such a method `move`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar

from azero.errors import InputError, RulesError
from azero.game import error_location
from azero.game.base import Game
from azero.game.loading.options import make_with_options
from azero.game.loading.sources import Reference
from azero.game.position import Position
from azero.game.positions import Positions, place
from azero.parallel.workers import ShouldStop
from azero.players.base import RESIGN, ChooseMoves, Concession, Player


@dataclass
class PythonPlayer(Player):
    name: str
    game: Game
    reference: Reference
    holds_gil: ClassVar = True

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        if not self.reference.name:
            raise InputError(f"Name the player's function or class, as in {self.name}:Name.")
        found = self.reference.find(object)
        if isinstance(found, type):
            found = make_with_options(found, found.__name__, self.reference.options)
        elif self.reference.options:
            raise InputError(f"Only a class takes options, and {self.name} is not one.")
        if not callable(move := getattr(found, "move", found)):
            raise InputError(f"{self.name} is neither a function nor a class with a method `move`.")
        with found if isinstance(found, AbstractContextManager) else nullcontext():
            yield lambda request: [self._ask(move, one) for one in request.positions.each()]

    def _ask(self, move: Callable[[Position], Any], batch: Positions) -> int | Concession:
        position = Position._of(batch)
        try:
            answer = move(position)
        except Exception as error:
            where = place(self.game, batch.histories[0])
            raise RulesError(self.name, error_location.raised(error), where) from error
        try:
            return int(position.play(answer)._batch.histories[0][-1])
        except InputError as error:
            if str(answer).lower() == "resign":
                return RESIGN
            where = place(self.game, batch.histories[0])
            raise RulesError(self.name, f"gives a wrong move ({error})", where) from None
