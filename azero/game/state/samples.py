"""The steps of seeded random games, taken straight from rules that nothing has checked yet.

Stored models depend on them through the default observation, so they must never change.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from azero.core.limits import MAX_ROLLS
from azero.game.rules import Rules
from azero.game.spec import CHANCE
from azero.game.state.copying import copy_state
from azero.game.values import as_word, by_value

_PROBED_STEPS = 40
_MOST_GAMES = 400
_MOST_STEPS = 4000
# Once both are reached, the samples end with that game.
_ENOUGH_GAMES = 3
_ENOUGH_STEPS = 1000


class Step(NamedTuple):
    before: Any
    mover: int  # a seat, or CHANCE
    choices: list[Any]  # the legal moves, or the outcomes
    move: Any
    after: Any


def sample_steps(rules: Rules) -> list[Step]:
    """A fault ends the samples early. The check will find it again, and explain it."""
    steps = list[Step]()
    with suppress(Exception):
        steps.extend(islice(_random_steps(rules), _MOST_STEPS))
    return steps


def needs_a_copy(rules: Rules, is_cheap: bool) -> bool:
    """Whether `play` changes the state that it is given.

    If a copy is cheap, only a `play` that seems to have lost its `return` goes without one.
    """
    has_moved = False
    with suppress(Exception):
        for step in islice(_random_steps(rules), _PROBED_STEPS):
            has_moved = True
            state = copy_state(step.before)
            before = by_value(state)
            answer = rules.play(state, step.move)
            if by_value(state) != before or (is_cheap and answer is not None):
                return True
    with suppress(Exception):  # after a fault in the first move, a copy is the safe guess
        return not has_moved and copy_state(first := rules.start()) is not first
    return False


def play_on_a_copy(rules: Rules, state: Any, move: Any) -> Any:
    state = copy_state(state)
    after = rules.play(state, move)
    return state if after is None else after


def _random_steps(rules: Rules) -> Iterator[Step]:
    rng = Random(0)
    limit = getattr(rules, "max_moves", _MOST_STEPS)
    steps = 0
    # Strings and objects hash differently in each process, and moves may come from a set.
    needs_sorting = hasattr(rules, "moves") or getattr(rules.layout, "extra", None)
    for game in range(_MOST_GAMES):
        if game >= _ENOUGH_GAMES and steps >= _ENOUGH_STEPS:
            return
        state = rules.start()
        moves = rolls = 0
        while rules.result(state) is None and moves < limit and rolls <= MAX_ROLLS:
            mover = rules.to_play(state)
            if mover == CHANCE:
                choices, move = _roll(rules.chance(state), rng.random())
                rolls += 1
            else:
                choices = list(rules.legal(state))
                ordered = sorted(choices, key=as_word) if needs_sorting else choices
                move = ordered[int(rng.random() * len(choices))]
                moves += 1
                rolls = 0
            after = play_on_a_copy(rules, state, move)
            yield Step(before=state, mover=int(mover), choices=choices, move=move, after=after)
            state = after
            steps += 1


def _roll(chances: Any, draw: float) -> tuple[list[Any], Any]:
    pairs = list(chances.items() if isinstance(chances, dict) else chances)
    outcomes = [outcome for outcome, _ in pairs]
    for outcome, chance in pairs:
        draw -= chance
        if draw < 0:
            return outcomes, outcome
    return outcomes, outcomes[-1]
