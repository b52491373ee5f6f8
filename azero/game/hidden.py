"""Whether a game has hidden information: two lines of play that look alike to a seat, and differ.

A probe changes one move or roll of a random game, and plays both lines on with the same moves.
"""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from azero.core.seeds import Seeds, derive_all
from azero.errors import InputError, RulesError
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, place
from azero.game.spec import Integers, Mask
from azero.game.values import by_value

# By whether the rules are compiled.
_GAMES = {True: 32, False: 8}
_PROBES = {True: 2048, False: 256}
_MOST_STEPS = 500  # of a game, and of a probe
_LONG_PROBES = 8  # which go on to the end, however many others are dropped
_NOBODY = -1


class _Probes(NamedTuple):
    one: PositionBatch
    other: PositionBatch
    seeds: Seeds
    aware: Mask  # [probe, seat]: whether it has seen a difference
    blind: Integers  # the first seat that has had the same view of both
    depths: Integers  # the length of the histories at that moment

    def take(self, rows: Integers | Mask) -> "_Probes":
        return _Probes._make(column[rows] for column in self)


def is_hidden(game: Game) -> bool:
    return game.rules.hidden is True or find_secret(game) is not None


def require_open(game: Game, refusal: str) -> None:
    if is_hidden(game):
        raise InputError(f"{game.spec.name} has hidden information. {refusal}")


def find_secret(game: Game) -> str | None:
    """Describe one, if the rules do not state `hidden`. The answer is the same every time."""
    return None if isinstance(game.rules.hidden, bool) else _probe(game.usual or game)


@lru_cache(16)
def _probe(game: Game) -> str | None:
    with suppress(RulesError):  # the check reports it
        probes = _first_probes(game)
        for step in range(1, _MOST_STEPS):
            if not len(probes.seeds):
                break
            if len(found := np.flatnonzero(_have_parted(probes))):
                return _describe(probes, found[probes.depths[found].argmin()])
            probes = _observed(probes)
            most = max(_LONG_PROBES, 2 * _PROBES[game.is_compiled] // step)
            probes = _advanced(probes.take(np.arange(len(probes.seeds))[:most]))
    return None


def _first_probes(game: Game) -> _Probes:
    """Early positions get more probes, since that is where cards are dealt."""
    seeds = derive_all(0, np.arange(_GAMES[game.is_compiled]))
    positions = PositionBatch.initial(game, len(seeds))
    by_depth = list[PositionBatch]()
    while positions.live.any() and len(by_depth) < _MOST_STEPS:
        seeds = derive_all(seeds[positions.live], 0)
        by_depth.append(positions[positions.live])
        positions = by_depth[-1].after_random(seeds)
    weights = np.repeat(1 / np.sqrt(1 + np.arange(len(by_depth))), list(map(len, by_depth)))
    count = _PROBES[game.is_compiled]
    rows = np.random.default_rng(0).choice(len(weights), count, p=weights / weights.sum())
    starts = PositionBatch.join(by_depth)[rows]
    seeds = derive_all(1, np.arange(count))
    probes = _Probes(
        one=starts.after_random(derive_all(seeds, 1)),
        other=starts.after_random(derive_all(seeds, 2)),
        seeds=seeds,
        aware=starts.status.to_play[:, None] == np.arange(game.spec.players),
        blind=np.full(count, _NOBODY),
        depths=np.zeros(count, np.int64),
    )
    return probes.take(_last_actions(probes.one) != _last_actions(probes.other))


def _have_parted(probes: _Probes) -> Mask:
    """Whether the rules treat two lines differently that a seat could not tell apart."""
    first = probes.one.status
    second = probes.other.status
    is_suspect = probes.blind != _NOBODY
    differ = first.to_play != second.to_play
    differ |= (first.legal != second.legal).any(axis=1)
    differ |= (first.returns != second.returns).any(axis=1)
    for row in np.flatnonzero(is_suspect & ~differ & probes.one.rolling):
        odds = _odds_by_name(probes.one[row : row + 1])
        differ[row] = odds != _odds_by_name(probes.other[row : row + 1])
    return np.asarray(is_suspect & differ)


def _observed(probes: _Probes) -> _Probes:
    """Let each mover compare the two lines, and drop the probes that can show nothing more."""
    probes = probes.take(
        probes.one.live & (probes.one.status.to_play == probes.other.status.to_play)
    )
    movers = probes.one.status.to_play
    is_useful = np.ones(len(movers), np.bool_)
    rows = np.flatnonzero(movers >= 0)
    rows = rows[~probes.aware[rows, movers[rows]]]
    if len(rows):
        one = probes.one[rows]
        other = probes.other[rows]
        is_same = (one.observe() == other.observe()).reshape(len(rows), -1).all(axis=1)
        is_same &= (one.status.legal == other.status.legal).all(axis=1)
        probes.aware[rows, movers[rows]] = ~is_same
        for row in rows[is_same & (probes.blind[rows] == _NOBODY)]:
            probes.blind[row] = movers[row]
            probes.depths[row] = len(probes.one.histories[row])
            is_useful[row] = _state(probes.one, row) != _state(probes.other, row)
    return probes.take(is_useful & ((probes.blind != _NOBODY) | ~probes.aware.all(axis=1)))


def _advanced(probes: _Probes) -> _Probes:
    """Make the same random move or roll in both lines, where both allow it."""
    if not len(probes.seeds):
        return probes
    seeds = derive_all(probes.seeds, 0)
    after = probes.one.after_random(seeds)
    actions = _last_actions(after)
    rolling = probes.one.rolling
    is_allowed = np.zeros(len(actions), np.bool_)
    is_allowed[~rolling] = probes.other.status.legal[~rolling, actions[~rolling]]
    chances = probes.other[rolling].chances() if rolling.any() else ()
    for row, own in zip(np.flatnonzero(rolling), chances, strict=True):
        if probes.blind[row] != _NOBODY:  # then another order of outcomes must not pass as a secret
            (name,) = after.game.names.outcomes(probes.one.states[row], [int(actions[row])])
            actions[row] = _columns_by_name(probes.other[row : row + 1]).get(name, len(own))
        is_allowed[row] = actions[row] < len(own) and own[actions[row]] > 0
    probes = probes._replace(one=after, seeds=seeds).take(is_allowed)
    return probes._replace(other=probes.other.after(actions[is_allowed], rolling[is_allowed]))


def _last_actions(positions: PositionBatch) -> Integers:
    return np.array([history[-1] for history in positions.histories], np.int64)


def _state(positions: PositionBatch, row: int) -> object:
    return by_value(positions.game.decoder.state(positions.states[row : row + 1]))


def _columns_by_name(position: PositionBatch) -> dict[str, int]:
    columns = np.flatnonzero(position.chances()[0]).tolist()
    return dict(
        zip(position.game.names.outcomes(position.states[0], columns), columns, strict=True)
    )


def _odds_by_name(position: PositionBatch) -> list[tuple[str, float]]:
    (chances,) = position.chances()
    columns = np.flatnonzero(chances).tolist()
    names = position.game.names.outcomes(position.states[0], columns)
    return sorted(zip(names, chances[columns].round(5).tolist(), strict=True))


def _describe(probes: _Probes, row: int) -> str:
    def where(history: History) -> str:
        return place(probes.one.game, history[: probes.depths[row]])

    return (
        f"seat {probes.blind[row]} observes the same {where(probes.one.histories[row])} and "
        f"{where(probes.other.histories[row])}, but the same moves then lead to different games"
    )
