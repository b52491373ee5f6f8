"""Finds hidden information: two lines of play that a seat cannot tell apart, and that end apart.

A probe changes one move or roll of a random game, and plays both versions on with the same moves.
"""

from typing import NamedTuple

import numpy as np

from azero.authoring.check.states import StateInfo
from azero.authoring.position import Position
from azero.core.seeds import derive_all
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, place
from azero.game.moves import choices
from azero.game.spec import CHANCE, OVER

_STEPS_A_PROBE = 400


class _Blind(NamedTuple):
    """A seat that has seen the same in both lines of play, up to its turn after these moves."""

    seat: int
    histories: tuple[History, History]


def find_hidden_information(game: Game, seed: int, steps: int) -> str | None:
    """Return a warning that shows both lines of play, or None if that many steps find none."""
    prober = _Prober(seed)
    while prober.steps < steps:
        position = PositionBatch.initial(game, 1)
        while position.live[0] and prober.steps < steps:
            if blind := prober.probe(position):
                first, second = (place(game, history) for history in blind.histories)
                return (
                    f"Information is hidden: seat {blind.seat} observes the same {first} and "
                    f"{second}, but the same moves then lead to different games. Search looks "
                    "ahead from the true state, so the trained player sees what is hidden, and "
                    "cheats. If nothing is meant to be secret, make `observe` show it."
                )
            position = prober.step(position)
    return None


class _Prober:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.steps = 0

    def step(self, position: PositionBatch) -> PositionBatch:
        self.steps += 1
        return position.after_random(derive_all(self._seed, self.steps))

    def probe(self, position: PositionBatch) -> _Blind | None:
        one = self.step(position)
        other = self.step(position)
        if one.histories[0] == other.histories[0]:
            return None
        game = position.game
        blind = None
        displaced = _last_name(position, one)
        aware = {int(position.status.to_play[0])} - {CHANCE}  # seats that have seen a difference
        for _ in range(_STEPS_A_PROBE):
            first, second = (StateInfo.at(game, each.states) for each in (one, other))
            if blind and _part(one, other, first, second):
                return blind
            if not (one.live[0] and other.live[0]) or first.to_play != second.to_play:
                return None
            if first.to_play >= 0 and first.to_play not in aware:
                if first.same(second):
                    blind = blind or _Blind(first.to_play, (one.histories[0], other.histories[0]))
                else:
                    aware.add(first.to_play)
            if not blind and len(aware) == game.spec.players:
                return None
            after = self.step(one)
            possible = _actions_by_name(other)
            # A deal may now need the card that the first change has taken, and gets the other.
            action = possible.get(_last_name(one, after), possible.get(displaced))
            if action is None or (first.to_play >= 0 and action != after.histories[0][-1]):
                return None
            one = after
            other = other.play(action)
        return None


def _part(one: PositionBatch, other: PositionBatch, first: StateInfo, second: StateInfo) -> bool:
    """Whether the rules treat the two differently. What the seats see does not count."""
    if first.to_play != second.to_play or not np.array_equal(first.legal, second.legal):
        return True
    if first.to_play == CHANCE:
        odds, others = (Position._of(each).chances for each in (one, other))
        return odds.keys() != others.keys() or any(abs(odds[k] - others[k]) > 1e-6 for k in odds)
    return first.to_play == OVER and not np.array_equal(first.numbers, second.numbers)


def _actions_by_name(position: PositionBatch) -> dict[str, int]:
    if position.rolling[0]:
        return {name: outcome for name, (outcome,) in choices(position).items()}
    actions = np.flatnonzero(position.status.legal[0]).tolist()
    return {position.game.names.move(action): action for action in actions}


def _last_name(before: PositionBatch, after: PositionBatch) -> str:
    action = after.histories[0][-1]
    if before.rolling[0]:
        return before.game.names.outcomes(before.states[0], [action])[0]
    return before.game.names.move(action)
