"""Rules with `azero.Paths` in batched form: an action is one part of a move.

A part that leaves no choice is taken together with the one before it.
"""

from collections import defaultdict
from collections.abc import Hashable
from random import Random
from typing import Any

import numpy as np

from azero.core.seeds import Seeds
from azero.errors import RulesError, brief
from azero.game import layout as planes
from azero.game.base import Status
from azero.game.decoder import UNFINISHED
from azero.game.layout import Paths
from azero.game.plain.calls import objects
from azero.game.plain.game import KNOWN, PlainDecoder, PlainGame
from azero.game.rules import BaseRules, Rules
from azero.game.spec import Floats, GameSpec, Integers, Mask, States

# Further columns: the whole moves made, the actions of the move under way, and the legal moves
# that begin with those. The last is None until `legal` has been asked.
MADE, PARTS, BRANCHES = range(KNOWN + 1, KNOWN + 4)

Branches = dict[int, list[Any]]  # moves, by their next action


class NumberedPath(int):
    """The number that `FastRules` know a move by, which can also be read as its parts."""

    parts: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: int) -> Any:
        return self.parts[index]


class PathsGame(PlainGame):
    columns = BRANCHES + 1

    def __init__(
        self, rules: BaseRules, methods: Rules, layout: Paths, spec: GameSpec | None = None
    ) -> None:
        self._layout = layout
        super().__init__(rules, methods, spec)
        self._has_numbered_moves = False
        self.decoder = _PathsDecoder(self)

    def initial(self, count: int) -> States:
        return _at_first_move(super().initial(count))

    def _place_of(self, move: Any) -> Any:
        return *self._layout.actions_of(move), self.spec.actions - 1

    def moves_made(self, states: States, plies: Integers) -> Integers:
        return states[:, MADE].astype(np.int64)

    def status(self, states: States) -> Status:
        """In the middle of a move, the rules have nothing new to say."""
        returns = np.zeros((len(states), self.spec.players), np.float32)
        rows = np.flatnonzero(~self.decoder.midway(states))
        to_play, returns[rows] = self._judge(states[rows])
        states[rows, KNOWN] = to_play
        rows = rows[to_play >= 0]
        asked = states[rows]
        moves = self._calls.legal(asked)
        states[rows, BRANCHES] = objects(map(self._branches, moves, [0] * len(rows), asked))
        return Status(states[:, KNOWN].astype(np.int64), self._next_parts(states), returns)

    def _next_parts(self, states: States) -> Mask:
        legal = np.zeros((len(states), self.spec.actions), np.bool_)
        actions = self.spec.actions
        each = enumerate(states[:, BRANCHES].tolist())
        legal.put([row * actions + action for row, own in each for action in own or ()], True)
        return legal

    def _branches(self, moves: list[Any], depth: int, row: Any) -> Branches:
        by_part = defaultdict(list)
        actions = self._layout.parts
        try:
            for move in moves:
                by_part[move[depth] if not depth or len(move) > depth else None].append(move)
            return {actions[part]: own for part, own in by_part.items()}
        except (LookupError, TypeError):
            raise next(filter(None, (self._stray(move, row) for move in moves))) from None

    def _stray(self, move: Any, row: Any) -> RulesError | None:
        if isinstance(move, NumberedPath):
            return None
        layout = self._layout
        wrong = "that is not a tuple of cells and words"
        hint = "write ((2, 3), (3, 4)), or ((2, 3),) for one cell and ('pass',) for one word"
        is_path = isinstance(move, tuple | list) and len(move) > 0
        for part in move if is_path else [None]:
            if isinstance(part, str) and part not in layout.parts:
                wrong = "with a word that the layout lacks"
                hint = f"add {part!r} to `extra`"
            elif not isinstance(part, str | tuple):
                pass
            elif all(isinstance(x, Hashable) for x in part) and part in layout.parts:
                continue
            else:
                wrong = "with a cell that is off the board"
                hint = f"cells run from (0, 0) to {layout.rows - 1, layout.columns - 1}"
            return self._calls.fault("legal", f"gives a move {wrong} ({brief(move)}; {hint})", row)
        return None

    def _follow(self, row: list[Any], action: int) -> tuple[tuple[int, ...], Any]:
        """Return the parts so far and the next choice, or no parts and the move that is made."""
        moves = row[BRANCHES][action]
        parts = (*row[PARTS], action)
        end = self.spec.actions - 1
        while len(moves) > 1 and parts[-1] != end:
            if len(branches := self._branches(moves, len(parts), row)) > 1:
                return parts, branches
            parts = *parts, *branches
        return (), moves[0]

    def resumed(self, states: States, made: Integers, parts: list[list[int]]) -> States:
        """Return states from `encode` as they are after that many moves and those parts of one."""
        states[:, MADE] = made.tolist()
        for row in (row for row, own in zip(states, parts, strict=True) if own):
            self.status(row[None])
        for row, own in zip(states, parts, strict=True):
            for depth, action in enumerate(own, 1):
                row[BRANCHES] = self._branches(row[BRANCHES][action], depth, row)
            row[PARTS] = tuple(own)
        return states

    def _ask_where_unknown(self, states: States) -> None:
        if rows := [row for row, known in enumerate(states[:, KNOWN].tolist()) if known is None]:
            asked = states[rows]
            self.status(asked)
            states[rows] = asked

    def step(self, states: States, actions: Integers) -> States:
        self._ask_where_unknown(states)
        rolling = self._rolling(states)
        after = states.copy()
        steps = [
            ((), rolling[number][action]) if number in rolling else self._follow(row, action)
            for number, (row, action) in enumerate(
                zip(states.tolist(), actions.tolist(), strict=True)
            )
        ]
        after[:, PARTS] = objects(parts for parts, _ in steps)
        after[:, BRANCHES] = objects(rest if parts else None for parts, rest in steps)
        rows = [row for row, (parts, _) in enumerate(steps) if not parts]
        rolled = {place: rolling[row] for place, row in enumerate(rows) if row in rolling}
        after[rows] = self._after(after[rows], [steps[row][1] for row in rows], rolled)
        after[[row for row in rows if row not in rolling], MADE] += 1
        return after

    def _boards(self, states: States) -> Floats:
        self._ask_where_unknown(states)
        own = super()._boards(states)
        cells = self._layout.cells
        boards = np.zeros((len(states), *self.spec.observation_shape), np.float32)
        boards[..., : own.shape[-1]] = own
        added = boards.reshape(len(states), cells, boards.shape[-1])[..., own.shape[-1] :]
        added[..., planes.NEXT_CELLS] = self._next_parts(states)[:, :cells]
        each = states[:, PARTS].tolist()
        added[..., planes.PART_COUNT] = np.fromiter(map(len, each), np.float32)[:, None]
        marks = list[tuple[int, int, int]]()  # row, cell and plane
        for row, parts in enumerate(each):
            if path := [action for action in parts if action < cells]:
                marks += (row, path[0], planes.FIRST_CELL), (row, path[-1], planes.LAST_CELL)
                marks += [(row, cell, planes.ALL_CELLS) for cell in path]
            if len(path) < len(parts):
                added[row][:, [planes.FIRST_WORD + a - cells for a in parts if a >= cells]] = 1
        added[tuple(np.array(marks, np.int64).reshape(-1, 3).T)] = 1
        return boards

    def playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        """Finish any move that is under way, and go on by whole moves."""
        rows = np.flatnonzero(self.decoder.midway(states))
        states = states.copy()
        moves = [
            Random(seed + 1).choice([move for own in branches.values() for move in own])
            for branches, seed in zip(states[rows, BRANCHES], seeds[rows].tolist(), strict=True)
        ]
        states[rows] = self._after(states[rows], moves, {})
        states[rows, MADE] += 1
        return super().playouts(states, self.moves_made(states, plies), seeds)


class _PathsDecoder(PlainDecoder):
    def __init__(self, game: PathsGame) -> None:
        super().__init__(game._calls, [], game.columns)
        self._game = game

    def encode(self, state: Any) -> States:
        return _at_first_move(super().encode(state))

    def midway(self, states: States) -> Mask:
        return states[:, PARTS].astype(np.bool_)

    def completed_moves(self, states: States, actions: Integers) -> list[Any]:
        self._game._ask_where_unknown(states)
        moves = list[Any]()
        for row, action in zip(states.tolist(), actions.tolist(), strict=True):
            parts, move = self._game._follow(row, action)
            if not parts and (fault := self._game._stray(move, row)):
                raise fault
            moves.append(UNFINISHED if parts else move)
        return moves


def _at_first_move(states: States) -> States:
    states[:, PARTS] = objects([()] * len(states))
    states[:, MADE] = 0
    return states
