"""Ordinary rules as the functions of `FastRules`. These are translated along with the rules.

Any impossible answer fails an assertion. Python then asks the rules again, and explains it.
"""

from typing import Any

from numba import types

from azero.game.declaration import has_method
from azero.game.layout import Paths
from azero.game.rules import Numbers, Options, Rules
from azero.game.spec import CHANCE, OVER, Floats, GameSpec, Integers, Mask
from azero.game.state.schema import Record
from azero.game.translation import arena, packing
from azero.game.translation.classes import Classes
from azero.game.translation.nesting import as_array
from azero.game.translation.primitives import as_pairs, as_table, caster
from azero.game.translation.records import fits
from azero.game.translation.unions import either
from azero.game.translation.value_types import Table, word

_CELL = types.UniTuple(types.int64, 2)
_as_result = caster(lambda typing, kind: types.Optional(Table(types.float64)))
_as_number = caster(lambda typing, kind: types.int64 if fits(kind, types.int64) else None)
_as_part = caster(lambda typing, kind: either(typing, [_CELL, word]))


class Entries:
    def __init__(self, rules: Rules, spec: GameSpec, state: Record, classes: Classes) -> None:
        self.rules = rules
        self.load = packing.loader(state, classes)
        self.store = packing.storer(state, classes)
        self.has_chance = has_method(rules, Rules, "chance")
        self.low, self.high = spec.result_range
        self.are_listed = bool(spec.moves)
        self.moves = spec.moves
        self.actions = {move: action for action, move in enumerate(spec.moves)}
        *board, planes = spec.observation_shape
        self.shape = (*board, planes - len(spec.added_planes))
        self.first_axes = tuple(board or [planes])
        if isinstance(layout := spec.layout, Paths):
            self.rows = layout.rows
            self.columns = layout.columns
            self.parts = list(layout.parts)[:-1]
            self.has_words = bool(layout.extra)
            self.words = {own: layout.parts[own] for own in layout.extra}

    def state(self, position: Numbers, memory: Options) -> Any:
        arena.begin(memory)
        return self.load(position)

    def judge(self, position: Numbers, memory: Options, result: Floats) -> int:
        state = self.state(position, memory)
        given = _as_result(self.rules.result(state))
        if given is None:
            mover: int = _as_number(self.rules.to_play(state))
            assert mover != OVER
            return mover
        assert len(given) == len(result)
        for seat in range(len(result)):
            assert self.low <= given[seat] <= self.high
            result[seat] = (2 * given[seat] - (self.low + self.high)) / (self.high - self.low)
        return OVER

    def legal(self, position: Numbers, memory: Options, allowed: Mask) -> None:
        for move in self.rules.legal(self.state(position, memory)):
            action = self.actions[move] if self.are_listed else _as_number(move)
            assert action >= 0
            allowed[action] = True

    def play(self, position: Numbers, memory: Options, action: int) -> None:
        state = self.state(position, memory)
        if self.has_chance:
            is_rolled = self.rules.to_play(state) == CHANCE
            move = self.outcome(state, action) if is_rolled else self.move(action)
        else:
            move = self.move(action)
        self.store(position, state, self.rules.play(state, move))

    def move(self, action: int) -> Any:
        return self.moves[action] if self.are_listed else action

    def outcome(self, state: Any, column: int) -> Any:
        return as_pairs(self.rules.chance(state))[column][0]

    def observe(self, position: Numbers, memory: Options, view: Floats) -> None:
        board = as_array(self.rules.observe(self.state(position, memory)))
        assert board.shape in (self.shape, self.first_axes) and board.size == len(view)
        for place, number in enumerate(board.flat):
            view[place] = number

    def chance(self, position: Numbers, memory: Options, probabilities: Floats) -> None:
        pairs = as_pairs(self.rules.chance(self.state(position, memory)))
        for column in range(len(pairs)):
            probabilities[column] = pairs[column][1]

    def list_paths(self, position: Numbers, memory: Options, paths: Integers) -> int:
        used = 0
        for path in self.rules.legal(self.state(position, memory)):
            assert len(path) > 0
            paths[used] = len(path)
            used += 1
            for part in path:
                paths[used] = self.action_of(_as_part(part))
                assert paths[used] >= 0
                used += 1
        return used

    def action_of(self, part: Any) -> Any:
        if isinstance(part, str):
            return self.words[part] if self.has_words else -1
        assert 0 <= part[0] < self.rows and 0 <= part[1] < self.columns
        return part[0] * self.columns + part[1]

    def play_path(self, position: Numbers, memory: Options, path: Integers) -> None:
        state = self.state(position, memory)
        if self.has_chance:
            move = self.outcome(state, ~path[0]) if path[0] < 0 else self.path(path)
        else:
            move = self.path(path)
        self.store(position, state, self.rules.play(state, move))

    def path(self, actions: Integers) -> Any:
        return as_table([self.parts[action] for action in actions])
