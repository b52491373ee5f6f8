"""Compiled rules with `azero.Paths` in batched form. `plain/paths.py` is the reference."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

import numpy as np

from azero.core.seeds import Seeds
from azero.errors import InputError
from azero.game.base import Status, Wins
from azero.game.compiled import path_loops
from azero.game.compiled.game import CompiledDecoder, CompiledGame
from azero.game.compiled.path_loops import DEPTH, HALF, MADE, MADE_HIGH, NEXT
from azero.game.compiled.program import Program
from azero.game.names import Names
from azero.game.plain import paths as plain
from azero.game.plain.game import PlainGame
from azero.game.rules import BaseRules, Numbers
from azero.game.spec import Floats, GameSpec, Integers, Mask, States

_ROOM_FOR_PATHS = 1 << 20  # numbers. Python lists the moves of a position that has more

_threads = threading.local()


class CompiledPathsGame(CompiledGame):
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

    def context(self, code: Integers) -> path_loops.Context:
        if not hasattr(_threads, "paths"):
            _threads.paths = np.empty(_ROOM_FOR_PATHS, np.int64)
        return path_loops.Context(
            code=code,
            options=self.program.options(),
            paths=_threads.paths,
            actions=self.spec.actions,
            header=self._header,
        )

    def _step(self, code: Integers, states: Numbers, actions: Integers) -> None:
        result = np.zeros(self.spec.players if self.program.outcomes else 0, np.float32)
        path_loops.step_all(self.context(code), states, actions, result)

    def _status(self, code: Integers, states: Numbers, status: Status) -> None:
        context = self.context(code)
        path_loops.status_all(context, states, status.to_play, status.legal, status.returns)

    def _wins(self, code: Integers, states: Numbers, status: Status, wins: Wins) -> None:
        path_loops.wins_all(
            self.context(code),
            states,
            to_play=status.to_play,
            after=self.program.start.copy(),
            result=np.zeros(self.spec.players, np.float32),
            ends=np.empty(self.spec.actions, np.int64),
            moves=wins.moves,
            returns=wins.returns,
        )

    def _play_out(
        self, code: Integers, states: Numbers, moves_left: Integers, seeds: Seeds, returns: Floats
    ) -> None:
        chances = np.zeros(self.program.outcomes, np.float32)
        path_loops.play_out(self.context(code), states, moves_left, seeds, chances, returns)

    def _boards(self, code: Integers, states: Numbers, to_play: Integers) -> Floats:
        own = super()._boards(code, states, to_play)
        rows, columns, planes = self.spec.observation_shape
        boards = np.zeros((len(states), rows * columns, planes), np.float32)
        own = own.reshape(len(states), rows * columns, own.shape[-1])
        path_loops.add_planes(self.context(code), states, own, boards)
        return boards.reshape(-1, rows, columns, planes)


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
        game = cast(CompiledPathsGame, self._game)
        rows = np.flatnonzero(legal.any(axis=1))
        own = np.zeros_like(legal[rows])
        ends = np.empty(legal.shape[1], np.int64)
        try:
            path_loops.forks_all(game.context(self._program.code), states[rows], ends, own)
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
