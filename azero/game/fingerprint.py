"""How a game's rules behave, whatever their text: a hash of all that they say in seeded games.

Stored files hold these hashes, so any change to how they are made needs a migration.
"""

import hashlib
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core.seeds import Seeds, derive_all, draw_all, pick_all
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, legal_replays
from azero.game.spec import Integers

_FIRST_GAMES = 4  # they double, until there are enough positions
_MOST_GAMES = 256
# Whichever of these is reached first is enough.
_POSITIONS = 2000
_NUMBERS = 10**7
_DIGITS = 4  # of a number that count, so that another order of arithmetic changes nothing

SampleGame = tuple[History, list[float]]  # with its result, from -1 to 1


def fingerprint(game: Game) -> str:
    """With chance it has two halves, for rolls drawn by their places and by their names."""
    by_place, has_chance = _digest(game, by_name=False)
    return f"{by_place}-{_digest(game, by_name=True)[0]}" if has_chance else by_place


def behaves_as(game: Game, stored: str, sample_games: Sequence[SampleGame] = ()) -> bool:
    """Outcomes may have new names or a new order. The games reach what random play does not."""
    by_place, _, by_name = stored.partition("-")
    if _digest(game, by_name=False)[0] == by_place:
        return _end_alike(game, sample_games)
    return bool(by_name) and _digest(game, by_name=True)[0] == by_name


def _end_alike(game: Game, sample_games: Sequence[SampleGame]) -> bool:
    replayed = dict(legal_replays(game, [history for history, _ in sample_games]))
    return all(
        row in replayed
        and not replayed[row].live[0]
        and np.allclose(replayed[row].status.returns[0], result, rtol=10**-_DIGITS, atol=1e-7)
        for row, (_, result) in enumerate(sample_games)
    )


@lru_cache(16)
def _digest(game: Game, by_name: bool) -> tuple[str, bool]:
    """Return the hash, and whether chance had a part in it."""
    numbers = math.prod(game.spec.observation_shape) + game.spec.actions
    enough = min(_POSITIONS, _NUMBERS // numbers)
    digest = hashlib.sha256()
    games = seen = 0
    has_chance = False
    while seen < enough and games < _MOST_GAMES:
        ids = np.arange(games, max(_FIRST_GAMES, 2 * games))
        games += len(ids)
        for positions in _random_games(game, ids, by_name):
            for answer in _answers(positions):
                digest.update(_rounded(answer))
            has_chance |= bool(positions.rolling.any())
            seen += len(positions)
            if seen > 3 * enough:  # some games take tens of thousands of moves
                break
    return digest.hexdigest()[:16], has_chance


def _random_games(game: Game, ids: Integers, by_name: bool) -> Iterator[PositionBatch]:
    positions = PositionBatch.initial(game, len(ids))
    seeds = derive_all(0, ids)
    while len(positions):
        yield positions
        seeds = derive_all(seeds[positions.live], 0)
        positions = positions[positions.live]
        actions = pick_all(positions.status.legal, seeds)
        if (rolling := positions.rolling).any():
            actions[rolling] = _rolls(positions[rolling], seeds[rolling], by_name)
        positions = positions.after(actions, rolling)


def _rolls(positions: PositionBatch, seeds: Seeds, by_name: bool) -> Integers:
    chances = positions.chances()
    if not by_name:
        return draw_all(chances, seeds)
    rolls = np.empty(len(seeds), np.int64)
    for row, own in enumerate(chances):
        outcomes = np.flatnonzero(own)
        names = positions.game.names.outcomes(positions.states[row], outcomes.tolist())
        outcomes = outcomes[np.argsort(names, kind="stable")]
        rolls[row] = outcomes[draw_all(own[None, outcomes], seeds[row : row + 1])[0]]
    return rolls


def _answers(positions: PositionBatch) -> Iterator[NDArray[Any]]:
    to_play, legal, returns = positions.status
    yield to_play
    yield np.argwhere(legal)
    yield returns[~positions.live & ~positions.cut_off()]
    if (to_play >= 0).any():
        yield positions[to_play >= 0].observe()
    if positions.rolling.any():
        chances = np.sort(positions[positions.rolling].chances(), axis=1)
        yield chances[chances > 0]


def _rounded(numbers: NDArray[Any]) -> bytes:
    if numbers.dtype.kind != "f":
        return numbers.astype("<i8").tobytes()
    # Adding 0 makes a negative zero positive.
    fractions, exponents = np.frexp(np.round(numbers.astype(np.float64), 7) + 0.0)
    return np.asarray(np.ldexp(np.round(fractions, _DIGITS), exponents), "<f4").tobytes()
