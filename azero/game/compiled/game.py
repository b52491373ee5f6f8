"""Compiled rules in batched form."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numba.core.errors import NumbaError

from azero.core.seeds import Seeds
from azero.errors import InputError, RulesError, Stopped
from azero.game import common
from azero.game.base import Game, Status, Wins
from azero.game.compiled import loops
from azero.game.compiled.context import BATCH_LOOPS, Context, View
from azero.game.compiled.program import Program
from azero.game.decoder import Decoder
from azero.game.plain.game import PlainGame
from azero.game.rules import BaseRules, Numbers
from azero.game.spec import Floats, GameSpec, Integers, States

Answer = TypeVar("Answer")


@contextmanager
def suppress_faults() -> Iterator[None]:
    """Go on after a kernel has failed, so that Python explains that, or does what it could not."""
    try:
        yield
    except (Stopped, NumbaError):
        raise
    except Exception:
        return


class CompiledGame(Game):
    """Where a loop fails, Python does its work again. That explains the fault, if there is one.

    If there is none, compiled code has met what it cannot do, such as a number beyond 64 bits.
    """

    is_compiled = True
    gave_up: Exception | None = None  # the last failure that was no fault of the rules
    _loops: Any = loops
    _header = 0

    def __init__(
        self, rules: BaseRules, spec: GameSpec, program: Program, plain: Callable[[], PlainGame]
    ) -> None:
        self.program = program
        self._make_plain = plain
        self._threads = threading.local()
        super().__init__(rules, spec, CompiledDecoder(self, spec))
        self.decoder: CompiledDecoder

    @cached_property
    def plain(self) -> PlainGame:
        """The same game, run by Python."""
        return self._make_plain()

    def records(self, states: Numbers) -> Any:
        """Return the states of `Rules` as numpy records."""
        positions = self.decoder.positions(states)
        return np.ndarray(
            len(states), self.program.record, positions, strides=positions.strides[:1]
        )

    def context(self) -> Context:
        """Return the one for this thread."""
        if not hasattr(self._threads, "context"):
            self._threads.context = Context.of(self.program, self.spec, self._header)
        return cast(Context, self._threads.context)

    def view(self) -> View:
        """Return the one for this thread."""
        if not hasattr(self._threads, "view"):
            self._threads.view = View.of(self.program, self.spec)
        return cast(View, self._threads.view)

    @cached_property
    def batch_loops(self) -> Integers:
        """The address of each of `BATCH_LOOPS`."""
        pairs = BATCH_LOOPS.items()
        return np.array([own.address_of(getattr(self._loops, name)) for name, own in pairs])

    def initial(self, count: int) -> Numbers:
        return self.decoder.rows(np.tile(self.program.start, (count, 1)))

    def step(self, states: Numbers, actions: Integers) -> Numbers:
        context = self.context()
        after = states.copy()
        actions = np.ascontiguousarray(actions, np.int64)
        try:
            self._loops.step_all(context, after, actions)
        except Exception as error:
            return self._in_python(error, self._step_in_python, states, actions)
        return after

    def _step_in_python(self, states: States, actions: Integers) -> Numbers:
        after = self.plain.step(states, actions)
        try:
            return self.decoder.from_plain(after)
        except InputError as error:
            wrong = f"gives a state unlike all those of random games ({error} {_STAY_IN_PYTHON})"
            raise RulesError("play", wrong, "") from None

    def status(self, states: Numbers) -> Status:
        context = self.context()
        to_play = np.empty(len(states), np.int64)
        legal = np.empty((len(states), self.spec.actions), np.bool_)
        returns = np.empty((len(states), self.spec.players), np.float32)
        try:
            self._loops.status_all(context, states, to_play, legal, returns)
        except Exception as error:
            return self._in_python(error, self.plain.status, states)
        return Status(to_play=to_play, legal=legal, returns=returns)

    def wins(self, states: Numbers, status: Status) -> Wins:
        context = self.context()
        wins = Wins.none(status)
        try:
            self._loops.wins_all(
                context, states, status.to_play, status.legal, wins.moves, wins.returns
            )
        except Exception as error:
            wins = common.wins_by_steps(self, states, status)
            self.gave_up = error
        return wins

    def playouts(self, states: Numbers, plies: Integers, seeds: Seeds) -> Floats:
        context = self.context()
        moves_left = self.spec.max_moves - self.moves_made(states, plies)
        chances = np.zeros(self.program.outcomes, np.float32)
        returns = np.zeros((len(states), self.spec.players), np.float32)
        try:
            self._loops.play_out(context, states.copy(), moves_left, seeds, chances, returns)
        except Exception as error:
            returns = common.playouts_by_steps(self, states, plies, seeds)
            self.gave_up = error
        return returns

    def observe(self, states: Numbers, to_play: Integers) -> Floats:
        context = self.context()
        shape = self.spec.observation_shape
        boards = np.empty((len(states), math.prod(shape)), np.float32)
        try:
            self._loops.observe_all(context, self.view(), states, to_play, boards)
        except Exception as error:
            return self._in_python(error, self.plain.observe, states, to_play)
        return boards.reshape(-1, *shape)

    def chances(self, states: Numbers) -> Floats:
        program = self.program
        context = self.context()
        if not program.outcomes:
            raise self.decoder.fault("to_play", program.without_chance, states[0])
        chances = np.empty((len(states), program.outcomes), np.float32)
        try:
            loops.chances_all(context, states, chances)
        except Exception as error:
            gave_up = self.gave_up
            chances = self._in_python(error, self.plain.chances, states)
            if chances.shape[1] > program.outcomes:
                program.outcomes = chances.shape[1]
                self.gave_up = gave_up
        return chances

    def _in_python(
        self, failure: Exception, method: Callable[..., Answer], states: Numbers, *others: Integers
    ) -> Answer:
        with suppress(RulesError):
            answer = method(self.decoder.to_plain(states), *others)
            self.gave_up = failure
            return answer
        for row, state in enumerate(states):
            own = [other[row : row + 1] for other in others]
            try:
                method(self.decoder.to_plain(state[None]), *own)
            except RulesError as error:
                fault = self.decoder.fault(error.method, error.wrong, state)
                fault.details = error.details
                if method == self._step_in_python:
                    fault.move = int(own[0][0])
                    fault.place = f"for the move {fault.move} {fault.place}"
                raise fault from error.__cause__
        raise failure


_STAY_IN_PYTHON = "Keep each field to one kind and size, or set `compiled = False` on the rules"


class CompiledDecoder(Decoder):
    def __init__(self, game: CompiledGame, spec: GameSpec) -> None:
        super().__init__(spec.moves)
        self._game = game
        self._program = game.program

    def rows(self, positions: Numbers) -> Numbers:
        """Return the states of the batched game, for positions of its program."""
        return positions

    def positions(self, states: Numbers) -> Numbers:
        """Undo `rows`."""
        return np.ascontiguousarray(states)

    def to_plain(self, states: Numbers) -> States:
        plain = self._game.plain
        own = (self._program.state(position) for position in self.positions(states))
        return np.concatenate([plain.initial(0), *map(plain.decoder.encode, own)])

    def from_plain(self, states: States) -> Numbers:
        own = (self._game.plain.decoder.state(row[None]) for row in states)
        positions = np.array(list(map(self._program.position, own)), np.int16)
        return self.rows(positions.reshape(-1, len(self._program.start)))

    def state(self, states: Numbers) -> Any:
        return self._program.state(self.positions(states)[0])

    def encode(self, state: Any) -> Numbers:
        return self.rows(self._program.position(state)[None])

    def outcomes(self, row: Numbers, columns: list[int]) -> list[Any]:
        return self._game.plain.decoder.outcomes(self.to_plain(row[None])[0], columns)

    def fault(self, method: str, wrong: str, row: Numbers) -> RulesError:
        """A position does not know its moves, but `locating` may find them."""
        state = self.state(row[None])
        shown = state.tolist() if isinstance(state, np.ndarray) else " ".join(repr(state).split())
        error = RulesError(self._program.own_name(method), wrong, f"in the position {shown}")
        error.position = row.copy()
        return error
