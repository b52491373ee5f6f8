"""Finds each seat's stones in the observation of a grid game that does not list its pieces."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from azero.authoring.display.move_list import MoveList
from azero.errors import RulesError
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.openings import random_openings, sample_start
from azero.game.spec import OVER, Floats, Integers, Mask

NOBODY = -1

_SAMPLES = 64
_SHORT_OPENING = 16
_LONG_OPENING = 64
_MOST_CODES = 64
_MOST_KINDS = 4
_MOST_COVERED = 0.3  # of the first board, by anything but its empty cells

Code = tuple[int, float]  # a plane, and the value in it that means a stone


class StoneEncoding(NamedTuple):
    kinds: list[list[Code]]  # of stones, each with a code for each seat
    from_mover: bool  # the seats are counted from the mover on
    obstacles: Sequence[Code] = ()  # which are nobody's, and stay

    def owners(self, boards: Floats, movers: Integers) -> Integers:
        """Return the seat that owns each cell, or NOBODY, as [B, cell]."""
        owners = np.full(boards.shape[:2], NOBODY)
        for codes in self.kinds:
            for place, code in enumerate(codes):
                seats = (place + self.from_mover * movers[:, None]) % len(codes)
                owners = np.where(_where(boards, [code]), seats, owners)
        return owners

    def pieces(self, record: MoveList) -> list[Any]:
        """Kinds after the first are labelled with their numbers."""
        board, mover = self._board_and_mover(record)
        pieces = [(seat, "") for seat in self.owners(board, mover)[0].tolist()]
        for number, codes in enumerate(self.kinds[1:], 2):
            for cell in np.flatnonzero(_where(board, codes)):
                pieces[cell] = pieces[cell][0], str(number)
        is_blocked = _where(board, self.obstacles)[0]
        return [
            "#" if blocked else piece for blocked, piece in zip(is_blocked, pieces, strict=True)
        ]

    def _board_and_mover(self, record: MoveList) -> tuple[Floats, Integers]:
        """Where no seat is to play, the mover is the one under whom the board changes least."""
        if record.to_play >= 0:
            return _boards(record.position), record.position.status.to_play
        if not record.decision:
            *sides, planes = record.position.game.spec.observation_shape
            return np.full((1, math.prod(sides), planes), np.nan, np.float32), np.arange(1)
        earlier = _boards(record.decision)
        mover = record.decision.status.to_play
        with suppress(RulesError):  # the rules need not be able to observe there
            board = _boards(record.position)
            seats = np.arange(len(self.kinds[0]))
            guesses = self.owners(board.repeat(len(seats), axis=0), seats)
            unexplained = (guesses != self.owners(earlier, mover)) & (guesses != mover)
            return board, unexplained.sum(axis=1).argmin(keepdims=True)
        return earlier, mover


class _Moves(NamedTuple):
    """Random moves, with the boards and the movers before and after each."""

    boards: tuple[Floats, Floats]
    movers: tuple[Integers, Integers]

    @classmethod
    def sample(cls, game: Game, longest_opening: int) -> "_Moves":
        seeds = np.arange(_SAMPLES)
        before = random_openings(game, seeds % longest_opening, seeds)
        seeds = seeds[before.live]
        before = before[before.live]
        after = before.after_random(~seeds).finished_at_random(seeds).settled(~seeds)
        before = before[after.live]
        after = after[after.live]
        return cls((_boards(before), _boards(after)), (before.status.to_play, after.status.to_play))

    def gainers(self, encoding: StoneEncoding) -> Integers | None:
        """Return the movers who gain a stone, or None if others do, or no cell is free."""
        old, new = map(encoding.owners, self.boards, self.movers)
        gained = (new != old) & (new != NOBODY)
        movers = self.movers[0]
        is_wrong = (gained & (new != movers[:, None])).any() or NOBODY not in old
        return None if is_wrong else movers[gained.any(axis=1)]


def find_encoding(game: Game) -> StoneEncoding | None:
    """Return the first encoding under which random moves add stones for their mover alone."""
    spec = game.spec
    if not spec.layout or spec.observation_shape[:-1] != (spec.layout.rows, spec.layout.columns):
        return None
    moves = _Moves.sample(game, _SHORT_OPENING)
    for encoding in _encodings(np.concatenate(moves.boards), spec.players):
        gainers = moves.gainers(encoding)
        movers = moves.movers[0]
        # Every seat must gain: empty cells never appear, and would pass for a seat's stones.
        if gainers is not None and 2 * len(gainers) > len(movers) and {*gainers} == {*movers}:
            return _with_further_pieces(encoding, game)
    return None


def _with_further_pieces(encoding: StoneEncoding, game: Game) -> StoneEncoding:
    """Add kinds such as kings, which show only later in a game, and obstacles."""
    moves = _Moves.sample(game, min(game.spec.usual_moves, _LONG_OPENING))
    boards = np.concatenate(moves.boards)
    start = _boards(sample_start(game))

    def is_further(codes: list[Code]) -> bool:
        """Whether they mark other cells than the known pieces, and not the empty ones."""
        taken = _where(boards, [*chain(*encoding.kinds), *encoding.obstacles])
        is_rare = all(_where(start, [code]).mean() < _MOST_COVERED for code in codes)
        return is_rare and not (_where(boards, codes) & taken).any()

    def stays(code: Code) -> bool:
        before, after = (_where(each, [code]) for each in moves.boards)
        return bool(before.any() and not (before & ~after).any())

    for other in _encodings(boards, game.spec.players):
        (codes,) = other.kinds
        is_alike = other.from_mover == encoding.from_mover
        if is_alike and is_further(codes) and moves.gainers(other) is not None:
            encoding = encoding._replace(kinds=[*encoding.kinds, codes])
    for code in _codes(boards, keeps_zero=False):
        if is_further([code]) and stays(code):
            encoding = encoding._replace(obstacles=[*encoding.obstacles, code])
    return encoding


def _where(boards: Floats, codes: Sequence[Code]) -> Mask:
    """Return which of [B, cell] have any of the codes."""
    planes = [plane for plane, _ in codes]
    values = [value for _, value in codes]
    return np.asarray((boards[..., planes] == np.array(values, np.float32)).any(axis=-1))


def _codes(boards: Floats, keeps_zero: bool) -> list[Code]:
    varying = np.flatnonzero((boards != boards[:, :1]).any(axis=(0, 1))).tolist()
    values = (
        (plane, value) for plane in varying for value in np.unique(boards[..., plane]).tolist()
    )
    return [(plane, value) for plane, value in values if value or keeps_zero][:_MOST_CODES]


def _encodings(boards: Floats, players: int) -> Iterator[StoneEncoding]:
    """The seats' codes are evenly spaced. A seat's own number may be 0."""
    for keeps_zero, stride in product((False, True), range(1, _MOST_KINDS + 1)):
        codes = _codes(boards, keeps_zero)
        firsts = range(len(codes) - stride * (players - 1))
        for first, order, from_mover in product(firsts, (1, -1), (True, False)):
            yield StoneEncoding([codes[first::stride][:players][::order]], from_mover)


def _boards(positions: PositionBatch) -> Floats:
    """Return [B, cell, plane] of the real board. OVER is no seat, so no view applies."""
    boards = positions.game.observe(positions.states, np.full(len(positions), OVER))
    boards = boards[..., : boards.shape[-1] - len(positions.game.spec.added_planes)]
    *sides, planes = boards.shape[1:]
    return boards.reshape(len(boards), int(np.prod(sides)), planes)
