"""Compiled rules with `azero.Paths` in batched form. `plain/paths.py` is the reference."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

import numpy as np

from azero.errors import InputError
from azero.game.compiled import path_loops
from azero.game.compiled.game import CompiledDecoder, CompiledGame
from azero.game.compiled.path_loops import DEPTH, HALF, MADE, MADE_HIGH, NEXT
from azero.game.compiled.program import Program
from azero.game.names import Names
from azero.game.plain import paths as plain
from azero.game.plain.game import PlainGame
from azero.game.rules import BaseRules, Numbers
from azero.game.spec import GameSpec, Integers, Mask, States


class CompiledPathsGame(CompiledGame):
    _loops = path_loops

    def __init__(
        self, rules: BaseRules, spec: GameSpec, program: Program, plain: Callable[[], PlainGame]
    ) -> None:
        super().__init__(rules, spec, program, plain)
        most_parts = spec.actions + 2 * program.longest_path
        self._header = -(-(NEXT + spec.actions + most_parts) // 4) * 4  # so positions are aligned
        self.decoder = _PathsDecoder(self, spec, self._header)
        self.names = Names(rules, spec, self.decoder)

    def moves_made(self, states: Numbers, plies: Integers) -> Integers:
        return _moves_made(states)


def _moves_made(states: Numbers) -> Integers:
    return states[:, MADE] + HALF * states[:, MADE_HIGH].astype(np.int64)


class _PathsDecoder(CompiledDecoder):
    def __init__(self, game: CompiledGame, spec: GameSpec, header: int) -> None:
        super().__init__(game, spec)
        self._header = header
        self._parts = slice(NEXT + spec.actions, header)
        self._plain_row = lru_cache(256)(self._new_plain_row)

    def rows(self, positions: Numbers) -> Numbers:
        return np.hstack([np.zeros((len(positions), self._header), np.int16), positions])

    def positions(self, states: Numbers) -> Numbers:
        return np.ascontiguousarray(states[:, self._header :])

    def to_plain(self, states: Numbers) -> States:
        parts = [row[self._parts][: row[DEPTH]].tolist() for row in states]
        game = cast(plain.PathsGame, self._game.plain)
        return game.resumed(super().to_plain(states), _moves_made(states), parts)

    def from_plain(self, states: States) -> Numbers:
        rows = super().from_plain(states)
        rows[:, MADE_HIGH], rows[:, MADE] = np.divmod(states[:, plain.MADE].astype(np.int64), HALF)
        for row, parts in zip(rows, states[:, plain.PARTS], strict=True):
            if len(parts) > len(room := row[self._parts]):
                raise InputError(f"A move has a choice after more than {len(room)} parts.")
            room[: len(parts)] = parts
            row[DEPTH] = len(parts)
        return rows

    def midway(self, states: Numbers) -> Mask:
        return states[:, DEPTH] > 0

    def forks(self, states: Numbers, legal: Mask) -> Mask:
        game = self._game
        rows = np.flatnonzero(legal.any(axis=1))
        own = np.zeros_like(legal[rows])
        try:
            path_loops.forks_all(game.context(), states[rows], own)
        except Exception as error:
            own = super().forks(states[rows], legal[rows])
            game.gave_up = error
        forks = np.zeros_like(legal)
        forks[rows] = own & legal[rows]
        return forks

    def completed_moves(self, states: Numbers, actions: Integers) -> list[Any]:
        """The rules are asked once for a position, however many of its moves are wanted."""
        game = self._game.plain
        rows = np.concatenate(
            [game.initial(0), *(self._plain_row(row.tobytes()) for row in states)]
        )
        return game.decoder.completed_moves(rows, actions)

    def _new_plain_row(self, row: bytes) -> States:
        states = self.to_plain(np.frombuffer(row, np.int16)[None])
        self._game.plain.status(states)
        return states
