"""A person sees only their own seat's view."""

import io
import json
import re

import pytest

from azero.play.terminal import Terminal
from azero.players.levels import LEVELS
from tests.play.conftest import serving_untrained, untrained
from tests.play.test_server import ask, request
from tests.secret_games import LIARS_DICE, Kuhn

KUHN = "tests.secret_games:Kuhn"
CARDS = re.compile("jack|queen|king")


class Faulty(Kuhn):
    def visible(self, state, seat):
        raise ValueError(state)


def at_the_prompt(game, typed, monkeypatch, capsys, seed=0):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(";", "\n")))
    Terminal(untrained(game), LEVELS["hard"], "0", "", seed).run()
    return capsys.readouterr().out


def test_the_terminal_shows_no_secret_until_the_end(monkeypatch, capsys):
    before, after = at_the_prompt(KUHN, "hint;moves;x;b", monkeypatch, capsys).split("O plays")
    assert "You observe" in before
    assert "would draw its move from" in before
    assert not CARDS.search(before)
    assert len(CARDS.findall(after.partition("The moves were")[2])) == 2


def test_the_rules_say_what_is_seen_and_another_seat_is_another_game(monkeypatch, capsys):
    first, second = at_the_prompt(LIARS_DICE, "seat 1", monkeypatch, capsys).split("a new one")
    assert re.search(r"X has \d \d \d\nO has \? \? \?", first)
    assert len(re.findall(r"Chance gives \d", first)) == first.count("Chance has moved") == 3
    assert re.search(r"X has \? \? \?\nO has \d \d \d", second)


@pytest.fixture(scope="module")
def kuhn(tmp_path_factory):
    with serving_untrained(KUHN, tmp_path_factory.mktemp("kuhn")) as port:
        yield port


@pytest.mark.parametrize("seat", [0, 1])
def test_no_answer_holds_a_secret_until_the_game_is_over(kuhn, seat):
    deals = set()
    for seed in range(30):
        moves, answers = [], []
        while True:
            question = {"moves": moves, "seed": seed, "seat": seat}
            if (position := ask(kuhn, "position", **question))["result"]:
                break
            is_own = position["to_play"] == seat
            assert bool(position["legal"]) == bool(position["text"]) == is_own
            assert position["moves"] == moves
            assert position["labels"] == [
                move if mover == seat else "?"
                for move, mover in zip(moves, position["movers"], strict=True)
            ]
            values = ask(kuhn, "chart", **question)["values"]
            movers = [*position["movers"], position["to_play"]]
            assert [value is not None for value in values] == [mover == seat for mover in movers]
            status, analysis = request(kuhn, "/api/analysis", question)
            assert (status == 200) == is_own
            moves = [*moves, ask(kuhn, "move", **question)["move"]]
            assert (moves[-1] in ("p", "b")) == is_own
            answers += [position, analysis.decode(), moves]
        assert not CARDS.search(json.dumps(answers))
        deals.add(position["moves"][0])
    assert len(deals) >= 4


def test_a_seal_opens_only_for_its_own_seat_and_seed(kuhn):
    deal = ask(kuhn, "move", moves=[], seed=3, seat=1)["move"]
    for other in {"seat": 0}, {"seat": None}, {"seed": 4}:
        status, body = request(
            kuhn, "/api/position", {"moves": [deal], "seed": 3, "seat": 1} | other
        )
        assert (status, json.loads(body)["legal_moves"]) == (400, 0)
    # Whether the other seat could make a move is a secret too.
    refusals = {
        request(kuhn, "/api/position", {"moves": [deal, move], "seed": 3, "seat": 1})
        for move in ("b", "nonsense")
    }
    assert [status for status, _ in refusals] == [400]
    assert request(kuhn, "/api/position", {"moves": [], "seat": 2})[0] == 400
    assert CARDS.search(ask(kuhn, "move", moves=[], seat=None)["move"])


def test_a_fault_of_the_rules_tells_no_secret(tmp_path, caplog):
    with serving_untrained("tests.play.test_secrets:Faulty", tmp_path) as port:
        deal = ask(port, "move", moves=[])["move"]
        status, body = request(port, "/api/position", {"moves": [deal]})
    assert status == 500
    assert not CARDS.search(body.decode())
    assert CARDS.search(caplog.text)
