"""Calls rules in Python for a batch of states, and refuses any impossible answer.

States are rows of objects. Each method is called in one tight loop, and its answers are checked
together, so that azero adds little to the time of the rules.
"""

import operator
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import repeat
from numbers import Integral
from operator import is_, length_hint
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core.limits import MAX_PLAYERS
from azero.errors import InputError, RulesError, brief
from azero.game import declaration, error_location
from azero.game.names import name_by
from azero.game.rules import BaseRules, FastRules, Rules
from azero.game.spec import CHANCE, OVER, Floats, States

# The columns: the user's state, and how it came about. A trail is None at the start, and then
# (the trail before, whether by chance, the move as the rules have it).
STATE = 0
TRAIL = 1

_EXPECTED = {
    "start": "write it as `def start(self)`",
    "to_play": "write it as `def to_play(self, state)`",
    "play": "write it as `def play(self, state, move)`",
    "legal": "return a list of moves",
    "result": "return None while the game goes on, and then a list such as [1, -1]",
    "observe": "return an array of numbers, or lists of equal length",
    "chance": "return pairs of an outcome and its probability",
}


def objects(items: Iterable[Any], count: int = -1) -> States:
    return np.fromiter(items, object, count)


class RulesCaller:
    def __init__(self, rules: BaseRules, methods: Rules) -> None:
        self._rules = rules
        self._methods = methods
        self.seconds = Counter[str]()  # by method
        self._players = declaration.stated(rules, "players", MAX_PLAYERS)
        self._range = declaration.result_range(rules)
        self._movers = frozenset([CHANCE, *range(self._players)])
        self.has_chance = declaration.has_method(methods, Rules, "chance")

    def fault(self, method: str, wrong: str, row: Any) -> RulesError:
        names = list[str]()
        trail = row[TRAIL]
        while trail:
            trail, by_chance, move = trail
            names.append(name_by(self._rules, "outcome_name" if by_chance else "move_name", move))
        return RulesError(method, wrong, error_location.after(reversed(names)))

    def raised(self, method: str, error: Exception, row: Any) -> RulesError:
        is_compiled = isinstance(self._rules, FastRules)  # then its error has no line
        if (
            error_location.users_line(error) is None and not is_compiled
        ):  # so it came from taking the answer apart
            wrong = f"gives something that cannot be used ({error}; {_EXPECTED[method]})"
            return self.fault(method, wrong, row)
        fault = self.fault(method, error_location.raised(error), row)
        if getattr(self._methods, "is_packable", False):  # a debugger could not find it compiled
            fault.details = error_location.users_traceback(error)
        return fault

    @contextmanager
    def _calling(self, method: str, states: States) -> Iterator[tuple[Any, Iterator[Any]]]:
        """Yield the method and the user's states. Those that are left tell which one has failed."""
        remaining = iter(states[:, STATE].tolist())
        started = time.perf_counter()
        try:
            yield getattr(self._methods, method), remaining
        except Exception as error:
            raise self.raised(method, error, states[-1 - length_hint(remaining)]) from error
        self.seconds[method] += time.perf_counter() - started  # type: ignore[assignment]

    def start(self, states: States) -> None:
        with self._calling("start", states) as (start, remaining):
            states[:, STATE] = objects([start() for _ in remaining])

    def play(self, states: States, moves: list[Any], by_chance: Iterable[bool]) -> None:
        """Replace each state with the next."""
        states[:, TRAIL] = objects(zip(states[:, TRAIL].tolist(), by_chance, moves, strict=False))
        with self._calling("play", states) as (play, remaining):
            after = [play(state, move) for state, move in zip(remaining, moves, strict=True)]
        states[:, STATE] = objects(after, len(after))
        if any(map(is_, after, repeat(None))):
            raise self.no_state(next(row for row in states if row[STATE] is None))

    def no_state(self, row: Any) -> RulesError:
        return self.fault(
            "play",
            "gives None (return the next state, or always change the given one in place)",
            row,
        )

    def results(self, states: States) -> dict[int, list[float]]:
        """Return the results of the games that are over, by row, from -1 to 1."""
        with self._calling("result", states) as (result, remaining):
            over = {
                row: list(given) if type(given) is list else given  # the rules may use it again
                for row, state in enumerate(remaining)
                if (given := result(state)) is not None
            }
        return {row: self.scaled(given, states[row]) for row, given in over.items()}

    def scaled(self, given: Any, row: Any) -> list[float]:
        try:
            is_list = type(given) is list or (
                isinstance(given, Iterable) and not isinstance(given, dict | set | str)
            )
            result = list(map(float, given)) if is_list else []
        except Exception as error:
            raise self.raised("result", error, row) from error
        if len(result) != self._players:
            wrong = "gives neither None nor a list with a number for each seat"
            raise self.fault("result", f"{wrong} ({brief(given)}; {_EXPECTED['result']})", row)
        low, high = self._range
        if not all(low <= number <= high for number in result):
            raise self.fault("result", error_location.outside_range(result, low, high), row)
        return [(2 * number - (low + high)) / (high - low) for number in result]

    def judge(self, state: Any) -> tuple[int, list[float] | None]:
        """Return who is to play in one state, and any result. A fault does not know its moves."""
        row = state, None
        if (given := self._methods.result(state)) is not None:
            return OVER, self.scaled(given, row)
        mover = operator.index(self._methods.to_play(state))
        if mover not in self._movers:
            raise self.fault("to_play", "gives no seat", row)
        return mover, None

    def movers(self, states: States) -> list[int]:
        with self._calling("to_play", states) as (to_play, remaining):
            movers = [to_play(state) for state in remaining]
        if set(map(type, movers)) <= {int, np.int64} and self._movers.issuperset(movers):
            return movers
        for mover, row in zip(movers, states, strict=True):
            if isinstance(mover, list | tuple | set | frozenset | range) and len(mover) > 1:
                raise InputError(
                    "`to_play` gives several seats. Write simultaneous moves as moves in turn, "
                    "and leave the earlier ones out of `observe`."
                )
            if not (isinstance(mover, Integral) and mover in self._movers):
                wrong = f"gives neither a seat from 0 to {self._players - 1} nor azero.CHANCE"
                raise self.fault("to_play", f"{wrong} ({brief(mover)})", row)
        return movers

    def legal(self, states: States) -> list[list[Any]]:
        with self._calling("legal", states) as (legal, remaining):
            moves = [[*legal(state)] for state in remaining]
        if not all(moves):
            raise self.fault(
                "legal", error_location.NO_MOVE, states[list(map(len, moves)).index(0)]
            )
        return moves

    def observation(self, states: States) -> NDArray[Any]:
        """Return that of a batch of one, in the type that the rules give it in."""
        with self._calling("observe", states) as (observe, remaining):
            board = _as_numbers(observe(next(remaining)))
        return self._checked(board, board.shape, states[0])

    def observations(self, states: States, like: NDArray[Any]) -> Floats:
        """Return [B, *like.shape]. Each is copied at once, since the rules may reuse an array."""
        shape = like.shape
        dtype = like.dtype
        array = np.ndarray
        with self._calling("observe", states) as (observe, remaining):
            boards: list[Any] = [
                board.tobytes()
                if type(board := observe(state)) is array
                and board.dtype is dtype
                and board.shape == shape
                else np.array(board, np.float32)
                for state in remaining
            ]
        if set(map(type, boards)) == {bytes}:
            return np.frombuffer(b"".join(boards), dtype).astype(np.float32).reshape(-1, *shape)
        joined = np.empty((len(boards), *shape), np.float32)
        for row, board in enumerate(boards):
            if isinstance(board, bytes):
                board = np.frombuffer(board, dtype).reshape(shape)
            joined[row] = (
                board if board.shape == shape else self._checked(board, shape, states[row])
            )
        return joined

    def _checked(self, board: NDArray[Any], shape: tuple[int, ...], row: Any) -> NDArray[Any]:
        if not board.ndim and np.isnan(board):
            raise self.fault("observe", f"gives None ({_EXPECTED['observe']})", row)
        if board.shape != shape:
            wrong = f"changes shape (from {shape} to {board.shape}; pad it with zeros)"
            raise self.fault("observe", wrong, row)
        return board

    def outcomes(self, states: States) -> list[tuple[list[Any], list[float]]]:
        """Return each state's outcomes of chance, and their probabilities."""
        if len(states) and not self.has_chance:
            wrong = f"is missing, but `to_play` gives azero.CHANCE ({_EXPECTED['chance']})"
            raise self.fault("chance", wrong, states[0])
        with self._calling("chance", states) as (chance, remaining):
            return [split_outcomes(chance(state)) for state in remaining]


def _as_numbers(board: Any) -> NDArray[Any]:
    is_numeric = isinstance(board, np.ndarray) and board.dtype.kind in "biuf"
    return np.array(board, None if is_numeric else np.float32)


def split_outcomes(given: Any) -> tuple[list[Any], list[float]]:
    pairs = list(given.items() if isinstance(given, dict) else given)
    return [outcome for outcome, _ in pairs], [float(chance) for _, chance in pairs]
