"""Between a game's batches and actions, and the states and moves that its rules know."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from azero.errors import RulesError
from azero.game.spec import Integers, Mask, States

UNFINISHED = object()  # in place of a move, of which more parts are to come


class Decoder(ABC):
    """People, records and error messages need it. Search does not."""

    def __init__(self, listed_moves: list[Any]) -> None:
        self._listed_moves = listed_moves

    @abstractmethod
    def state(self, states: States) -> Any:
        """Return a batch of one as the rules have it."""

    @abstractmethod
    def encode(self, state: Any) -> States:
        """Undo `state`."""

    @abstractmethod
    def fault(self, method: str, wrong: str, row: Any) -> RulesError:
        """Return an error that says what a method did wrong with that row of the states."""

    def move(self, action: int) -> Any:
        return self._listed_moves[action] if self._listed_moves else action

    def completed_moves(self, states: States, actions: Integers) -> list[Any]:
        """Return the move that each action completes, or UNFINISHED."""
        return list(map(self.move, actions.tolist()))

    def forks(self, states: States, legal: Mask) -> Mask:
        """Return the legal actions after which the mover has to choose another part."""
        rows, actions = np.nonzero(legal)
        forks = np.zeros_like(legal)
        forks[legal] = [move is UNFINISHED for move in self.completed_moves(states[rows], actions)]
        return forks

    def midway(self, states: States) -> Mask:
        """Return where the mover has chosen some parts of a move, and not yet all."""
        return np.zeros(len(states), np.bool_)

    def outcomes(self, row: Any, columns: list[int]) -> list[Any]:
        """Return the outcomes behind these columns of a state's `chances`."""
        return columns
