"""The methods of `Rules` as azero calls them: `play` changes no state, and `observe` is there."""

import inspect
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from azero.core.limits import MAX_PLAYERS
from azero.errors import DeclarationError
from azero.game import declaration
from azero.game.layout import Layout
from azero.game.rules import Rules
from azero.game.spec import Floats
from azero.game.state import samples
from azero.game.state.copying import speed_up_deepcopy
from azero.game.state.default_view import DefaultView
from azero.game.state.schema import NoSchemaError, Record, infer_schema

_REQUIRED = "result", "to_play", "start", "legal", "play"


class Methods(Rules):
    is_packable = False  # going by the first state

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.view: DefaultView | None = None
        for name in *_REQUIRED, "observe", "chance":
            if declaration.has_method(rules, Rules, name):
                setattr(self, name, getattr(rules, name))
        if "observe" in vars(self):
            _require_the_state_alone(rules)
        elif rules.hidden is True:
            raise DeclarationError(
                "observe",
                f"{type(rules).__name__} sets `hidden`, so it needs `def observe(self, state)`, "
                "which shows only what the seat to play knows.",
            )
        elif self._has_a_schema():
            self._add_default_view()
        declaration.require_methods(self, Rules, ["observe", *_REQUIRED], type(rules).__name__)
        with suppress(Exception):  # a fault shows in the first calls of the game
            speed_up_deepcopy(type(first := rules.start()))
            self.is_packable = bool(infer_schema([first]))
        if samples.needs_a_copy(rules, is_cheap=self.is_packable):
            vars(self)["play"] = partial(samples.play_on_a_copy, rules)

    @cached_property
    def steps(self) -> list[samples.Step]:
        return samples.sample_steps(self._rules)

    @cached_property
    def schema(self) -> Record:
        """Raises NoSchemaError, which the first state alone often shows."""
        infer_schema([first := self._rules.start()])
        return infer_schema([first, *(step.after for step in self.steps)])

    def _has_a_schema(self) -> bool:
        try:
            return bool(self.schema)
        except NoSchemaError as error:
            if error.owner is None:
                return False
            title = type(self._rules).__name__
            raise DeclarationError(
                "observe",
                f"{title} has no method `observe`, and azero cannot show its state by itself. "
                f"{error.reason}. {error.advice}, or write `def observe(self, state)`.",
            ) from None
        except Exception:  # of `start`, which is reported once there is an `observe`
            vars(self)["observe"] = lambda state: [0]
            return False

    def _add_default_view(self) -> None:
        rules = self._rules
        if not self.steps:  # the rules have a fault, which the check will name
            vars(self)["observe"] = lambda state: np.zeros(_sides(rules.layout))
            return
        players = declaration.stated(rules, "players", MAX_PLAYERS)
        layout = rules.layout if isinstance(rules.layout, Layout) else None
        self.view = DefaultView(self.schema, self.steps, players, layout)
        vars(self)["observe"] = self._observe

    def _observe(self, state: Any) -> Floats:
        assert self.view
        record = np.array([self.schema.pack(state)], self.schema.dtype)
        mover = range(self._rules.players)[self._rules.to_play(state)]
        return np.asarray(self.view(record, np.array([mover]))[0])


def _sides(layout: Any) -> tuple[int, ...]:
    return (layout.rows, layout.columns) if isinstance(layout, Layout) else (1,)


def _require_the_state_alone(rules: Rules) -> None:
    parameters = inspect.signature(rules.observe).parameters.values()
    if sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters) > 1:
        message = "`observe` takes the state alone, and gives the view of the seat to play."
        raise DeclarationError("observe", message)
