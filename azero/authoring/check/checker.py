"""Walks through random games one step at a time, and keeps the shortest case of each fault."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from azero.authoring.adapters.base import AdaptedRules
from azero.authoring.check.batches import compare_with_python, play_in_batches
from azero.authoring.check.forgetting import find_forgetting
from azero.authoring.check.lookalikes import find_lookalikes
from azero.authoring.check.states import StateInfo, contents
from azero.authoring.check.symmetry import TransformedGame
from azero.authoring.display.seat_view import show_random_games
from azero.core.limits import MAX_ROLLS
from azero.core.seeds import derive_all
from azero.errors import RulesError
from azero.game import error_location
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, locating, place
from azero.game.common import random_actions
from azero.game.forms import default_view
from azero.game.hidden import find_secret, is_hidden
from azero.game.moves import legal_moves
from azero.game.rules import FastRules
from azero.game.scales import fit_result_scale
from azero.game.spec import CHANCE, OVER, Integers, States

# A check ends at whichever of these comes first.
GAMES = 200
STEPS = 12_000
_QUICK_GAMES = 32
_QUICK_STEPS = 600
_QUICK_SECONDS = 0.6
_FEWEST_STEPS = 200  # however long they take
_FURTHER_GAMES = 50  # with stand-ins for the faults that are known
_FURTHER_STEPS = 1000
_MOVES_NAMED = 2000  # of paths, which takes long

_WALKING_SHARE = 0.5
_BATCHES_SHARE = 0.25

_USE_CHANCE = "(leave anything random to azero.CHANCE)"
_LEAVE_OUT = "leave it out"
_UNTURNED_FIELD = (
    "leave it out, or write `observe` if a field holds a row or a column, which cannot be turned"
)
_FOUND_A_SECRET = (
    "Information is hidden: {}. So azero trains and plays this game without search. If that is "
    "meant, set `hidden = True`. If nothing is secret, make `observe` show it, or set "
    "`hidden = False`, and the player will be far stronger."
)
_ALTERS_IN_READING = "or another method that should only read the state alters it (work on a copy)"


@dataclass(frozen=True)
class Verdict:
    games: int
    errors: list[RulesError]
    warnings: list[str]

    @property
    def problems(self) -> list[str]:
        return list(map(str, self.errors))


def find_problems(game: Game, seed: int) -> list[RulesError]:
    return _run(game, seed, _FURTHER_GAMES, _FURTHER_STEPS).errors()


def check_rules(
    game: Game, seed: int = 0, games: int = GAMES, seconds: float = math.inf
) -> Verdict:
    """With `seconds`, each of its parts takes a share of about that time at most."""
    checker = _run(game, seed, games, STEPS, seconds)
    errors = checker.errors()
    return Verdict(checker.games, errors, [] if errors else list(checker.warnings()))


def require_sound(game: Game) -> None:
    """Run a quick check, log its warnings, and raise its first problem."""
    checker = _run(game, 0, _QUICK_GAMES, _QUICK_STEPS, _QUICK_SECONDS)
    for error in checker.errors():
        raise error
    for warning in checker.warnings():
        logging.getLogger("azero").warning("Warning: %s", warning)


def secret_warnings(game: Game) -> list[str]:
    """Warn of a secret that the rules do not declare, since it may be an oversight."""
    return [_FOUND_A_SECRET.format(secret)] if (secret := find_secret(game)) else []


def require_known_teams(game: Game) -> None:
    """Rules from another project cannot be given the attribute, so their seats count as rivals."""
    if isinstance(game.rules, AdaptedRules) or not (doubt := game.results.doubt_about_teams()):
        return
    players = game.spec.players
    raise RulesError(
        "teams",
        f"is needed, since {doubt}, so azero cannot tell partners from rivals.",
        f"Give each seat's team, such as `teams = {list(range(players))}` for rivals or "
        f"`teams = {[0] * players}` for partners",
    )


def _run(game: Game, seed: int, games: int, steps: int, seconds: float = math.inf) -> "_Checker":
    checker = _Checker(game)
    deadline = time.perf_counter() + _WALKING_SHARE * seconds
    while checker.games < games and checker.steps < steps:
        checker.walk(int(derive_all(seed, checker.games)[0]))
        if checker.steps >= _FEWEST_STEPS and time.perf_counter() > deadline:
            break
    if seconds < math.inf:
        checker.hurry(seed, games, _BATCHES_SHARE * seconds)
    checker.look_deeper(seed, max(_QUICK_STEPS, min(steps, checker.steps) // 4))
    return checker


class _Checker:
    def __init__(self, game: Game) -> None:
        self._fastest = game
        # Only in Python can it see what a method does to a state.
        self._game: Game = game if isinstance(game.rules, FastRules) else game.plain
        self._named = 0
        self.games = 0
        self.steps = 0
        self._ended = self._at_limit = 0
        self._problems: dict[tuple[str, str], tuple[int, RulesError]] = {}  # by kind, with length
        self._seen: dict[int, tuple[int, History]] = {}  # by the view's hash: the legal moves' hash
        self._lookalikes: list[tuple[History, History]] = []
        self._moves_tested = Counter[str]()  # by symmetry
        self._first_start: StateInfo | None = None
        self._finished: list[States] = []
        self._deeper_warnings: list[str] = []
        self._bad_name: str | None = None

    def walk(self, seed: int) -> None:
        others = len(self._game.spec.symmetries.names) - 1
        self._image = TransformedGame(self._game, 1 + self.games % others) if others else None
        self._history: History = ()
        self._is_unreliable = False  # its states change, so that all else would be reported too
        self.games += 1
        with self._noting_faults():
            self._walk(seed)
        if self._image:
            self._moves_tested[self._image.name] += self._image.moves_tested

    def hurry(self, seed: int, games: int, seconds: float) -> None:
        """Play the remaining games side by side, which shows only exceptions and wrong answers."""
        if not self._problems:
            self._history = ()
            with self._noting_faults():
                self.games += play_in_batches(self._fastest, seed, games - self.games, seconds)

    def look_deeper(self, seed: int, steps: int) -> None:
        """Run the checks that need rules which are otherwise sound."""
        if not self._problems:
            with self._noting_faults():
                game = self._fastest
                compare_with_python(game, seed, min(steps, self.steps // 4))
                rules = game.rules
                adapted = rules if isinstance(rules, AdaptedRules) else None
                if adapted:
                    self._deeper_warnings = list(adapted.audit(self._game, self._finished))
                self._deeper_warnings += secret_warnings(game)
                if is_hidden(game) and not adapted:
                    show_random_games(game, seed)
                    self._deeper_warnings += filter(None, [find_forgetting(game, seed)])
                if not is_hidden(game) and (found := find_lookalikes(game, seed)):
                    error = RulesError("observe", "gives the same array", found.description)
                    if found.is_harmful and not adapted:
                        raise error
                    self._deeper_warnings.append(str(error))
                require_known_teams(game)

    def _walk(self, seed: int) -> None:
        game = self._game
        rolls = 0
        position = PositionBatch.initial(game, 1)
        self._check_start(game.initial(1))
        for step in count():
            self.steps += 1
            self._history = position.histories[0]
            states = position.states
            info = None
            with self._noting_faults(states):  # the game can go on without an observation
                info = StateInfo.at(game, states) if step else self._ask_twice(states)
            if self._is_unreliable:
                return
            if info and info.to_play != CHANCE:
                self._compare(info)
            if not position.live[0]:
                self._ended += 1
                self._at_limit += bool(info and info.to_play != OVER)
                self._finished.append(states)
                return
            if (rolls := rolls + 1 if position.rolling[0] else 0) > MAX_ROLLS:
                where = place(game, self._history[:-MAX_ROLLS])
                raise RulesError("to_play", error_location.ENDLESS_CHANCE, where)
            if game.spec.has_parts and self._named < _MOVES_NAMED and not position.midway[0]:
                with self._noting_faults():
                    self._check_names(legal_moves(position).values())
            action, other = (
                random_actions(game, states, position.status, derive_all(seed, 2 * step + draw))
                for draw in (0, 1)
            )
            if position.rolling[0]:
                game.names.outcomes(states[0], action.tolist())
            position = self._play_twice(position, action, other, info)
            if self._image and info and info.to_play >= 0:
                with self._noting_faults():
                    self._image.play(int(action[0]))

    def _check_names(self, moves: Iterable[Any]) -> None:
        names = [self._game.names.by("move_name", move) for move in moves]
        self._named += len(names)
        counts = Counter(map(str.lower, names))
        for name in names:
            if counts[name.lower()] > 1 or name.replace(",", " ").split() != [name]:
                self._bad_name = name if self._bad_name is None else self._bad_name

    def _check_start(self, states: States) -> None:
        with self._noting_faults(states):
            info = StateInfo.at(self._game, states)
            self._first_start = self._first_start or info
            if not info.same(self._first_start):
                self._note("start", f"does not always give the same state {_USE_CHANCE}")

    def _ask_twice(self, states: States) -> StateInfo:
        before = contents(self._game, states)
        info = StateInfo.at(self._game, states)
        if contents(self._game, states) != before:
            raise RulesError("observe", _ALTERS_IN_READING, "")
        if not info.same(again := StateInfo.at(self._game, states)):
            method = {CHANCE: "chance", OVER: "result"}.get(info.to_play, "observe")
            method = method if np.array_equal(info.legal, again.legal) else "legal"
            method = method if info.to_play == again.to_play else "to_play"
            self._note(method, f"gives two answers for one state {_USE_CHANCE}")
        return info

    def _play_twice(
        self, position: PositionBatch, action: Integers, other: Integers, info: StateInfo | None
    ) -> PositionBatch:
        game = self._game
        states = position.states
        before = contents(game, states)
        after = position.after(action, position.rolling)
        self._history = after.histories[0]
        if contents(game, states) != before or (info and not info.same(StateInfo.at(game, states))):
            wrong = "alters the state that it is given (change it in every move, or in none)"
            raise RulesError("play", wrong, place(game, self._history))
        again = position.after(action, position.rolling).states
        is_same = contents(game, again) == contents(game, after.states)
        is_steady = True
        with self._noting_faults(after.states):
            first_info = self._ask_twice(after.states)
            is_same = is_same and StateInfo.at(game, again).same(first_info)
            position.after(other, position.rolling)
            is_steady = StateInfo.at(game, after.states).same(first_info)
        if self._is_unreliable:
            return after
        if not is_same:
            raise RulesError("play", f"is not repeatable {_USE_CHANCE}", place(game, self._history))
        if not is_steady:
            wrong = "changes what is said of another state (keep all in the state, and not on self)"
            raise RulesError("play", wrong, place(game, self._history))
        return after

    def _compare(self, info: StateInfo) -> None:
        """Compare a position with its image under a symmetry, and with earlier positions."""
        with self._noting_faults():
            if self._image and (difference := self._image.follow(info)):
                wrong = f"has '{self._image.name}', which does not commute with the moves"
                is_default = default_view(self._game) and difference == "board"
                advice = _UNTURNED_FIELD if is_default else _LEAVE_OUT
                self._note(
                    "symmetries", f"{wrong} (transformed, they give another {difference}; {advice})"
                )
        if info.to_play == OVER and self._game.spec.zero_sum and abs(info.numbers.sum()) > 1e-5:
            wrong = (
                f"is set, but the results do not sum to 0 ({info.numbers.tolist()}; {_LEAVE_OUT})"
            )
            self._note("zero_sum", wrong)
        if info.to_play >= 0:
            legal = hash(info.legal.tobytes())
            view = hash(info.numbers.tobytes())
            known, first = self._seen.setdefault(view, (legal, self._history))
            if known != legal:
                self._lookalikes.append((first, self._history))

    def errors(self) -> list[RulesError]:
        return [error for _, error in sorted(self._problems.values(), key=lambda case: case[0])]

    def warnings(self) -> Iterator[str]:
        game = self._game
        spec = self._game.spec
        yield from filter(None, [_misread_shape(game), *self._deeper_warnings])
        if self._lookalikes and not is_hidden(self._fastest):
            pair = min(self._lookalikes, key=lambda both: len(both[0]) + len(both[1]))
            yield (
                f"`observe` gives the same array {' and '.join(place(game, one) for one in pair)}, "
                "but the legal moves differ. The network cannot tell such positions apart."
            )
        if self._at_limit > self._ended / 2:
            yield (
                f"{self._at_limit} of {self._ended} random games reached the move limit, and were "
                "cut off. With few results, learning starts slowly. "
                f"`max_moves` is {spec.max_moves}."
            )
        if (scale := fit_result_scale(self._fastest)).factor > 1:
            yield (
                f"The results of random games lie close together, so training magnifies them "
                f"{scale.factor:,.0f} times. Search is stronger if `result_range` states the true "
                "worst and best result."
            )
        if untested := [name for name, moves in self._moves_tested.items() if not moves]:
            yield (
                f"These symmetries could not be tested, since they change the first position: "
                f"{', '.join(untested)}. Make sure that the rules are the same under them."
            )
        if not spec.has_parts:
            self._check_names(map(game.decoder.move, range(spec.actions)))
        if (name := self._bad_name) is not None:
            yield f"`move_name` gives '{name}', which is not one word for one move only."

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
        kind = error.kind
        length = len(self._history)
        if kind not in self._problems or length < self._problems[kind][0]:
            error.place = error.place or place(self._game, self._history)
            self._problems[kind] = length, error


def _misread_shape(game: Game) -> str | None:
    """Warn of an observation whose axes are probably not (rows, columns, planes)."""
    shape = game.spec.observation_shape
    layout = game.spec.layout
    if len(shape) != 3 or isinstance(game.rules, AdaptedRules):
        return None
    read = f"The observation has shape {shape}, which is read as (rows, columns, planes)"
    planes_last = "put the planes last, as `transpose(1, 2, 0)` does."
    if layout and shape[:2] != (board := (layout.rows, layout.columns)):
        if shape[1:] == board:
            return f"{read}, but its planes seem to come first. To learn well, {planes_last}"
        return f"{read}, but the layout is {board[0]}x{board[1]}. It learns sooner if they agree."
    if not layout and (shape[0] < shape[1] == shape[2] or shape[0] <= 3 < min(shape[1:]) - 2):
        return f"{read}. If its planes come first, as in PyTorch, {planes_last}"
    return None
