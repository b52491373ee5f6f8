"""`Rules` in batched form. Every answer is checked, since kernels trust what they are given."""

import inspect
import operator
from collections.abc import Iterable, Iterator
from numbers import Integral
from random import Random
from typing import Any, NamedTuple

import numpy as np

from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds
from azero.errors import InputError, RulesError, brief
from azero.game import declaration, error_location
from azero.game.base import CHANCE, OVER, Floats, Game, Integers, States, Status
from azero.game.execution import INTERPRETED
from azero.game.rules import Rules

_REQUIRED = "start", "to_play", "legal", "play", "result", "observe"


class Node(NamedTuple):
    state: Any  # the user's
    trail: Any  # None at the start, and then (the trail before, whether by chance, the move)


class PlainGame(Game):
    """States are nodes, in arrays of objects."""

    execution = INTERPRETED
    rules: Rules

    def __init__(self, rules: Rules) -> None:
        declaration.require_methods(rules, Rules, _REQUIRED)
        parameters = inspect.signature(rules.observe).parameters.values()
        if sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters) > 1:
            raise InputError(f"`observe` takes the state alone. {declaration.HIDDEN_INFORMATION}")
        actions, _, self._players = declaration.counts(rules)
        self.rules, self._all_moves = rules, frozenset(range(actions))
        self._range = declaration.result_range(rules)
        self._movers = frozenset([CHANCE, *range(self._players)])
        self._shape = self._observation(self._first_decision()).shape
        self.spec = declaration.describe(rules, self._shape)

    def initial(self, count: int) -> States:
        return _array(self._start() for _ in range(count))

    def from_own_state(self, state: Any) -> States:
        return _array([Node(state, None)])

    def step(self, states: States, actions: Integers) -> States:
        return _array(map(self._step, states, actions.tolist()))

    def status(self, states: States) -> Status:
        returns = np.zeros((len(states), self._players), np.float32)
        to_play, counts, moves = [], [], []
        for row, node in enumerate(states):
            if (result := self._result(node)) is None:
                mover = self._mover(node)
            else:
                mover, returns[row] = OVER, result
            own = self._legal(node) if mover >= 0 else []
            to_play.append(mover)
            counts.append(len(own))
            moves += own
        legal = np.zeros((len(states), self.spec.actions), np.bool_)
        legal[np.arange(len(states)).repeat(counts), np.array(moves, np.int64)] = True
        return Status(np.array(to_play, np.int64), legal, returns)

    def playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        moves_left = (self.spec.max_moves - plies).tolist()
        results = map(self._play_out, states, moves_left, map(Random, seeds.tolist()))
        return np.array(list(results), np.float32).reshape(-1, self._players)

    def outcome_names(self, state: Node, outcomes: list[int]) -> list[str]:
        own = self._outcomes(state)[0]
        return [self.outcome_name(own[outcome]) for outcome in outcomes]

    def fault(self, method: str, wrong: str, state: Node) -> RulesError:
        return RulesError(
            method, wrong, error_location.after(reversed(list(self._names_back(state))))
        )

    def endless_chance(self, state: Node) -> RulesError:
        """Name the moves up to where the rolls begin."""
        trail = state.trail
        while trail and trail[1]:
            trail = trail[0]
        return super().endless_chance(Node(None, trail))

    def _names_back(self, node: Node) -> Iterator[str]:
        trail = node.trail
        while trail:
            trail, by_chance, move = trail
            yield self.outcome_name(move) if by_chance else self.move_name(move)

    def _observe(self, states: States) -> Floats:
        boards = np.empty((len(states), *self._shape), np.float32)
        for row, node in enumerate(states):
            if (board := self._observation(node)).shape != self._shape:
                wrong = f"changes shape (from {self._shape} to {board.shape})"
                raise self.fault("observe", wrong, node)
            boards[row] = board
        return boards.reshape(-1, *self.spec.observation_shape)

    def _chances(self, states: States) -> Floats:
        rows = [self._outcomes(node)[1] for node in states]
        chances = np.zeros((len(rows), max(map(len, rows), default=0)), np.float32)
        for target, row in zip(chances, rows, strict=True):
            target[: len(row)] = row
        return chances

    def _returns(self, states: States) -> Floats:
        results = [self._result(node) or [0] * self._players for node in states]
        return np.array(results, np.float32).reshape(-1, self._players)

    def _first_decision(self) -> Node:
        node, rng = self._start(), Random(0)
        for _ in range(MAX_ROLLS):
            if self._result(node) is not None:
                if node.trail is None:
                    raise self.fault("result", "ends the game before any move", node)
                node = self._start()
            elif self._mover(node) == CHANCE:
                node = self._roll(node, rng)
            else:
                return node
        raise RulesError("to_play", error_location.ENDLESS_CHANCE, error_location.after([]))

    def _play_out(self, node: Node, moves_left: int, rng: Random) -> list[float]:
        rolls = 0
        while (result := self._result(node)) is None:
            if self._mover(node) == CHANCE:
                if (rolls := rolls + 1) > MAX_ROLLS:
                    raise self.endless_chance(node)
                node = self._roll(node, rng)
            elif moves_left > 0:
                node = self._play(node, rng.choice(self._legal(node)))
                moves_left, rolls = moves_left - 1, 0
            else:
                return [0] * self._players
        return result

    def _roll(self, node: Node, rng: Random) -> Node:
        outcomes, probabilities = self._outcomes(node)
        if not sum(probabilities) > 0:
            self.chances(_array([node]))  # refuses them
        return self._play(node, rng.choices(outcomes, probabilities)[0], by_chance=True)

    def _step(self, node: Node, action: int) -> Node:
        if self._mover(node) == CHANCE:
            return self._play(node, self._outcomes(node)[0][action], by_chance=True)
        return self._play(node, action)

    # Each method below makes one call to the user's code.

    def _start(self) -> Node:
        try:
            return Node(self.rules.start(), None)
        except Exception as error:
            raise self._raised("start", error, Node(None, None)) from error

    def _play(self, node: Node, move: Any, by_chance: bool = False) -> Node:
        trail = node.trail, by_chance, move
        try:
            state = self.rules.play(node.state, move)
        except Exception as error:
            raise self._raised("play", error, Node(None, trail)) from error
        if state is None:
            raise self.fault("play", "gives None, and not the next state,", Node(None, trail))
        return Node(state, trail)

    def _result(self, node: Node) -> list[float] | None:
        try:
            if (given := self.rules.result(node.state)) is None:
                return None
            is_list = isinstance(given, Iterable) and not isinstance(given, dict | set | str)
            result = list(map(float, given)) if is_list else []
        except Exception as error:
            raise self._raised("result", error, node) from error
        if len(result) != self._players:
            wrong = f"gives neither None nor a list with a number for each seat ({brief(given)})"
            raise self.fault("result", wrong, node)
        low, high = self._range
        if not all(low <= number <= high for number in result):
            raise self.fault("result", error_location.outside_range(result, low, high), node)
        return [(2 * number - (low + high)) / (high - low) for number in result]

    def _mover(self, node: Node) -> int:
        try:
            mover = self.rules.to_play(node.state)
        except Exception as error:
            raise self._raised("to_play", error, node) from error
        if (type(mover) is int or isinstance(mover, Integral)) and mover in self._movers:
            return mover
        if isinstance(mover, list | tuple | set | frozenset | range) and len(mover) > 1:
            raise InputError(f"`to_play` gives several seats. {declaration.SIMULTANEOUS_MOVES}")
        wrong = f"gives neither a seat from 0 to {self._players - 1} nor azero.CHANCE"
        raise self.fault("to_play", f"{wrong} ({brief(mover)})", node)

    def _legal(self, node: Node) -> list[int]:
        try:
            given = list(self.rules.legal(node.state))
            is_mask = bool(given) and isinstance(given[0], bool | np.bool_)
            moves = [] if is_mask else list(map(operator.index, given))
        except Exception as error:
            raise self._raised("legal", error, node) from error
        if is_mask or (len(moves) == len(self._all_moves) > 2 and set(moves) <= {0, 1}):
            raise self.fault("legal", "gives a mask, and not a list of moves,", node)
        if not moves:
            raise self.fault("legal", error_location.NO_MOVE, node)
        if not self._all_moves.issuperset(moves):
            stray = brief(next(move for move in moves if move not in self._all_moves))
            wrong = (
                f"gives a move out of range ({stray}; moves are 0 to {len(self._all_moves) - 1})"
            )
            raise self.fault("legal", wrong, node)
        return moves

    def _observation(self, node: Node) -> Floats:
        try:
            if (given := self.rules.observe(node.state)) is not None:
                return np.asarray(given, np.float32)
        except Exception as error:
            raise self._raised("observe", error, node) from error
        raise self.fault("observe", "gives None, and not an array,", node)

    def _outcomes(self, node: Node) -> tuple[list[Any], list[float]]:
        if type(self.rules).chance is Rules.chance:
            raise self.fault("chance", "is missing, but `to_play` gives azero.CHANCE", node)
        try:
            given = self.rules.chance(node.state)
            pairs = list(given.items() if isinstance(given, dict) else given)
            return [outcome for outcome, _ in pairs], [float(chance) for _, chance in pairs]
        except Exception as error:
            raise self._raised("chance", error, node) from error

    def _raised(self, method: str, error: Exception, node: Node) -> RulesError:
        if error_location.users_line(error) is None:  # so it came from taking the answer apart
            return self.fault(method, f"gives something that cannot be used ({error})", node)
        return self.fault(method, error_location.raised(error), node)


def _array(nodes: Iterable[Node]) -> States:
    return np.fromiter(nodes, object)
