"""Games that would train without an error, and give a wrong player."""

import numpy as np
import pytest

import azero
from azero.authoring.check.checker import check_rules
from azero.authoring.display.move_list import walk
from azero.core.limits import MAX_ROLLS
from azero.game.batch import PositionBatch
from azero.mcts.evaluators import NetworkEvaluator
from azero.mcts.search import Search
from azero.play.reply import reply
from tests.game.test_adapters import Noughts
from tests.odd_games import Guess, Locks, SumOfDice, Trapdoor
from tests.settings import search_settings
from tests.toy_games import fake_network


def warnings(game):
    verdict = check_rules(azero.load_game(game), games=12)
    assert verdict.problems == []
    return " ".join(verdict.warnings)


@pytest.mark.parametrize("by_chance", [True, False])
def test_hidden_information_is_shown_with_both_lines_of_play(by_chance):
    found = warnings(Guess(by_chance))
    assert "Information is hidden: seat 0" in found
    assert found.count("after the move") == 2


@pytest.mark.parametrize("game", [Guess(shown=True), SumOfDice(), Locks()], ids=type)
def test_open_games_raise_no_alarm(game):
    assert warnings(game) == ""


def test_planes_that_come_first_are_named():
    assert "planes seem to come first" in warnings(Locks(planes_first=True))


class FirstPlayersResult(Noughts):
    """The board keeps its colours, and the result ignores `player`."""

    def getCanonicalForm(self, board, player):
        return board

    def getNextState(self, board, player, action):
        board.flat[action] = 1 - 2 * board.sum()
        return board, -player

    def getGameEnded(self, board, player):
        return super().getGameEnded(board, 1)


class OldNumpy(Noughts):
    def getInitBoard(self):
        return np.zeros((3, 3), np.int)


def test_an_azg_result_that_ignores_its_player_is_a_problem():
    (problem,) = check_rules(
        azero.load_game(f"azg:{__name__}:FirstPlayersResult"), games=30
    ).problems
    assert "`getGameEnded` gives the first player's result" in problem
    assert warnings("azg:tests.game.test_adapters:Noughts") == ""


def test_a_name_that_numpy_has_dropped_comes_with_its_cure():
    with pytest.raises(azero.InputError, match=r"no longer has `np\.int`, so write `int`"):
        azero.load_game(f"azg:{__name__}:OldNumpy")


def test_chance_that_never_ends_is_bounded_in_search_and_in_play():
    game = azero.load_game(Trapdoor())
    assert azero.load_player("alphabeta@2", game).move() in ("0", "1")
    with pytest.raises(azero.RulesError, match="`to_play` leaves it to chance"):
        azero.load_player("mcts@5", game).move()
    search = Search(game, NetworkEvaluator(game, fake_network(game)), search_settings())
    with pytest.raises(azero.RulesError, match=r'leaves it to chance .* after the moves "1"'):
        search(PositionBatch.initial(game, 1), np.arange(1))
    *_, record = walk(game, ["1", *["0"] * MAX_ROLLS])
    with pytest.raises(azero.RulesError, match=r'leaves it to chance .* after the moves "1"'):
        reply(record, azero.load_player("random", game), seed=0)
