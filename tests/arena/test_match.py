from contextlib import contextmanager

import numpy as np
import pytest

from azero.arena.match import play_match
from azero.authoring.loading.registry import load_game
from azero.players.base import Player
from azero.players.random import RandomPlayer
from azero.players.search import SearchPlayer, rollout_player
from tests.settings import search_settings
from tests.toy_games import Nim, bet, exact_values, two_boxes


class FirstMove(Player):
    name = "first move"

    @contextmanager
    def start(self, should_stop, single_game):
        yield self.choose

    def choose(self, request):
        return request.positions.status.legal.argmax(axis=1)


def test_openings_are_varied_and_played_from_both_seats():
    match = play_match(load_game("connect4"), [FirstMove(), FirstMove()], 40)
    assert match.distinct_games == 20  # equal players repeat each game with the seats swapped
    np.testing.assert_array_equal(match.outcomes(0)[:, 0], -match.outcomes(0)[:, 1])
    assert len(set(match.outcomes(0)[:, 0])) > 1
    assert match.score(0) == 0.5


def test_repeated_games_are_counted_once(tictactoe):
    match = play_match(tictactoe, [FirstMove(), FirstMove()], 39, opening=0)
    assert (match.games, match.distinct_games) == (40, 1)
    assert match.by_seat(0) == match.by_seat(1) == [[20, 0, 0], [0, 0, 20]]


def test_random_tictactoe_has_its_known_odds(tictactoe):
    match = play_match(tictactoe, [RandomPlayer(tictactoe)] * 2, 20_000, workers=2)
    odds = np.array([737, 160, 363]) / 1260
    np.testing.assert_allclose(np.array(match.by_seat(1)) / 10_000, [odds, odds[::-1]], atol=0.02)


def test_the_stronger_player_wins_on_any_number_of_workers():
    game = load_game("connect4")
    players = [RandomPlayer(game), rollout_player(game, 200)]
    one, three = (play_match(game, players, 16, opening=0, workers=count) for count in (1, 3))
    assert one.distinct_games == three.distinct_games == 16
    assert one.by_seat(1) == three.by_seat(1) == [[8, 0, 0], [8, 0, 0]]
    assert (one.score(0), one.score(1)) == (0, 1)


def test_a_perfect_player_never_loses_a_drawn_game_with_extra_turns():
    game = two_boxes
    perfect = SearchPlayer(
        "", game, search_settings(sims=7, candidates=7), lambda: exact_values(game)
    )
    one, three = (
        play_match(game, [RandomPlayer(game), perfect], 60, opening=0, workers=n) for n in (1, 3)
    )
    np.testing.assert_array_equal(one.returns, three.returns)
    assert [losses for _, _, losses in one.by_seat(1)] == [0, 0]
    assert one.score(1) > 0.6


@pytest.mark.parametrize("seats", [3, 4, 6])
def test_with_more_seats_each_player_takes_each_one_alone(seats):
    game = load_game(Nim(seats))
    equal = play_match(game, [FirstMove(), FirstMove()], 1, opening=0)
    assert (equal.games, equal.score(0)) == (2 * seats, 0.5)
    assert equal.by_seat(0) == equal.by_seat(1)
    assert equal.by_seat(0)[8 % seats] == [1, 0, 0]  # that seat takes the ninth stone
    assert equal.by_seat(0)[7 % seats] == [0, 0, 1]
    match = play_match(game, [rollout_player(game, 100), RandomPlayer(game)], 120, opening=0)
    assert match.score(0) == pytest.approx(1 - match.score(1))
    assert match.score(0) > 0.55


def test_in_a_solitaire_both_get_the_same_luck():
    match = play_match(bet, [rollout_player(bet, 20), FirstMove()], 2000)
    assert all(
        first[0] == second[0] for first, second in zip(*[iter(match.histories)] * 2, strict=True)
    )
    assert match.results(0).mean() == pytest.approx((0.5 - 0.5) / 2, abs=0.06)
    assert match.results(1).mean() == pytest.approx((0.5 - 0.9) / 2, abs=0.06)
    # It ties on a good offer. On a poor one it bets, and wins one time in four.
    np.testing.assert_allclose(match.by_seat(0), [[125, 500, 375]], atol=45)


def test_an_opening_never_ends_its_game(tictactoe):
    class Counting(FirstMove):
        moves = 0

        def choose(self, request):
            Counting.moves += len(request.positions)
            return super().choose(request)

    play_match(tictactoe, [Counting(), Counting()], 100, opening=50)
    assert Counting.moves >= 100
