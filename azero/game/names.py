"""What people and engines call the moves and the outcomes of chance."""

import inspect
from functools import cached_property, lru_cache, partial
from typing import Any

from azero.errors import RulesError, brief
from azero.game import error_location
from azero.game.decoder import Decoder
from azero.game.layout import Paths
from azero.game.rules import BaseRules
from azero.game.spec import GameSpec, States


class Names:
    def __init__(self, rules: BaseRules, spec: GameSpec, decoder: Decoder) -> None:
        self._rules = rules
        self._spec = spec
        self._decoder = decoder
        self._of_numbers = lru_cache(4096)(partial(self.by, "outcome_name"))

    def move(self, action: int) -> str:
        """Return the name of a move, or of a part of one."""
        if isinstance(self._spec.layout, Paths):
            return self._spec.layout.part_name(action)
        return self.by("move_name", self._decoder.move(action))

    def for_engines(self, action: int) -> str:
        return self.by("engine_move", self._decoder.move(action))

    def whole_move(self, move: Any, states: States, for_engines: bool) -> str:
        """Name a move as the rules have it, in a batch of one."""
        if for_engines and self._spelling_needs_state:
            return name_by(self._rules, "engine_move", move, self._decoder.state(states))
        return self.by("engine_move" if for_engines else "move_name", move)

    @cached_property
    def _spelling_needs_state(self) -> bool:
        parameters = inspect.signature(self._rules.engine_move).parameters.values()
        return sum(each.default is each.empty for each in parameters) > 1

    def outcomes(self, row: Any, columns: list[int]) -> list[str]:
        """Name these columns of a state's `chances`."""
        return list(map(self.outcome, self._decoder.outcomes(row, columns)))

    def outcome(self, outcome: Any) -> str:
        """Dice have many outcomes, which come up again and again."""
        is_cachable = type(outcome) is tuple and {int}.issuperset(map(type, outcome))
        return self._of_numbers(outcome) if is_cachable else self.by("outcome_name", outcome)

    def by(self, method: str, thing: Any) -> str:
        return name_by(self._rules, method, thing)

    @cached_property
    def actions(self) -> dict[str, int]:
        """Every move, by its name in lower case. Moves in parts are too many to list."""
        actions = () if self._spec.has_parts else range(self._spec.actions)
        return {self.move(action).lower(): action for action in actions}


def name_by(rules: BaseRules, method: str, thing: Any, *state: Any) -> str:
    """Return what that method of the rules calls a move or an outcome, as they have it."""
    try:
        return str(getattr(rules, method)(thing, *state))
    except Exception as error:
        raise RulesError(method, error_location.raised(error), f"for {brief(thing)}") from error
