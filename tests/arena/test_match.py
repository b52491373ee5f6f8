from dataclasses import dataclass

import numpy as np

from azero.agent.players import RandomPlayer, SearchPlayer, rollout_player
from azero.arena.match import play_match
from azero.arena.rating import rate
from azero.game.registry import load_game
from azero.search.settings import SearchSettings
from tests.toy_games import TwoBoxes, exact_values


@dataclass
class FirstMove:
    name: str = "first move"

    def start(self, should_stop):
        return lambda positions, seeds: positions.status.legal.argmax(axis=1)


def test_openings_are_varied_and_played_from_both_seats():
    match = play_match(load_game("connect4"), [FirstMove(), FirstMove()], 40)
    assert match.distinct_games == 20  # equal players repeat each game with the seats swapped
    np.testing.assert_array_equal(match.outcomes[:, 0], -match.outcomes[:, 1])
    assert len(set(match.outcomes[:, 0])) > 1
    assert match.score(0) == 0.5


def test_repeated_games_are_counted_once(tictactoe):
    match = play_match(tictactoe, [FirstMove(), FirstMove()], 39, opening=0)
    assert (match.outcomes.size, match.distinct_games) == (40, 1)
    assert match.by_seat(0) == match.by_seat(1) == [[20, 0, 0], [0, 0, 20]]


def test_random_tictactoe_has_its_known_odds(tictactoe):
    match = play_match(tictactoe, [RandomPlayer(), RandomPlayer()], 20_000, workers=2)
    odds = np.array([737, 160, 363]) / 1260
    np.testing.assert_allclose(np.array(match.by_seat(1)) / 10_000, [odds, odds[::-1]], atol=0.02)


def test_the_stronger_player_wins_on_any_number_of_workers():
    game = load_game("connect4")
    players = [RandomPlayer(), rollout_player(game, 200)]
    one, three = (play_match(game, players, 16, opening=0, workers=count) for count in (1, 3))
    assert one.distinct_games == three.distinct_games == 16
    assert one.by_seat(1) == three.by_seat(1) == [[8, 0, 0], [8, 0, 0]]
    assert (one.score(0), one.score(1)) == (0, 1)


def test_a_perfect_player_never_loses_a_drawn_game_with_extra_turns():
    game = TwoBoxes()
    perfect = SearchPlayer("", game, SearchSettings(sims=7), lambda: exact_values(game))
    one, three = (
        play_match(game, [RandomPlayer(), perfect], 60, opening=0, workers=n) for n in (1, 3)
    )
    np.testing.assert_array_equal(one.outcomes, three.outcomes)
    assert [losses for _, _, losses in one.by_seat(1)] == [0, 0]
    assert one.score(1) > 0.6


def test_an_opening_never_ends_its_game(tictactoe):
    class Counting(FirstMove):
        moves = 0

        def start(self, should_stop):
            def choose(positions, seeds):
                Counting.moves += len(positions)
                return positions.status.legal.argmax(axis=1)

            return choose

    play_match(tictactoe, [Counting(), Counting()], 100, opening=50)
    assert Counting.moves >= 100


def test_rating_intervals_cover_the_truth_and_stay_finite():
    rng, truth = np.random.default_rng(0), 400 * np.log10(0.7 / 0.3)
    ratings = [rate(rng.binomial(2, 0.7, 100) / 2) for _ in range(2000)]
    assert 0.93 < np.mean([rating.low < truth < rating.high for rating in ratings]) < 0.97
    sweep = rate(np.ones(50))
    assert 0 < sweep.low < sweep.elo < sweep.high < np.inf
