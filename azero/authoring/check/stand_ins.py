"""Finds the problems that others hide, by checking again with a stand-in for each faulty member."""

from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from numbers import Integral
from typing import Any

import numpy as np

from azero.authoring.check.checker import find_problems
from azero.authoring.loading.registry import batched
from azero.errors import DeclarationError, RulesError
from azero.game import declaration, error_location
from azero.game.forms import plain_form
from azero.game.plain.game import is_mask
from azero.game.rules import BaseRules, Rules
from azero.game.spec import CHANCE
from azero.game.values import as_word, by_value

Problem = DeclarationError | RulesError
Members = dict[str, Any]

_METHODS = "start", "to_play", "legal", "play", "result", "observe", "chance"
_NO_TRANSFORMS = {"symmetries": (), "views": ()}
_FACTS: dict[str, Members] = {
    "max_moves": {"max_moves": 200},
    "players": {"players": 2},
    "result_range": {"result_range": (-1e9, 1e9)},
    "layout": {"layout": None, **_NO_TRANSFORMS},
    **{
        name: {name: getattr(BaseRules, name)}
        for name in (*_NO_TRANSFORMS, "look", "marks", "planes", "rules_version", "final_moves")
    },
}
_MOST_MOVES = 20_000


def every_problem(rules: BaseRules, known: Sequence[Problem], seed: int) -> list[Problem]:
    """Return the known problems, and those that show once each has a stand-in."""
    found = {_kind(problem): problem for problem in known}
    latest = known
    replaced = set[str]()
    rules = _bound_copy(rules)
    while members := {_kind(problem)[0] for problem in latest} - replaced:
        replaced |= members
        stand_ins = [_stand_in(rules, member) for member in sorted(members)]
        if not any(stand_ins):
            break
        try:
            latest = find_problems(
                plain_form(rules) if isinstance(rules, Rules) else batched(rules, ""), seed
            )
        except (DeclarationError, RulesError) as error:
            latest = [error]
        for problem in latest:
            # Without the true results, games go on past their end.
            is_past_the_end = "result" in replaced and error_location.NO_MOVE in str(problem)
            if not is_past_the_end and str(problem) not in " ".join(map(str, found.values())):
                found.setdefault(_kind(problem), problem)
    return list(found.values())


def _kind(problem: Problem) -> tuple[str, str]:
    return problem.kind if isinstance(problem, RulesError) else (problem.member, "")


def _bound_copy(rules: BaseRules) -> BaseRules:
    """Its methods are the original's, so that they never call a stand-in."""
    twin = copy(rules)
    for name in (*_METHODS, "move_name") if isinstance(rules, Rules) else ():
        if declaration.has_method(rules, Rules, name):
            vars(twin)[name] = getattr(rules, name)
    return twin


def _stand_in(rules: BaseRules, member: str) -> bool:
    """Replace a member, and return whether there is a way to."""
    make = _MAKERS.get(member) if isinstance(rules, Rules) else None
    members = make(rules) if make else _FACTS.get(member, {})
    vars(rules).update(members)
    return bool(members)


def _blank_observation(rules: Any) -> Members:
    shape = (rules.layout.rows, rules.layout.columns) if hasattr(rules.layout, "rows") else (1,)
    return {"observe": lambda state: np.zeros(shape), "planes": (), **_NO_TRANSFORMS}


def _any_seat(rules: Any) -> Members:
    def is_mover(mover: Any) -> bool:
        return isinstance(mover, Integral) and mover in (CHANCE, *range(rules.players))

    return {"to_play": _or_else(rules.to_play, is_mover, lambda wrong: 0), **_NO_TRANSFORMS}


def _any_result(rules: Any) -> Members:
    def draw(wrong: Any) -> list[float] | None:
        is_over = np.ndim(wrong) or wrong  # 0 and False often stand for a game that goes on
        return [sum(declaration.result_range(rules)) / 2] * rules.players if is_over else None

    return {"result": _or_else(rules.result, lambda result: result is None, draw)}


def _or_else(
    method: Callable[[Any], Any], is_sound: Callable[[Any], bool], instead: Callable[[Any], Any]
) -> Callable[[Any], Any]:
    def answer(state: Any) -> Any:
        try:
            given = method(state)
        except Exception:
            given = None
        return given if is_sound(given) else instead(given)

    return answer


def _play_on_a_copy(rules: Any) -> Members:
    play = rules.play

    def on_a_copy(state: Any, move: Any) -> Any:
        after = play(state := deepcopy(state), move)
        return state if after is None else after

    return {"play": on_a_copy} if declaration.has_method(rules, Rules, "play") else {}


def _moves_as_they_come(rules: Any) -> Members:
    """Number whatever `legal` gives."""
    if not all(declaration.has_method(rules, Rules, name) for name in ("legal", "play")):
        return {}
    legal = rules.legal
    play = rules.play
    moves = list[Any]()
    numbers = dict[Any, int]()
    own_name = rules.move_name if declaration.has_method(rules, Rules, "move_name") else as_word

    def number(move: Any) -> int:
        if (key := by_value(move)) not in numbers and len(moves) < _MOST_MOVES:
            numbers[key] = len(moves)
            moves.append(move)
        return numbers.get(key, -1)

    def numbered(state: Any) -> list[int]:
        given = list(legal(state))
        given = np.flatnonzero(given).tolist() if given and is_mask(given, size) else given
        return [action for action in map(number, given) if action >= 0]

    def play_numbered(state: Any, action: Any) -> Any:
        return play(state, action if rules.to_play(state) == CHANCE else moves[action])

    size = getattr(rules, "actions", getattr(rules.layout, "actions", 0))
    facts = {"actions": _MOST_MOVES, "moves": None, "layout": None, "final_moves": ()}
    methods = {"legal": numbered, "play": play_numbered, "move_name": lambda n: own_name(moves[n])}
    return facts | methods | _NO_TRANSFORMS


_MAKERS: dict[str, Callable[[Any], Members]] = {
    "observe": _blank_observation,
    "to_play": _any_seat,
    "result": _any_result,
    "play": _play_on_a_copy,
    **dict.fromkeys(("legal", "actions", "moves"), _moves_as_they_come),
}
