import enum
import pickle
from dataclasses import dataclass

import pytest

import azero
from azero.agent.agent import load_agent
from azero.authoring.check.checker import check_rules
from azero.game.values import as_word, by_value
from azero.templates.plain import NewGame
from tests.game.test_checker import broken
from tests.path_games import Bids
from tests.toy_games import Nim


def test_the_rules_give_and_get_the_values():
    start = azero.Position(Bids)
    assert start.legal == ["fold", "bid-1", "bid-2", "bid-3"]
    assert start.play(("bid", 3)).play("BID-2").state == (5, 0)
    assert check_rules(start.game, games=20).problems == []
    assert azero.load_player("mcts@3000", Bids).move("bid-3") == "bid-3"
    with pytest.raises(azero.InputError, match=r"'None' .* is not legal"):
        start.play(None)


def test_numbers_in_moves_are_values_and_not_places():
    class Take(Bids):
        moves = 3, 2, 1

        def legal(self, state):
            return [1, 3]

        def play(self, state, move):
            return super().play(state, ("bid", move))

    assert azero.Position(Take, [3, "1"]).state == (4, 0)


def test_a_numbered_game_may_have_its_own_use_for_the_name():
    for base, moves in (Nim, ["one", "two"]), (Nim, lambda self: 0), (NewGame, list("abc")):
        assert azero.Position(broken(base, moves=moves)).legal == azero.Position(base).legal


def test_values_may_stand_for_the_cells_of_a_layout():
    columns = NewGame.layout.columns

    class ByCell(NewGame):
        moves = tuple(divmod(cell, columns) for cell in range(NewGame.layout.cells))

        def legal(self, state):
            return [self.moves[cell] for cell in super().legal(state)]

        def play(self, state, move):
            return super().play(state, self.moves.index(move))

    by_cell = azero.Position(ByCell, [(0, 1), "a2"])
    assert by_value(by_cell.state) == by_value(azero.Position(NewGame, "b1 a2").state)
    assert check_rules(azero.load_game(ByCell), games=8).problems == []


def test_names():
    colour = enum.Enum("Colour", "RED")
    card = dataclass(frozen=True)(type("Card", (), {"__annotations__": {"suit": 0, "rank": 0}}))
    values = ("play", card(colour.RED, 7)), frozenset("cba"), "go north", (), -1
    assert list(map(as_word, values)) == ["play-Card-RED-7", "a-b-c", "go-north", "none", "-1"]
    outcomes = ("hand", frozenset(["ten", "king", "ace"])), colour.RED
    assert list(map(Bids().outcome_name, outcomes)) == ["hand-ace-king-ten", "Colour.RED"]


@pytest.mark.parametrize(
    ("moves", "words"),
    [
        ({"fold"}, "in a fixed order"),
        ([], "1 to 100,000 moves"),
        (["fold", ["bid", 1]], "Write a tuple for a list"),
        (["fold", "fold"], "'fold' twice"),
        (["bid-1", ("Bid", 1)], "both be called 'Bid-1'"),
        (enum.Enum("Act", "FOLD"), r"list\(Act\)"),
    ],
)
def test_a_wrong_list_is_refused(moves, words):
    with pytest.raises(azero.InputError, match=words):
        azero.load_game(broken(Bids, moves=moves))


def test_a_move_that_is_not_listed():
    game = azero.load_game(broken(Bids, moves=Bids.moves[:-1]))
    (problem,) = check_rules(game, games=2).problems
    assert "not in `moves` (('bid', 3); add it there" in problem


def test_a_model_and_a_worker_refuse_the_moves_in_another_order(tmp_path, monkeypatch):
    small, game = {"selfplay.games": 4, "rating.share": 0}, azero.load_game(Bids)
    azero.train(game, out=tmp_path, iterations=1, workers=1, overrides=small)
    sent = pickle.dumps(game)
    assert pickle.loads(sent).spec.moves == game.spec.moves
    monkeypatch.setattr(Bids, "moves", Bids.moves[::-1])
    for load in lambda: pickle.loads(sent), lambda: load_agent(tmp_path, Bids, strict=True):
        with pytest.raises(azero.InputError, match="another order"):
            load()
    monkeypatch.undo()
    azero.load_game(Bids)
