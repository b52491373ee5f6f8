"""Walks through random games one step at a time, and keeps the shortest case of each fault."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

import numpy as np

from azero.errors import RulesError
from azero.game.base import CHANCE, ENDLESS_CHANCE, MAX_ROLLS, OVER, Game, Integers, States
from azero.game.check.states import Look, contents
from azero.game.check.symmetry import Twin
from azero.game.positions import History, Positions, locating, place
from azero.seeds import derive_all

GAMES, STEPS = (
    200,
    12_000,
)  # a check ends after that many games, or once it has made that many steps
_QUICK_GAMES, _QUICK_STEPS = 32, 600

_USE_CHANCE = "(leave anything random to azero.CHANCE)"
_ALTERS_IN_READING = "or another method that should only read the state alters it"


@dataclass(frozen=True)
class Verdict:
    games: int
    problems: list[str]
    warnings: list[str]


def check_rules(game: Game, seed: int = 0, games: int = GAMES) -> Verdict:
    checker = _run(game, seed, games, STEPS)
    problems = list(map(str, checker.errors()))
    return Verdict(checker.games, problems, [] if problems else list(checker.warnings()))


def require_sound(game: Game) -> None:
    """A quick check, which logs its warnings and raises its first problem."""
    checker = _run(game, 0, _QUICK_GAMES, _QUICK_STEPS)
    for error in checker.errors():
        raise error
    for warning in checker.warnings():
        logging.getLogger("azero").warning("Warning: %s", warning)


def _run(game: Game, seed: int, games: int, steps: int) -> "_Checker":
    checker = _Checker(game)
    while checker.games < games and checker.steps < steps:
        checker.walk(int(derive_all(seed, checker.games)[0]))
    return checker


class _Checker:
    def __init__(self, game: Game) -> None:
        self._game, self.games, self.steps, self._at_limit = game, 0, 0, 0
        self._problems: dict[tuple[str, str], tuple[int, RulesError]] = {}  # by kind, with length
        self._seen: dict[int, tuple[int, History]] = {}  # by the view's hash: the legal moves' hash
        self._lookalikes: list[tuple[History, History]] = []
        self._moves_tested = Counter[str]()  # by symmetry
        self._first_start: Look | None = None

    def walk(self, seed: int) -> None:
        symmetries = len(self._game.spec.symmetries.names) - 1
        self._twin = Twin(self._game, 1 + self.games % symmetries) if symmetries else None
        self._history: History = ()
        self._is_unreliable = False  # its states change, so that all else would be blamed too
        self.games += 1
        with self._noting_faults():
            self._walk(seed)
        if self._twin:
            self._moves_tested[self._twin.name] += self._twin.moves_tested

    def _walk(self, seed: int) -> None:
        game, rolls = self._game, 0
        position = Positions.initial(game, 1)
        self._check_start(game.initial(1))
        for step in count():
            self.steps, self._history = self.steps + 1, position.histories[0]
            states, look = position.states, None
            with self._noting_faults(states):  # the game can go on without an observation
                look = Look.at(game, states) if step else self._look_twice(states)
            if self._is_unreliable:
                return
            if look and look.to_play != CHANCE:
                self._compare(look)
            if not position.live[0]:
                self._at_limit += bool(look and look.to_play != OVER)
                return
            if (rolls := rolls + 1 if position.rolling[0] else 0) > MAX_ROLLS:
                raise RulesError("to_play", ENDLESS_CHANCE, place(game, self._history[:-MAX_ROLLS]))
            action, other = (
                game.random_actions(states, position.status, derive_all(seed, 2 * step + draw))
                for draw in (0, 1)
            )
            if position.rolling[0]:
                game.outcome_names(states[0], action.tolist())
            position = self._play_twice(position, action, other, look)
            if self._twin and look and look.to_play >= 0:
                with self._noting_faults():
                    self._twin.play(int(action[0]))

    def _check_start(self, states: States) -> None:
        with self._noting_faults(states):
            look = Look.at(self._game, states)
            self._first_start = self._first_start or look
            if not look.same(self._first_start):
                self._note("start", f"does not always give the same state {_USE_CHANCE}")

    def _look_twice(self, states: States) -> Look:
        before, look = contents(states), Look.at(self._game, states)
        if contents(states) != before:
            raise RulesError("observe", _ALTERS_IN_READING, "")
        if not look.same(again := Look.at(self._game, states)):
            method = {CHANCE: "chance", OVER: "result"}.get(look.to_play, "observe")
            method = method if np.array_equal(look.legal, again.legal) else "legal"
            method = method if look.to_play == again.to_play else "to_play"
            self._note(method, f"gives two answers for one state {_USE_CHANCE}")
        return look

    def _play_twice(
        self, position: Positions, action: Integers, other: Integers, look: Look | None
    ) -> Positions:
        game, states, before = self._game, position.states, contents(position.states)
        after = position.after(action, position.rolling)
        self._history = after.histories[0]
        if contents(states) != before or (look and not look.same(Look.at(game, states))):
            wrong = "alters the state that it is given (it must return a new one)"
            raise RulesError("play", wrong, place(game, self._history))
        again = position.after(action, position.rolling).states
        is_same = contents(again) == contents(after.states)
        is_steady = True
        with self._noting_faults(after.states):
            first_look = self._look_twice(after.states)
            is_same = is_same and Look.at(game, again).same(first_look)
            position.after(other, position.rolling)
            is_steady = Look.at(game, after.states).same(first_look)
        if self._is_unreliable:
            return after
        if not is_same:
            raise RulesError("play", f"is not repeatable {_USE_CHANCE}", place(game, self._history))
        if not is_steady:
            wrong = "changes what is said of another state (keep all in the state, and not on self)"
            raise RulesError("play", wrong, place(game, self._history))
        return after

    def _compare(self, look: Look) -> None:
        """With its twin, and with earlier positions."""
        with self._noting_faults():
            if self._twin and (difference := self._twin.follow(look)):
                wrong = f"has '{self._twin.name}', which does not commute with the moves"
                self._note("symmetries", f"{wrong} (turned, they give another {difference})")
        if look.to_play == OVER and self._game.spec.zero_sum and abs(look.numbers.sum()) > 1e-5:
            self._note(
                "zero_sum", f"is set, but the results do not sum to 0 ({look.numbers.tolist()})"
            )
        if look.to_play >= 0:
            legal = hash(look.legal.tobytes())
            known, first = self._seen.setdefault(
                hash(look.numbers.tobytes()), (legal, self._history)
            )
            if known != legal:
                self._lookalikes.append((first, self._history))

    def errors(self) -> list[RulesError]:
        return [error for _, error in sorted(self._problems.values(), key=lambda case: case[0])]

    def warnings(self) -> Iterator[str]:
        game, spec = self._game, self._game.spec
        if self._lookalikes:
            pair = min(self._lookalikes, key=lambda both: len(both[0]) + len(both[1]))
            yield (
                f"`observe` gives the same array {' and '.join(place(game, one) for one in pair)}, "
                "but the legal moves differ. The network cannot tell such positions apart."
            )
        if self._at_limit > self.games / 2:
            yield (
                f"{self._at_limit} of {self.games} random games reached the move limit, and were "
                f"drawn. With few results, learning starts slowly. `max_moves` is {spec.max_moves}."
            )
        if untested := [name for name, moves in self._moves_tested.items() if not moves]:
            yield (
                f"These symmetries could not be tested, since they change the first position: "
                f"{', '.join(untested)}. Make sure that the rules are the same under them."
            )
        for move in range(spec.actions):
            name = game.move_name(move)
            if game.moves_by_name[name.lower()] != move or name.replace(",", " ").split() != [name]:
                yield f"`move_name` gives '{name}', which is not one word for one move only."
                break

    @contextmanager
    def _noting_faults(self, states: States | None = None) -> Iterator[None]:
        try:
            known = self._game.initial(0) if states is None else states
            with locating(self._game, lambda: known, lambda row: self._history):
                yield
        except RulesError as error:
            self._keep(error)

    def _note(self, method: str, wrong: str) -> None:
        self._keep(RulesError(method, wrong, ""))

    def _keep(self, error: RulesError) -> None:
        self._is_unreliable |= error.wrong == _ALTERS_IN_READING
        kind, length = (error.method, error.wrong.partition("(")[0]), len(self._history)
        if kind not in self._problems or length < self._problems[kind][0]:
            error.place = error.place or place(self._game, self._history)
            self._problems[kind] = length, error
