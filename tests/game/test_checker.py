import random
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.authoring.check.checker import check_rules
from azero.game.batch import PositionBatch
from azero.mcts.evaluators import rollouts
from azero.templates import fast, plain
from tests.mcts.test_search import search
from tests.toy_games import Bet, FastDice, LoadedDice, Nim, bet, dice, fast_dice, nim, two_boxes


def verdict(rules, games=24):
    return check_rules(azero.load_game(rules), games=games)


def broken(base, **methods):
    return type("Broken", (base,), methods)


def at_seven(method, answer):
    """Nim, with one wrong answer where seven stones are left. Move 1 leads there."""

    def patched(self, state):
        return answer(state) if state[1] == 7 else getattr(Nim, method)(self, state)

    return broken(Nim, **{method: patched})


@pytest.mark.parametrize(
    "game", [nim, two_boxes, dice, fast_dice, bet, plain.NewGame, fast.NewGame]
)
def test_sound_games_have_no_problem_and_no_warning(game):
    found = verdict(game)
    assert (found.games, found.problems, found.warnings) == (24, [], [])


@pytest.mark.parametrize(
    ("method", "answer", "words"),
    [
        ("legal", [], "gives no move"),
        ("legal", [0, 2], "out of range (2; moves are 0 to 1)"),
        ("legal", [-1], "out of range (-1;"),
        ("legal", [0.5], "not a whole number (0.5;"),
        ("legal", [(0, 1)], "`layout = azero.Paths(rows, columns)`"),
        ("legal", [1.0], "not a whole number"),
        ("legal", [False, True], "gives a mask"),
        ("observe", None, "gives None"),
        ("result", {0: 1, 1: 0, 2: 0}, "a number for each seat"),
        ("legal", None, "cannot be used"),
        ("observe", [1, 2, 3], "changes shape (from (2,) to (3,); pad"),
        ("observe", [1], "changes shape"),
        ("observe", [1, np.nan], "not finite"),
        ("observe", [1, np.inf], "not finite"),
        ("observe", [1, [2, 3]], "cannot be used"),
        ("result", [2, 0, 0], "outside -1 to 1"),
        ("result", [np.nan, 0, 0], "outside -1 to 1"),
        ("result", [1, -1], "a number for each seat"),
        ("result", 0, "a number for each seat"),
        ("to_play", 3, "neither a seat from 0 to 2 nor azero.CHANCE (3)"),
        ("to_play", -1, "neither a seat"),
        ("to_play", "X", "neither a seat"),
    ],
)
def test_a_wrong_answer_is_reported_once_with_its_method_and_fewest_moves(method, answer, words):
    (problem,) = verdict(at_seven(method, lambda state: answer)).problems
    assert problem.startswith(f"`{method}` ")
    assert words in problem
    assert problem.endswith('after the moves "1".')


def test_a_mask_is_not_taken_for_moves():
    rules = broken(plain.NewGame, legal=lambda self, state: state.board.ravel() == -1)
    assert "`legal` gives a mask" in verdict(rules).problems[0]


def test_several_faults_are_found_in_one_check():
    rules = broken(at_seven("observe", lambda state: [np.nan, 0]), result=lambda self, state: None)
    assert [problem.split()[0] for problem in verdict(rules).problems] == ["`observe`", "`legal`"]


def play_in_place_late(self, state, move):
    """It alters a state too seldom for azero to notice as the game loads."""
    after = list(Nim.play(self, state, move))
    if state[1] == 5:
        state[:] = after
    return after


def play_on_self(self, state, move):
    self.left = getattr(self, "left", 9) - 1
    return state


@pytest.mark.parametrize(
    "methods",
    [
        {"start": lambda self: [0, 120], "play": play_in_place_late, "max_moves": 120},
        {"play": play_on_self, "observe": lambda self, state: [getattr(self, "left", 9)]},
    ],
    ids=["late", "attribute"],
)
def test_a_play_that_alters_its_input(methods):
    assert verdict(broken(Nim, **methods)).problems[-1].startswith("`play` alters the state")


def test_a_state_may_be_an_object_that_caches():
    @dataclass(frozen=True)
    class Pile:
        seat: int
        stones: int

        @cached_property
        def both(self):
            return self.seat, self.stones

    class Piles(Nim):
        def start(self):
            return Pile(0, 9)

        def play(self, state, move):
            return Pile(*super().play(state.both, move))

    for name in ("to_play", "legal", "result", "observe"):
        setattr(Piles, name, lambda self, state, name=name: getattr(Nim, name)(self, state.both))
    assert verdict(Piles).problems == []


@pytest.mark.parametrize(
    ("method", "function", "words"),
    [
        (
            "play",
            lambda self, state, move: Nim.play(self, state, random.randrange(min(2, state[1]))),
            "is not repeatable",
        ),
        ("start", lambda self: (0, random.randrange(5, 9)), "does not always give the same state"),
        ("observe", lambda self, state: [random.random()], "gives two answers"),
        ("play", lambda self, state, move: None, "gives None"),
    ],
)
def test_randomness_outside_chance(method, function, words):
    random.seed(0)
    assert verdict(broken(Nim, **{method: function})).problems[0].startswith(f"`{method}` {words}")


@pytest.mark.parametrize(
    ("faces", "words"),
    [
        ({0: 0.6, 4: 0.3}, "do not sum to 1 (but to 0.9;"),
        ({0: 1.5, 4: -0.5}, "negative probability"),
        ({0: np.nan}, "do not sum to 1"),
        ({}, "do not sum to 1 (but to 0;"),
    ],
)
def test_wrong_probabilities(faces, words):
    (problem,) = verdict(broken(LoadedDice, faces=faces)).problems
    assert problem.startswith("`chance` ")
    assert words in problem
    assert problem.endswith(' 1".')


def test_chance_that_never_ends_or_is_missing():
    endless = broken(Bet, result=lambda self, state: None, play=lambda self, s, m: (*s, m)[:2])
    assert "more than 1000 times in a row" in verdict(endless, games=1).problems[0]
    assert "`chance` is missing" in verdict(at_seven("to_play", lambda s: azero.CHANCE)).problems[0]


class Filling(azero.Rules):
    """Players and chance fill 2x4 cells, and a full top row wins. No turn keeps the start."""

    max_moves, layout = 12, azero.Cells(2, 4)

    def start(self):
        return ((1, 0, 0, 0), (0, 0, 0, 0)), 0, 0

    def to_play(self, state):
        return azero.CHANCE if state[2] else state[1]

    def chance(self, state):
        free = self.legal(state)
        return [(cell, 1 / len(free)) for cell in free]

    def legal(self, state):
        return np.flatnonzero(np.ravel(state[0]) == 0).tolist()

    def play(self, state, move):
        cells = np.ravel(state[0]) + (np.arange(8) == move)
        return tuple(map(tuple, cells.reshape(2, 4).tolist())), state[1] ^ state[2], 1 - state[2]

    def result(self, state):
        return [1, -1] if all(state[0][0]) else [0, 0] if np.sum(state[0]) == 7 else None

    def observe(self, state):
        return state[0]


def test_a_symmetry_is_tested_through_chance_and_from_a_start_that_it_changes():
    true = verdict(broken(Filling, symmetries=["mirror"]))
    assert (true.problems, true.warnings) == ([], [])
    (problem,) = verdict(broken(Filling, symmetries=["flip"]), games=100).problems
    assert problem.startswith("`symmetries` has 'flip', which does not commute with the moves")
    opaque = broken(
        Filling, symmetries=["flip"], start=lambda self: (*Filling.start(self), "opaque")
    )
    assert "could not be tested" in verdict(opaque).warnings[0]


def test_gravity_does_not_flip():
    rules = type(azero.load_game(str(Path(__file__).parents[2] / "examples/connect_four.py")).rules)
    (problem,) = verdict(broken(rules, symmetries=["flip"])).problems
    assert "give another board; leave it out) after the moves" in problem
    assert len(problem.split('"')[1].split()) == 1


def test_symmetries_are_those_of_the_real_board_in_any_view():
    views = ["same", "transpose"]
    assert verdict(broken(plain.NewGame, views=views, symmetries=["mirror", "flip"])).problems == []
    with pytest.raises(azero.InputError, match="In the view 'transpose', the symmetry 'mirror'"):
        verdict(broken(plain.NewGame, views=views, symmetries=["mirror"]))


def play_and_remember(self, state, move):
    self.last = move
    return Nim.play(self, state, move)


def observe_in_place(self, state):
    state[2][0] *= 1 - 2 * (state[0] == 1)
    return state[:2]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (broken(Nim, zero_sum=True), "`zero_sum` is set, but the results do not sum to 0"),
        (broken(Bet, outcome_name=lambda self, x: "r" + x), "`outcome_name` raised TypeError"),
        (
            broken(
                Nim,
                last=0,
                play=play_and_remember,
                observe=lambda self, s: [s[1] == 7 and self.last, s[1]],
            ),
            "`play` changes what is said of another state",
        ),
        (
            broken(
                Nim,
                start=lambda self: (0, 9, [1]),
                play=lambda self, state, move: (*Nim.play(self, state, move), [1]),
                observe=observe_in_place,
            ),
            "`observe` or another method that should only read",
        ),
    ],
    ids=["zero sum", "outcome name", "state on self", "observe in place"],
)
def test_further_mistakes(rules, words):
    assert verdict(rules).problems[0].startswith(words)


def test_warnings():
    hidden, _forgets = verdict(broken(Nim, observe=lambda self, state: [0])).warnings
    assert "make `observe` show it" in hidden
    *_, lookalike = verdict(
        broken(Nim, hidden=False, observe=lambda self, s: [s[1] > 3, s[0]])
    ).warnings
    assert lookalike.startswith("`observe` gives the same array after the moves")
    assert "the legal moves differ" in lookalike
    (limit,) = verdict(broken(Nim, max_moves=4)).warnings
    assert limit.startswith("24 of 24 random games reached the move limit")
    (names,) = verdict(broken(Nim, move_name=lambda self, move: "Tt"[move])).warnings
    assert names.startswith("`move_name` gives 'T'")


class Raising(Nim):
    def play(self, state, move):
        if state == (2, 5):
            return np.zeros(2).reshape(3)  # the fault
        return super().play(state, move)


class FastRaising(FastDice):
    @staticmethod
    def observe(position, options, view):
        view[position[2] * 3] = 1  # the fault


def test_an_exception_shows_the_users_line_and_the_moves():
    (problem,) = verdict(Raising).problems
    assert problem.startswith("`play` raised ValueError (cannot reshape")
    assert f"{__file__}, line " in problem
    assert '# the fault`) after the moves "1 1 ' in problem
    (problem,) = verdict(FastRaising).problems
    assert problem.startswith("`observe` raised IndexError")
    assert "# the fault`) after the moves" in problem


@pytest.mark.parametrize(("rules", "opening"), [(Raising, "1"), (FastRaising, "2")])
def test_the_moves_of_an_exception_in_search_lead_to_it(rules, opening):
    position = azero.Position(rules, opening)
    with pytest.raises(azero.RulesError, match="# the fault") as caught:
        search(position._batch, sims=200)
    moves = str(caught.value).split('"')[-2]
    assert moves.startswith(f"{opening} ")
    with pytest.raises(azero.RulesError, match="# the fault"):
        azero.Position(rules, moves)._batch.observe()


class FastFaults(fast.NewGame):
    def __init__(self, fault):
        self.options = (fault,)

    @staticmethod
    def judge(position, options, result):
        if not (position[0] and position[1]):
            return position[fast.MOVER]
        result[0] = 2 // (options[0] - 3)
        return (azero.OVER, 2, 0, 0, azero.CHANCE)[options[0] % 5]

    @staticmethod
    def legal(position, options, allowed):
        allowed[:2] = position[:2] == 0


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (1, "`judge` gives neither a seat"),
        (2, "`legal` gives no move"),
        (3, "`judge` raised ZeroDivisionError"),
        (4, "`judge` gives azero.CHANCE, but `outcomes` is 0"),
    ],
)
def test_a_fast_game_cannot_hand_nonsense_to_the_kernels(fault, words):
    game = azero.load_game(FastFaults(fault))
    assert any(problem.startswith(words) for problem in verdict(game).problems)
    with pytest.raises(azero.RulesError, match=words):
        search(PositionBatch.initial(game, 1), rollouts(game))
