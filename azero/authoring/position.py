"""One position, as a Python program meets it."""

from collections import deque
from collections.abc import Hashable, Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from azero.authoring.display import svg, text
from azero.authoring.display.move_list import walk
from azero.authoring.display.scene import Renderer, Scene
from azero.authoring.loading.registry import GameLike, load_game
from azero.errors import InputError, RulesError, brief
from azero.game.base import starting_from
from azero.game.batch import History, PositionBatch, is_set_up, move_names
from azero.game.moves import choices, legal_move, legal_moves, require_decision, split_moves
from azero.game.spec import CHANCE, OVER, Floats
from azero.game.values import by_value

Move = Any  # its name, or as the rules have it

_renderer_of = lru_cache(8)(Renderer)


class Position:
    """A game after some moves, given as a list or as one string. It never changes.

    The moves start from `state` if that is given. Positions with equal states are equal.
    """

    _before: "Position"  # with the move from there, if `play` has made it
    _move: Any

    def __init__(
        self, game: GameLike, moves: str | Iterable[Move] = (), *, state: Any = None
    ) -> None:
        self.game = load_game(game)
        start = self.game if state is None else starting_from(self.game, deepcopy(state))
        self._batch = PositionBatch.initial(start, 1)
        if state is not None:
            try:
                _ = self._batch.status
            except RulesError as error:
                cause = f"`{error.method}` {error.wrong}"
                raise InputError(
                    f"The rules cannot use the state {brief(state)}: {cause}."
                ) from error
        for move in split_moves(self._batch, moves) if isinstance(moves, str) else moves:
            self._batch = self._batch.play(*self._actions(move))

    @classmethod
    def _of(cls, batch: PositionBatch) -> "Position":
        position = cls.__new__(cls)
        if starts := batch.game.starts:
            batch = replace(batch, game=starts.game)
            if is_set_up(history := batch.histories[0]):
                game = starting_from(starts.game, starts.states[-1 - history[0]])
                batch = replace(batch, game=game, histories=batch.histories.copy())
                batch.histories[0] = history[1:]
        position.game = batch.game.usual or batch.game
        position._batch = batch
        return position

    @cached_property
    def _batch(self) -> PositionBatch:
        """`play` asks the rules alone, which is quick. This catches up with it."""
        line = [self]
        while "_batch" not in vars(line[-1]):
            line.append(line[-1]._before)
        for before, after in pairwise(reversed(line)):
            after._batch = before._batch.play(*before._actions(after._move))
        return self._batch

    @cached_property
    def _moves_made(self) -> int:
        return int(self._batch.moves_made[0])

    @cached_property
    def _status(self) -> tuple[int, Any]:
        """Who is to play, and any result from -1 to 1. The batch explains a fault."""
        if self._moves_made < self.game.spec.max_moves:
            with suppress(Exception):
                return self.game.plain.judge(self.state)  # type: ignore[no-any-return]
        to_play, _, returns = self._batch.status
        return int(to_play[0]), returns[0]

    @cached_property
    def _values(self) -> list[Any]:
        if self.to_play == OVER:
            return []
        try:
            return self.game.plain.choices(self.state, self.to_play)  # type: ignore[no-any-return]
        except Exception:
            choices(self._batch)  # explains the fault
            raise

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        names = self.game.names
        name_of = names.outcome if self.to_play == CHANCE else partial(names.by, "move_name")
        return {name_of(value): value for value in self._values}

    @cached_property
    def _value(self) -> Hashable:
        spec = self.game.spec
        return spec.name, spec.rules_version, self.to_play, by_value(self.state)

    def __eq__(self, other: object) -> bool:
        return self._value == other._value if isinstance(other, Position) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value)

    def __repr__(self) -> str:
        start = self._batch.game
        state = f", state={start.decoder.state(start.initial(1))!r}" if start.usual else ""
        return f"Position({self.game.spec.name!r}, {' '.join(self.moves)!r}{state})"

    def __str__(self) -> str:
        return text.draw(*self._scene(), in_colour=False)

    def _repr_svg_(self) -> str | None:
        return svg.draw(*self._scene())

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(str(self))

    def _scene(self) -> tuple[Renderer, Scene]:
        (record,) = deque(walk(self._batch.game, self.moves), 1)
        renderer = _renderer_of(self.game)
        return renderer, renderer.scene(record)

    @property
    def moves(self) -> list[str]:
        """The names of the moves and the outcomes of chance so far."""
        return move_names(self._batch.game, self._batch.histories[0])

    @property
    def to_play(self) -> int:
        """A seat, `azero.CHANCE` or `azero.OVER`."""
        return self._status[0]

    @property
    def legal(self) -> list[str]:
        """The names of the legal moves, or of the outcomes where chance is to play."""
        return list(self._by_name)

    @property
    def legal_values(self) -> list[Any]:
        """The same moves or outcomes, as the rules have them."""
        return self._values.copy()

    @property
    def chances(self) -> dict[str, float]:
        """The probability of each outcome. Empty unless chance is to play."""
        if not self._batch.rolling[0]:
            return {}
        (chances,) = self._batch.chances()
        totals = dict.fromkeys(self.legal, 0.0)
        outcomes = np.flatnonzero(chances).tolist()
        names = self.game.names.outcomes(self._batch.states[0], outcomes)
        for name, outcome in zip(names, outcomes, strict=True):  # one may be listed twice
            totals[name] += float(chances[outcome])
        return totals

    @property
    def result(self) -> list[float] | None:
        """Each seat's result in the game's own units, or None while the game goes on."""
        if self.to_play != OVER:
            return None
        return list(self.game.spec.in_units(np.array(self._status[1], np.float32)).tolist())

    @cached_property
    def state(self) -> Any:
        """The state as the rules have it."""
        return self.game.decoder.state(self._batch.states)

    @property
    def observation(self) -> Floats:
        """What the network sees, in the mover's view."""
        require_decision(self._batch)
        return np.asarray(self._batch.observe()[0])

    def play(self, move: Move) -> "Position":
        values = self._values
        with suppress(Exception):  # the batch knows other spellings, and explains any error
            is_name = isinstance(move, str) and move not in values
            return self._after(self._by_name[move] if is_name else values[values.index(move)])
        return self._of(self._batch.play(*self._actions(move)))

    def _after(self, move: Any) -> "Position":
        after = Position.__new__(Position)
        after.game = self.game
        after.state = self.game.plain.methods.play(self.state, move)
        if after.state is None:
            raise ValueError
        after._moves_made = self._moves_made + (self.to_play != CHANCE)
        after._before = self
        after._move = move
        return after

    def _actions(self, move: Move) -> History:
        batch = self._batch
        spec = self.game.spec
        if batch.rolling[0]:
            return legal_move(
                batch, move if isinstance(move, str) else self.game.names.by("outcome_name", move)
            )
        if spec.moves or spec.has_parts:
            for actions, own in legal_moves(batch).items():
                if by_value(own) == by_value(move):
                    return actions
        elif isinstance(move, Integral):
            if not 0 <= (number := int(move)) < spec.actions:
                raise InputError(f"Moves are 0 to {spec.actions - 1}, not {move}.")
            move = self.game.names.move(number)
        return legal_move(batch, str(move))
