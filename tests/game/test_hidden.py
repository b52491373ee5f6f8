from dataclasses import dataclass

import pytest

import azero
from azero.authoring.check.checker import check_rules
from azero.authoring.check.forgetting import find_forgetting
from azero.authoring.loading.registry import installed_games
from azero.game.hidden import find_secret, is_hidden
from tests.odd_games import Guess
from tests.secret_games import LIARS_DICE, Bids, ForgetfulKuhn, Kuhn, LateSecret, Shuffled


def stating(rules, hidden):
    return azero.load_game(type(f"{rules.__name__}{hidden}", (rules,), {"hidden": hidden}))


@pytest.mark.parametrize("rules", [Kuhn, Bids, Guess], ids=lambda rules: rules.__name__)
def test_a_secret_is_found_unless_the_rules_have_their_say(rules):
    assert "observes the same" in find_secret(azero.load_game(rules))
    assert not is_hidden(stating(rules, False))
    assert is_hidden(declared := stating(rules, True))
    assert check_rules(declared, games=12).warnings == []


def test_a_late_secret_is_found(monkeypatch):
    monkeypatch.setattr("azero.game.hidden._PROBES", {False: 2048})  # as for compiled rules
    assert find_secret(azero.load_game(LateSecret)).startswith("seat 1")


@pytest.mark.parametrize("game", [Shuffled, *installed_games()], ids=str)
def test_open_games_have_none(game):
    assert not is_hidden(azero.load_game(game))


def test_an_observation_that_forgets_is_reported_only_where_that_matters():
    assert "seat 0 observes the same" in find_forgetting(azero.load_game(ForgetfulKuhn), 0)
    for game in Kuhn, Bids, LIARS_DICE:
        assert find_forgetting(azero.load_game(game), 0) is None


def test_secrets_need_an_observation_of_their_own():
    rules = type(azero.load_game(LIARS_DICE).rules)
    with pytest.raises(azero.InputError, match="sets `hidden`, so it needs `def observe"):
        azero.load_game(type("Blind", (rules,), {"observe": azero.Rules.observe}))


@pytest.mark.parametrize(
    "name", ["leduc_poker", "goofspiel(num_cards=3)", "matrix_rps", "oshi_zumo"]
)
def test_openspiels_games_with_secrets_load(name):
    game = azero.load_game(f"openspiel:{name}")
    assert is_hidden(game)
    assert check_rules(game, games=3).problems == []


@pytest.mark.parametrize("name", ["goofspiel(num_cards=3,points_order=descending)", "matrix_rps"])
def test_a_simultaneous_move_is_not_seen_by_the_later_seat(name):
    start = azero.Position(f"openspiel:{name}")
    assert len({start.play(move).observation.tobytes() for move in start.legal}) == 1


@dataclass
class Pocket:
    _coin: int = -1
    call: int = -1


class Unobserved(Guess):
    """It has no `observe`, and the default leaves out a field that begins with an underscore."""

    observe, compiled = azero.Rules.observe, False

    def start(self):
        return Pocket()

    def to_play(self, state):
        return 0 if state._coin >= 0 else azero.CHANCE

    def play(self, state, move):
        return Pocket(move) if state._coin < 0 else Pocket(state._coin, move)

    def result(self, state):
        return None if state.call < 0 else [1, -1] if state.call == state._coin else [-1, 1]


def test_a_secret_that_the_default_observation_leaves_out_is_found():
    assert is_hidden(azero.load_game(Unobserved))


@pytest.mark.parametrize(
    ("method", "wrong"),
    [
        ({"visible": lambda self, state, seat: None}, "`visible` gives None"),
        ({"visible": lambda self, state, seat: state.hand}, "`visible` raise"),
        ({"visible_move": lambda self, state, move, seat: 3}, "`visible_move` gives a wrong"),
    ],
)
def test_the_check_tries_what_a_person_would_see(method, wrong):
    (problem,) = check_rules(azero.load_game(type("Shown", (Kuhn,), method)), games=4).problems
    assert problem.startswith(wrong)
