"""`Rules` in batched form, for moves that are numbers or are listed in `moves`."""

import math
import operator
from array import array
from collections.abc import Callable
from functools import reduce
from itertools import repeat
from numbers import Integral
from random import Random
from typing import Any, cast

import numpy as np

from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds
from azero.errors import Obstacle, RulesError, brief
from azero.game import common, declaration, error_location
from azero.game.base import Game, Status, Wins
from azero.game.decoder import Decoder
from azero.game.plain.calls import STATE, TRAIL, RulesCaller, objects, split_outcomes
from azero.game.rules import BaseRules, Rules
from azero.game.spec import CHANCE, OVER, Floats, GameSpec, Integers, Mask, States

# What the rules have said of a state, so that `step` need not ask again: None at first, and then
# who is to play, or the list of outcomes once those are known.
KNOWN = 2


class PlainDecoder(Decoder):
    def __init__(self, calls: RulesCaller, listed_moves: list[Any], columns: int) -> None:
        super().__init__(listed_moves)
        self._calls = calls
        self._columns = columns

    def state(self, states: States) -> Any:
        return states[0, STATE]

    def encode(self, state: Any) -> States:
        return objects([state, *[None] * (self._columns - 1)])[None]

    def fault(self, method: str, wrong: str, row: Any) -> RulesError:
        return self._calls.fault(method, wrong, row)

    def outcomes(self, row: Any, columns: list[int]) -> list[Any]:
        ((own, _),) = self._calls.outcomes(row[None])
        return [own[column] for column in columns]


class PlainGame(Game):
    is_compiled = False
    columns = KNOWN + 1

    obstacle: Obstacle | None = None  # why the rules are not compiled, if their author can tell
    difference: RulesError | None = None  # that they gave once they were

    def __init__(
        self, rules: BaseRules, methods: Rules | None = None, spec: GameSpec | None = None
    ) -> None:
        """`methods` are called in place of those of the rules. Without `spec`, it asks them."""
        self.methods = methods or cast(Rules, rules)
        self._calls = RulesCaller(rules, self.methods)
        self.decoder = PlainDecoder(self._calls, [], self.columns)  # for faults in the first calls
        if spec:
            *board, planes = spec.observation_shape
            self._first_observation = np.zeros(
                (*board, planes - len(spec.added_planes)), np.float32
            )
        else:
            first = self._first_decision()
            self._first_observation = self._calls.observation(first)
            gives_values = hasattr(rules, "moves") and not isinstance(
                self._calls.legal(first)[0][0], Integral
            )
            moves = declaration.listed_moves(rules, gives_values)
            spec = declaration.describe(rules, self._first_observation.shape, moves)
        moves = spec.moves
        super().__init__(rules, spec, PlainDecoder(self._calls, moves, self.columns))
        self.seconds = self._calls.seconds
        self._has_numbered_moves = not moves
        actions = {move: action for action, move in enumerate(moves)}
        self._action_of: Callable[[Any], int] = actions.__getitem__ if moves else operator.index

    @property
    def plain(self) -> "PlainGame":
        return self

    def judge(self, state: Any) -> tuple[int, list[float] | None]:
        return self._calls.judge(state)

    def choices(self, state: Any, mover: int) -> list[Any]:
        """Return the legal moves or the possible outcomes of one state, in the order of actions."""
        if mover == CHANCE:
            pairs = zip(*split_outcomes(self.methods.chance(state)), strict=True)
            return [outcome for outcome, chance in pairs if chance > 0]
        by_action = {self._place_of(move): move for move in self.methods.legal(state)}
        return [by_action[action] for action in sorted(by_action)]

    def _place_of(self, move: Any) -> Any:
        action = self._action_of(move)
        if not 0 <= action < self.spec.actions:
            raise IndexError(action)
        return action

    def initial(self, count: int) -> States:
        states = np.empty((count, self.columns), object)
        self._calls.start(states)
        return states

    def wins(self, states: States, status: Status) -> Wins:
        return common.wins_by_steps(self, states, status, self.returns)

    def returns(self, states: States) -> Floats:
        """Return that part of the status alone."""
        returns = np.zeros((len(states), self.spec.players), np.float32)
        rows = np.flatnonzero(~self.decoder.midway(states))
        for row, result in self._calls.results(states[rows]).items():
            returns[rows[row]] = result
        return returns

    def status(self, states: States) -> Status:
        to_play, returns = self._judge(states)
        if self._calls.has_chance:
            states[:, KNOWN] = to_play
        return Status(to_play, self._legal(states, (to_play >= 0).nonzero()[0]), returns)

    def _judge(self, states: States) -> tuple[Integers, Floats]:
        returns = np.zeros((len(states), self.spec.players), np.float32)
        results = self._calls.results(states)
        live = [row for row in range(len(states)) if row not in results] if results else None
        to_play = self._calls.movers(states if live is None else states.take(live, axis=0))
        for row, result in results.items():
            to_play.insert(row, OVER)
            returns[row] = result
        return np.array(to_play, np.int64), returns

    def _legal(self, states: States, rows: Integers) -> Mask:
        asked = states if len(rows) == len(states) else states.take(rows, axis=0)
        moves = self._calls.legal(asked)
        legal = np.zeros((len(states), self.spec.actions), np.bool_)
        if not moves:
            return legal
        if not self.spec.moves and is_mask(moves[0], self.spec.actions):
            wrong = "gives a mask (return the numbers of the legal moves, as np.flatnonzero does)"
            raise self._calls.fault("legal", wrong, asked[0])
        try:
            flat = reduce(operator.iconcat, moves, list[Any]())
            # An array of this type takes only whole numbers from 0 up.
            actions = array("Q", map(self._action_of, flat) if self.spec.moves else flat)
            legal[rows.repeat([*map(len, moves)]), np.frombuffer(actions, np.uint64)] = True
        except (LookupError, TypeError, OverflowError):
            faults = (
                self._stray(m, row) for own, row in zip(moves, asked, strict=True) for m in own
            )
            raise next(filter(None, faults)) from None
        return legal

    def _stray(self, move: Any, row: Any) -> RulesError | None:
        """Return the error for a move that the game does not have."""
        try:
            if 0 <= self._action_of(move) < self.spec.actions:
                return None
            wrong = f"a move out of range ({move}; moves are 0 to {self.spec.actions - 1})"
        except (KeyError, TypeError):
            wrong = (
                f"a move that is not in `moves` ({brief(move)}; add it there, in the same form)"
                if self.spec.moves
                else f"a move that is not a whole number ({brief(move)}; for moves of your own "
                f"kind, {declaration.WAYS_TO_STATE_MOVES})"
            )
        return self._calls.fault("legal", f"gives {wrong}", row)

    def step(self, states: States, actions: Integers) -> States:
        moves = actions.tolist()
        rolling = self._rolling(states)
        if self.spec.moves or rolling:
            own = self.spec.moves or range(self.spec.actions)
            moves = [rolling.get(row, own)[action] for row, action in enumerate(moves)]
        return self._after(states, moves, rolling)

    def _after(self, states: States, moves: list[Any], rolling: dict[int, list[Any]]) -> States:
        after = states.copy()
        after[:, KNOWN] = None
        by_chance = map(rolling.__contains__, range(len(moves))) if rolling else repeat(False)
        self._calls.play(after, moves, by_chance)
        return after

    def _rolling(self, states: States) -> dict[int, list[Any]]:
        """Return the outcomes of each row in which chance is to play."""
        if not self._calls.has_chance:
            return {}
        if rows := [row for row, known in enumerate(states[:, KNOWN].tolist()) if known is None]:
            states[rows, KNOWN] = self._calls.movers(states[rows])
        if rows := [row for row, known in enumerate(states[:, KNOWN].tolist()) if known == CHANCE]:
            states[rows, KNOWN] = objects(own for own, _ in self._calls.outcomes(states[rows]))
        return {row: own for row, own in enumerate(states[:, KNOWN].tolist()) if type(own) is list}

    def observe(self, states: States, to_play: Integers) -> Floats:
        return common.in_views(self, self._boards(states), states, to_play)

    def _boards(self, states: States) -> Floats:
        boards = self._calls.observations(states, self._first_observation)
        return boards[..., None] if boards.ndim == 3 else boards

    def chances(self, states: States) -> Floats:
        answers = self._calls.outcomes(states)
        states[:, KNOWN] = objects(outcomes for outcomes, _ in answers)
        most = max((len(outcomes) for outcomes, _ in answers), default=0)
        chances = np.zeros((len(states), most), np.float32)
        for target, (_, row) in zip(chances, answers, strict=True):
            target[: len(row)] = row
        return common.checked_chances(self, chances, states)

    def _endless_chance(self, trail: Any) -> RulesError:
        """Name the moves up to where the rolls begin."""
        while trail and trail[1]:
            trail = trail[0]
        return self._calls.fault("to_play", error_location.ENDLESS_CHANCE, (None, trail))

    def _first_decision(self) -> States:
        states = self.initial(1)
        rng = Random(0)
        for _ in range(MAX_ROLLS):
            if self._calls.results(states):
                if states[0, TRAIL] is None:
                    wrong = "ends the game before any move (return None while it goes on)"
                    raise self._calls.fault("result", wrong, states[0])
                states = self.initial(1)
            elif self._calls.movers(states) == [CHANCE]:
                outcome = self._draw(*self._calls.outcomes(states)[0], rng, *states[0, :KNOWN])
                self._calls.play(states, [outcome], [True])
            else:
                return states
        raise RulesError("to_play", error_location.ENDLESS_CHANCE, error_location.after([]))

    def _draw(
        self, outcomes: list[Any], chances: list[float], rng: Random, state: Any, trail: Any
    ) -> Any:
        if not sum(chances) > 0:
            self.chances(self._at(state, trail))  # refuses them
        return rng.choices(outcomes, chances)[0]

    def _at(self, state: Any, trail: Any) -> States:
        states = self.decoder.encode(state)
        states[0, TRAIL] = trail
        return states

    def playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        moves_left = (self.spec.max_moves - plies).tolist()
        results = map(self._play_out, states.tolist(), moves_left, map(Random, seeds.tolist()))
        return np.array(list(results), np.float32).reshape(-1, self.spec.players)

    def _play_out(self, row: list[Any], moves_left: int, rng: Random) -> list[float]:
        """The moves go straight back to the rules, so only a failure is looked into."""
        rules = self.methods
        state, trail = row[:KNOWN]
        rolls = 0
        move = None
        are_numbers = self._has_numbered_moves
        try:
            while (result := rules.result(state)) is None:
                if rules.to_play(state) == CHANCE:
                    if (rolls := rolls + 1) > MAX_ROLLS:
                        raise self._endless_chance(trail)
                    move = self._draw(*split_outcomes(rules.chance(state)), rng, state, trail)
                elif moves_left > 0:
                    move = rng.choice([*rules.legal(state)])
                    moves_left -= 1
                    rolls = 0
                    move = operator.index(move) if are_numbers else move
                else:
                    return [math.nan] * self.spec.players
                state = rules.play(state, move)
                trail = (trail, rolls > 0, move)
        except RulesError:
            raise
        except Exception as error:
            if state is None:
                raise self._calls.no_state((state, trail)) from error
            if self.status(states := self._at(state, trail)).to_play[0] == CHANCE:
                self.chances(states)  # either raises the fault, unless it is that of `play`
            raise self._calls.raised("play", error, (state, (trail, rolls > 0, move))) from error
        return self._calls.scaled(result, (state, trail))


def is_mask(moves: list[Any], actions: int) -> bool:
    if isinstance(moves[0], bool | np.bool_):
        return True
    return len(moves) == actions > 2 and all(np.isscalar(m) and m in (0, 1) for m in moves[::-1])
