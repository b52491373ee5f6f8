"""What the batch loops need of a game's compiled rules, however those were written."""

from abc import ABC, abstractmethod
from typing import Any

from azero.game.rules import Numbers, Options
from azero.game.spec import Integers
from azero.game.state.default_view import DefaultView


class Program(ABC):
    start: Numbers
    outcomes: int  # the most that a roll has had so far
    without_chance: str  # what is wrong with azero.CHANCE where there are no outcomes
    longest_path: int  # so far, in parts
    view: DefaultView | None = None  # in place of `observe`
    record: Any = None  # the numpy type of a position of `Rules`

    @property
    @abstractmethod
    def code(self) -> Integers:
        """The address of each of `loops.CALLBACKS`, or 0 for those that the game does not need."""

    @abstractmethod
    def options(self) -> Options:
        """Return the second argument of the callbacks, for this thread."""

    @abstractmethod
    def state(self, position: Numbers) -> Any:
        """Return it as the author's own methods know it."""

    @abstractmethod
    def position(self, state: Any) -> Numbers:
        """Undo `state`. Raises InputError for one that does not fit."""

    def own_name(self, method: str) -> str:
        """Return what the author calls a method of `Rules`."""
        return method
