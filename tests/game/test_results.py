"""Games that would train to nonsense: what the network cannot see, cut-offs, and partners."""

import json

import numpy as np
import pytest

import azero
from azero.arena.match import play_match
from azero.authoring.check.checker import check_rules, require_sound
from azero.cli import main
from azero.game.hidden import is_hidden
from azero.mcts.evaluators import Leaves, rollouts
from azero.players.registry import load_player
from tests.toy_games import Nim, Toy, TwoBoxes


class Tug(Toy):
    """Both seats pull a flag either way, and seat 0 wins if it ends up on the right."""

    actions, max_moves, zero_sum = 3, 200, True

    def __init__(self, shows_seat=False):
        self.shows_seat = shows_seat

    def start(self):
        return 0, 0

    def legal(self, state):
        return range(3)

    def play(self, state, move):
        return 1 - state[0], state[1] + move - 1

    def result(self, state):
        return [np.sign(state[1]), -np.sign(state[1])] if abs(state[1]) == 3 else None

    def observe(self, state):
        return [state[1], state[0] * self.shows_seat]


class Fare(Toy):
    """A solitaire: reach the third stop, where each step or wait has cost 1."""

    players, moves, max_moves, result_range = 1, ("wait", "step"), 20, (-20, 10)

    def __init__(self, shows_cost=False):
        self.shows_cost = shows_cost

    def start(self):
        return 0, 0, 0

    def legal(self, state):
        return self.moves

    def play(self, state, move):
        return 0, state[1] + (move == "step"), state[2] + 1

    def result(self, state):
        return [-state[2]] if state[1] == 3 else None

    def observe(self, state):
        return [state[1], state[2] * self.shows_cost / 20]


@pytest.mark.parametrize(("rules", "cure"), [(Tug, "whose turn it is"), (Fare, "the score so far")])
def test_positions_that_look_alike_and_differ_in_worth_are_refused(rules, cure):
    with pytest.raises(azero.RulesError, match=cure) as refusal:
        require_sound(azero.load_game(rules))
    lines = [part.partition('"')[2] for part in str(refusal.value).split("the moves ")[1:]]
    lines = [line.partition('"')[0] for line in lines]
    one, other = (azero.Position(rules, line) for line in [*lines, ""][:2])
    assert one != other
    np.testing.assert_array_equal(one.observation, other.observation)
    verdict = check_rules(azero.load_game(rules(True)), games=20)
    assert not verdict.problems
    assert not any("same array" in warning for warning in verdict.warnings)


class Clocked(Tug):
    """The rules end it in a draw by a clock that is not shown, as many games do."""

    def start(self):
        return 0, 0, 0

    def play(self, state, move):
        return *super().play(state, move), state[2] + 1

    def result(self, state):
        return super().result(state) or ([0, 0] if state[2] == 12 else None)


def test_a_clock_that_is_not_shown_is_no_reason_to_refuse():
    require_sound(game := azero.load_game(Clocked(True)))
    assert not is_hidden(game)


class Initiative(azero.Rules):
    """Nim, in which a coin says which seat moves next. Both seats see the same, and rightly."""

    moves, max_moves, zero_sum = (1, 2, 3), 20, True

    def start(self):
        return 10, 0, None

    def to_play(self, state):
        return state[1]

    def chance(self, state):
        return [(0, 0.5), (1, 0.5)]

    def legal(self, state):
        return [move for move in self.moves if move <= state[0]]

    def play(self, state, move):
        pile, seat, last = state
        return (pile, move, last) if seat == azero.CHANCE else (pile - move, azero.CHANCE, seat)

    def result(self, state):
        return None if state[0] else [[1, -1], [-1, 1]][state[2]]

    def observe(self, state):
        return np.arange(11) == state[0]


def test_a_roll_that_names_a_seat_is_no_reason_to_refuse():
    verdict = check_rules(azero.load_game(Initiative), games=20)
    assert verdict.problems + verdict.warnings == []


class Points(TwoBoxes):
    zero_sum, result_range, max_moves = False, (0, 50), 6

    def result(self, state):
        return [1, 2] if state[1] & 7 == 7 else None


class FastWait(azero.FastRules):
    players, actions, max_moves, observation_shape = 1, 1, 3, (1,)

    def start(self):
        return [0]

    @staticmethod
    def play(position, options, move):
        pass

    @staticmethod
    def judge(position, options, result):
        return 0

    @staticmethod
    def legal(position, options, allowed):
        allowed[0] = True

    @staticmethod
    def observe(position, options, view):
        pass


def changed(base, **members):
    return type(base.__name__, (base,), members)


@pytest.mark.parametrize(
    ("rules", "moves", "result"),
    [
        (Fare, "wait " * 20, [-20]),
        (FastWait, "0 0 0", [-1]),
        (Points, "1 2 3 4 5 6", [0, 0]),
        (changed(Tug, max_moves=8, zero_sum=False), "1 " * 8, [0, 0]),
        (changed(Nim, max_moves=7), "0 " * 7, [0, 0, 0]),
    ],
)
def test_a_cut_off_is_a_draw_between_rivals_and_otherwise_the_worst(rules, moves, result):
    position = azero.Position(rules, moves)
    assert position.result == result
    game, last = position.game, azero.Position(position.game, moves.split()[:-1])._batch
    last = last[np.zeros(30, int)]
    playouts = rollouts(game)(Leaves(last.states, last.status.to_play, last.plies, np.arange(30)))[
        1
    ]
    assert result in game.spec.in_units(playouts).tolist()


@pytest.mark.parametrize("player", ["mcts@50", "alphabeta@4"])
def test_no_search_runs_out_of_moves_for_a_better_result(player):
    """The middle of the range is -5, and the rules give -20 + 1 at best from here."""
    own = azero.load_player(player, changed(Fare, result_range=(-21, 10)))
    assert own.move("wait " * 17 + "step") == "step"


class Guessers(Toy):
    """Each seat names a digit. A team scores for each of its own that is a 1."""

    actions, max_moves, result_range = 2, 4, (0, 4)

    def __init__(self, teams=(0, 0)):
        self.sides, self.players = teams, len(teams)

    def start(self):
        return 0, *[0] * 4, 0

    def legal(self, state):
        return 0, 1

    def play(self, state, move):
        scores = list(state[1:5])
        scores[self.sides[state[0]]] += move
        return (state[0] + 1) % self.players, *scores, state[5] + 1

    def result(self, state):
        return [state[1 + side] for side in self.sides] if state[5] == 4 else None


def ones(position):
    return "1"


def zeros(position):
    return "0"


@pytest.mark.parametrize(
    "teams", [(0, 0), (0, 0, 0), (0, 1, 0, 1), (0, 1, 1), (0, 1, 2, 2), (0, 1)]
)
def test_each_player_fills_all_seats_that_share_a_result(teams):
    game = azero.load_game(Guessers(teams))
    assert game.results.teams == list(teams)
    players = [load_player(f"{__name__}:{name}", game) for name in ("ones", "zeros")]
    match = play_match(game, players, 6, opening=0)
    assert match.score(0) == 1
    assert match.results(1).max() == -1
    assert np.sum(match.by_seat(0), axis=1).tolist() == [len(match.returns)] * (max(teams) + 1)


class Lock(Toy):
    """The seats dial eight digits in turn. Random play does not find the code."""

    actions, max_moves, result_range = 10, 8, (0, 1)
    opened, shut = (1, 1), (0, 0)

    def start(self):
        return 0, 0, 0

    def legal(self, state):
        return range(10)

    def play(self, state, move):
        return (state[0] + 1) % self.players, state[1] + 1, state[2] + (move == 1)

    def result(self, state):
        return None if state[1] < 8 else self.opened if state[2] == 8 else self.shut

    def observe(self, state):
        return state


class Fox(Lock):
    players, result_range, opened, shut = 3, (-1, 1), (1, 1, -1), (-1, -1, 1)


class Dig(Lock):
    result_range, opened, shut = (-50, 50), (-8, -8), None


@pytest.mark.parametrize(("rules", "teams"), [(Lock, [0, 0]), (Fox, [0, 0, 1]), (Dig, [0, 0])])
def test_teams_that_random_games_do_not_show_must_be_stated(rules, teams):
    with pytest.raises(azero.RulesError, match="`teams` is needed"):
        require_sound(azero.load_game(rules))
    game = azero.load_game(changed(rules, teams=[7 - team for team in teams]))
    require_sound(game)
    players = [load_player(f"{__name__}:{name}", game) for name in ("ones", "zeros")]
    assert game.results.teams == teams
    if max(teams) == 0:
        assert play_match(game, players, 2, opening=0).score(0) == 1


class Unstated(Lock):
    pass


def test_arena_does_not_guess_the_teams(capsys):
    assert main(["arena", f"{__name__}:Unstated", f"{__name__}:ones", "random"]) == 1
    assert "seats 0 and 1 both get 0 in every random game" in capsys.readouterr().err


def test_rivals_who_score_1_or_0_draw_at_the_limit():
    rules = changed(Lock, opened=(1, 0), shut=None, teams="for the game's own use")
    require_sound(azero.load_game(rules))
    assert azero.Position(rules, "0 " * 8).result == [0.5, 0.5]


def test_arena_and_balance_name_the_teams(tmp_path, capsys):
    game = f"{__name__}:Guessers((0,1,0,1))"
    assert main(["arena", game, f"{__name__}:ones", "random", "--games=4", "--workers=1"]) == 0
    assert "seats 0+2 W/D/L" in capsys.readouterr().out
    azero.train(game, out=tmp_path, iterations=1, workers=1, overrides={"selfplay.games": 4})
    assert main(["balance", str(tmp_path), "--games=40", "--sims=8", "--workers=1", "--json"]) == 0
    wins = json.loads(capsys.readouterr().out)["by_strength"]["random"]["wins"]
    assert wins[0] == wins[2]
    assert wins[0]["low"] < 5 / 16 < wins[0]["high"]


def test_openspiel_shows_the_rewards_so_far():
    game = azero.load_game("openspiel:cliff_walking")
    once, twice = (azero.Position(game, moves).observation for moves in ("2", "2 2"))
    np.testing.assert_array_equal(once[..., 0], twice[..., 0])
    np.testing.assert_allclose(twice[0, 0, 1:], [-2 / 190, 2 / 100])
