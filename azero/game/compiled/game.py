"""`FastRules` in batched form."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from azero.core.jit import compiled
from azero.core.seeds import Seeds
from azero.errors import InputError, RulesError
from azero.game import common, declaration, error_location
from azero.game.base import Game, Status, Wins
from azero.game.compiled import loops
from azero.game.compiled.members import Functions, as_position, read_members
from azero.game.decoder import Decoder
from azero.game.rules import FastRules, Numbers, Options
from azero.game.spec import OVER, Floats, GameSpec, Integers, Mask

_compiled_once = cache(compiled)


class FastGame(Game):
    """A loop that fails does not say where. The work is then done again, in smaller steps."""

    is_compiled = True

    def __init__(self, rules: FastRules) -> None:
        members = read_members(rules)
        self._functions = members.functions
        self._options = members.options
        self._start = members.start
        self._outcomes = members.outcomes
        moves = declaration.listed_moves(rules)
        spec = declaration.describe(rules, rules.observation_shape, moves)
        super().__init__(rules, spec, _Decoder(spec, len(self._start)))

    @cached_property
    def _compiled(self) -> Functions:
        return {name: _compiled_once(function) for name, function in self._functions.items()}

    @cached_property
    def _code(self) -> Integers:
        addresses = []
        for name, code in self._compiled.items():
            try:
                if name == "judge" and self.spec.result_range != (-1, 1):
                    code = _normalizing(code, *self.spec.result_range)
                addresses.append(loops.CALLBACKS[name].address_of(code))
            except (NumbaError, TypeError) as error:
                raise InputError(f"numba cannot compile `{name}`. {error}") from None
        return np.array(addresses)

    def initial(self, count: int) -> Numbers:
        return np.tile(self._start, (count, 1))

    def step(self, states: Numbers, actions: Integers) -> Numbers:
        code = self._code
        after = states.copy()
        try:
            loops.step_all(code, self._options, after, np.ascontiguousarray(actions, np.int64))
        except Exception:
            for state, action in zip(states, actions.tolist(), strict=True):
                self._retrace("play", state, action)
            raise
        return after

    def status(self, states: Numbers) -> Status:
        code = self._code
        legal, returns = self._blank(len(states))
        status = Status(to_play=np.empty(len(states), np.int64), legal=legal, returns=returns)
        try:
            row = loops.status_all(code, self._options, states, status.to_play, legal, returns)
        except Exception:
            legal, returns = self._blank(len(states))
            for row, state in enumerate(states):
                if self._retrace("judge", state, returns[row]) >= 0:
                    self._retrace("legal", state, legal[row])
            raise
        if row < 0:
            return status
        if (mover := status.to_play[row]) == OVER:
            result = self.spec.in_units(status.returns[row]).tolist()
            wrong = error_location.outside_range(result, *self.spec.result_range)
        elif not 0 <= mover < self.spec.players:
            wrong = f"gives neither a seat, azero.CHANCE nor azero.OVER ({mover})"
        else:
            raise self.decoder.fault("legal", error_location.NO_MOVE, states[row])
        raise self.decoder.fault("judge", wrong, states[row])

    def wins(self, states: Numbers, status: Status) -> Wins:
        code = self._code
        wins = Wins.none(status)
        tried = common.moves_that_may_win(self.spec, status.legal)
        with suppress(Exception):
            loops.wins_all(
                code,
                self._options,
                states,
                to_play=status.to_play,
                legal=tried,
                after=self._start.copy(),
                result=np.zeros(self.spec.players, np.float32),
                moves=wins.moves,
                returns=wins.returns,
            )
            return wins
        return common.wins_by_steps(self, states, status)

    def playouts(self, states: Numbers, plies: Integers, seeds: Seeds) -> Floats:
        code = self._code
        moves_left = self.spec.max_moves - plies
        if not self._outcomes:
            legal = self._blank(1)[0][0]
            returns = self._blank(len(states))[1]
            with suppress(Exception):
                loops.play_out(
                    code, self._options, states.copy(), moves_left, seeds, legal, returns
                )
                return returns
        return common.playouts_by_steps(self, states, plies, seeds)

    def observe(self, states: Numbers, to_play: Integers) -> Floats:
        shape = self.spec.observation_shape
        boards = self._fill("observe", loops.OBSERVE, states, math.prod(shape))
        return common.in_views(self, boards.reshape(-1, *shape), states, to_play)

    def chances(self, states: Numbers) -> Floats:
        if not self._outcomes:
            raise self.decoder.fault("judge", "gives azero.CHANCE, but `outcomes` is 0,", states[0])
        chances = self._fill("chance", loops.CHANCES, states, self._outcomes)
        return common.checked_chances(self, chances, states)

    def _fill(self, method: str, index: int, states: Numbers, size: int) -> Floats:
        code = self._code
        rows = np.zeros((len(states), size), np.float32)
        try:
            loops.fill_all(code[index], self._options, states, rows)
        except Exception:
            for state in states:
                self._retrace(method, state, np.zeros(size, np.float32))
            raise
        return rows

    def _retrace(self, method: str, state: Numbers, last: Any) -> Any:
        """Make one call. If it fails, make it in Python too, which can tell the line."""
        function = self._functions[method]
        try:
            return self._compiled[method](state.copy(), self._options, last)
        except Exception as error:
            cause = error
        try:
            function(state.copy(), self._options, last)
        except Exception as error:
            cause = error if type(error) is type(cause) else cause
        fault = self.decoder.fault(method, error_location.raised(cause), state)
        if method == "play":
            fault.move = last
            fault.place = f"for the move {last} {fault.place}"
        raise fault from cause

    def _blank(self, count: int) -> tuple[Mask, Floats]:
        legal = np.zeros((count, self.spec.actions), np.bool_)
        return legal, np.zeros((count, self.spec.players), np.float32)


class _Decoder(Decoder):
    def __init__(self, spec: GameSpec, size: int) -> None:
        super().__init__(spec.moves)
        self._name = spec.name
        self._size = size

    def state(self, states: Numbers) -> Numbers:
        return np.array(states[0])

    def encode(self, state: Any) -> Numbers:
        return as_position(state, self._size, self._name)[None]

    def fault(self, method: str, wrong: str, row: Numbers) -> RulesError:
        """A position does not know its moves, but `locating` may find them."""
        error = RulesError(method, wrong, f"in the position {row.tolist()}")
        error.position = row.copy()
        return error


@cache
def _normalizing(judge: Callable[..., int], low: float, high: float) -> Callable[..., int]:
    """Wrap `judge`, so that its results run from -1 to 1."""
    # As `result` holds them.
    low = float(np.float32(low))
    high = float(np.float32(high))

    def normalized(position: Numbers, options: Options, result: Floats) -> int:
        mover = judge(position, options, result)
        for seat in range(len(result)):
            result[seat] = (2.0 * result[seat] - (low + high)) / (high - low)
        return mover

    return compiled(normalized)
