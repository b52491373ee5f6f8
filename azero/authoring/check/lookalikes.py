"""Finds positions that look alike to the network, and that are not worth the same to their movers.

Both are played on with the same moves and rolls. If they then end together with different results,
the observation has left out something that counts, such as whose turn it is or the score so far.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from azero.core.seeds import derive_all
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, place
from azero.game.moves import choices

# The search ends at whichever of these comes first.
_GAMES = 128
_POSITIONS = 2000
_NUMBERS = 10**7
_GAMES_AT_ONCE = 16
# Likewise, for playing pairs on.
_PAIRS = 60
_STEPS = 1500
_FEWEST_CASES = 3
_HARMFUL_SHARE = 0.05


class Pair(NamedTuple):
    first: PositionBatch  # each is a batch of one
    second: PositionBatch


class Lookalikes(NamedTuple):
    description: str  # of the shortest case
    is_harmful: bool  # whether there are so many that training would learn nonsense


def find_lookalikes(game: Game, seed: int) -> Lookalikes | None:
    pairs, positions = _pairs(game, seed)
    cases = list[tuple[Pair, Pair]]()  # where each begins, and where it ends
    tried = steps = 0
    for number in np.random.default_rng(seed).permutation(len(pairs))[:_PAIRS].tolist():
        pair = pairs[number]
        ends = _played_on(pair, int(derive_all(seed, -1 - number)[0]))
        tried += 1
        steps += len(ends.first.histories[0]) - len(pair.first.histories[0])
        is_over = not (ends.first.live[0] or ends.second.live[0])
        is_decided = is_over and not (ends.first.cut_off()[0] or ends.second.cut_off()[0])
        if is_decided and len(set(_results(pair, ends))) > 1:
            cases.append((pair, ends))
        if steps > _STEPS and tried >= _FEWEST_CASES:
            break
    if not cases:
        return None
    share = len(pairs) / positions * len(cases) / tried
    shortest = min(cases, key=lambda case: sum(len(each.histories[0]) for each in case[0]))
    return Lookalikes(_describe(*shortest), len(cases) >= _FEWEST_CASES and share >= _HARMFUL_SHARE)


def _pairs(game: Game, seed: int) -> tuple[list[Pair], int]:
    """Pair each position of random games with the last that looked like it, and count them all."""
    enough = min(_POSITIONS, _NUMBERS // int(np.prod(game.spec.observation_shape)))
    latest = dict[int, PositionBatch]()
    pairs = list[Pair]()
    count = 0
    for positions in _random_decisions(game, seed):
        for board, position in zip(positions.observe(), positions.each(), strict=True):
            earlier = latest.get(key := hash(board.tobytes()))
            if earlier is not None and earlier.histories[0] != position.histories[0]:
                pairs.append(Pair(earlier, position))
            latest[key] = position
        count += len(positions)
        if count >= enough:
            break
    return pairs, count


def _random_decisions(game: Game, seed: int) -> Iterator[PositionBatch]:
    for first in range(0, _GAMES, _GAMES_AT_ONCE):
        seeds = derive_all(seed, first + np.arange(_GAMES_AT_ONCE))
        positions = PositionBatch.initial(game, len(seeds)).settled(seeds)
        while (live := positions.live).any():
            positions = positions[live]
            seeds = derive_all(seeds[live], -1)
            yield positions
            positions = positions.after_random(seeds).settled(seeds)


def _played_on(pair: Pair, seed: int) -> Pair:
    """Make the same moves in both, for as long as the rules allow the same."""
    one, other = pair
    for step in range(_STEPS):
        if not (one.live[0] and other.live[0]) or one.rolling[0] != other.rolling[0]:
            break
        after = one.after_random(derive_all(seed, step))
        if (action := _counterpart(one, after.histories[0][-1], other)) is None:
            break
        reached = Pair(after, other.play(*action))
        if one.rolling[0] and _may_have_named_a_seat(pair, reached):
            break
        one, other = reached
    return Pair(one, other)


def _may_have_named_a_seat(pair: Pair, rolled: Pair) -> bool:
    """A roll such as "seat 0 moves next" is not the same to two different movers."""
    shift = pair.first.status.to_play[0] - pair.second.status.to_play[0]
    one, other = rolled
    if not shift or (one.rolling[0] and other.rolling[0]):
        return False
    seats = [each.status.to_play[0] for each in rolled]
    if min(seats) < 0 or (seats[0] - seats[1] - shift) % one.game.spec.players:
        return True
    return not np.array_equal(one.observe(), other.observe())


def _counterpart(one: PositionBatch, action: int, other: PositionBatch) -> History | None:
    """Return what is the same move or roll to the other position's mover, if both have the same."""
    if one.rolling[0]:
        (name,) = one.game.names.outcomes(one.states[0], [action])
        return choices(other).get(name)
    own, others = (_real_moves(each) for each in (one, other))
    if not np.array_equal(one.status.legal[0, own], other.status.legal[0, others]):
        return None
    return (int(others[own == action][0]),)


def _real_moves(position: PositionBatch) -> np.ndarray:
    """Return the move on the real board for each that the mover sees."""
    spec = position.game.spec
    return spec.views.moves[position.status.to_play[0]] if spec.views else np.arange(spec.actions)


def _results(pair: Pair, ends: Pair) -> list[float]:
    """Return what the mover of each position gets."""
    in_units = pair.first.game.spec.in_units
    return [
        float(in_units(end.status.returns[0, start.status.to_play[0]]))
        for start, end in zip(pair, ends, strict=True)
    ]


def _describe(pair: Pair, ends: Pair) -> str:
    places = [place(each.game, each.histories[0]) for each in pair]
    seats = [int(each.status.to_play[0]) for each in pair]
    result, other_result = _results(pair, ends)
    if seats[0] != seats[1]:
        places = [f"for seat {seat} {where}" for seat, where in zip(seats, places, strict=True)]
    missing = "whose turn it is" if seats[0] != seats[1] else "the score so far"
    return (
        f"{places[0]} and {places[1]}, but the same moves from there give their movers the results "
        f"{result:g} and {other_result:g}. The network cannot learn what such positions are worth, "
        f"so show it all that the result depends on, such as {missing}"
    )
