"""Finds each seat's stones in the observation of a grid game that does not list its pieces."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from azero.errors import RulesError
from azero.game.base import OVER, Floats, Game, Integers
from azero.game.positions import Positions, random_openings
from azero.play.move_list import MoveList

NOBODY = -1

_SAMPLES, _LONGEST_OPENING = 64, 16
_MOST_CODES = 64


class StoneEncoding(NamedTuple):
    codes: list[tuple[int, float]]  # for each seat: a plane, and the value that means a stone
    from_mover: bool  # the seats are counted from the mover on

    def owners(self, boards: Floats, movers: Integers) -> Integers:
        """Return the seat that owns each cell, or NOBODY, as [B, cell]."""
        owners = np.full(boards.shape[:2], NOBODY)
        for place, (plane, value) in enumerate(self.codes):
            seats = (place + self.from_mover * movers[:, None]) % len(self.codes)
            owners = np.where(boards[..., plane] == value, seats, owners)
        return owners

    def stones(self, record: MoveList) -> Integers:
        """Where no seat is to play, the mover is the one under whom the board changes least."""
        if record.to_play >= 0:
            return np.asarray(self._seen(record.position)[0])
        layout = record.position.game.spec.layout
        assert layout
        before = (
            self._seen(record.decision)[0] if record.decision else np.full(layout.cells, NOBODY)
        )
        with suppress(RulesError):  # the rules need not be able to observe there
            boards = _boards(record.position).repeat(len(self.codes), axis=0)
            guesses = self.owners(boards, np.arange(len(self.codes)))
            if record.decision:
                mover = record.decision.status.to_play[0]
                unexplained = (guesses != before) & (guesses != mover)
                return np.asarray(guesses[unexplained.sum(axis=1).argmin()])
        return np.asarray(before)

    def _seen(self, positions: Positions) -> Integers:
        return self.owners(_boards(positions), positions.status.to_play)


def find_encoding(game: Game) -> StoneEncoding | None:
    """Return the first encoding under which random moves add stones for their mover alone."""
    spec, seeds = game.spec, np.arange(_SAMPLES)
    if not spec.layout or spec.observation_shape[:-1] != (spec.layout.rows, spec.layout.columns):
        return None
    before = random_openings(game, seeds % _LONGEST_OPENING, seeds)
    before, seeds = before[before.live], seeds[before.live]
    after = before.after_random(~seeds).settled(~seeds)
    before, after = before[after.live], after[after.live]
    movers, boards = before.status.to_play, (_boards(before), _boards(after))

    def fits(encoding: StoneEncoding) -> bool:
        old = encoding.owners(boards[0], movers)
        new = encoding.owners(boards[1], after.status.to_play)
        gained = (new != old) & (new != NOBODY)
        is_stray = gained & (new != movers[:, None])
        gainers = movers[gained.any(axis=1)]
        # Every seat must gain: empty cells never appear, and would pass for a seat's stones.
        return not is_stray.any() and 2 * len(gainers) > len(movers) and {*gainers} == {*movers}

    return next(filter(fits, _encodings(np.concatenate(boards), spec.players)), None)


def _encodings(boards: Floats, players: int) -> Iterator[StoneEncoding]:
    varying = np.flatnonzero((boards != boards[:, :1]).any(axis=(0, 1))).tolist()
    for keeps_zero in (False, True):  # a seat's own number may be 0
        codes = [
            (plane, value)
            for plane in varying
            for value in np.unique(boards[..., plane]).tolist()
            if value or keeps_zero
        ][:_MOST_CODES]
        for first, order, from_mover in product(range(len(codes) - players + 1), (1, -1), (1, 0)):
            yield StoneEncoding(codes[first : first + players][::order], bool(from_mover))


def _boards(positions: Positions) -> Floats:
    """Return [B, cell, plane] of the real board. OVER is no seat, so no view applies."""
    boards = positions.game.observe(positions.states, np.full(len(positions), OVER))
    *sides, planes = boards.shape[1:]
    return boards.reshape(len(boards), int(np.prod(sides)), planes)
