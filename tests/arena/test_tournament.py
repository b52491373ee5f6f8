import csv
import time

import numpy as np
import pytest

import azero
from azero.arena.match import play_match
from azero.arena.records.log import GameLog
from azero.arena.records.table import saved_moves
from azero.arena.tournament import play_tournament
from azero.game.batch import PositionBatch
from azero.game.moves import position_after
from azero.players.alphabeta import alphabeta
from azero.players.registry import load_player
from tests.toy_games import best_moves, bet, dice, nim, regrets, two_boxes


def players(game, *names):
    return [load_player(name, game) for name in names]


@pytest.mark.slow
def test_connect_four_players_rank_by_their_simulations():
    game = azero.load_game("connect4")
    found = play_tournament(game, players(game, "mcts@1000", "mcts@50", "random"), 40, workers=2)
    assert found.ratings.lead([0], [1]).low > 0 < found.ratings.lead([1], [2]).low
    assert sum(map(found.score, range(3))) == pytest.approx(1.5)
    assert np.sum(found.by_seat(1)) == 80


def test_a_match_stops_once_it_is_decided_and_plays_the_same_games_until_then(tictactoe):
    both = players(tictactoe, "random", "mcts@30")
    early = play_tournament(tictactoe, both, 10_000, margin=20).matches[0, 1]
    assert 32 <= early.games < 300
    assert early.histories == play_match(tictactoe, both, early.games).histories
    assert play_tournament(tictactoe, both[:1] * 2, 50, margin=1).matches[0, 1].games == 50


@pytest.mark.parametrize("name", ["tictactoe", two_boxes])
def test_alphabeta_to_the_end_is_perfect_in_every_position(name):
    positions, best = best_moves(azero.load_game(name))
    rows = np.arange(len(best))
    assert best[rows, alphabeta(positions, rows, 9, lambda: False)].all()
    assert not best[rows, alphabeta(positions, rows, 2, lambda: False)].all()


def test_alphabeta_never_loses_at_tictactoe_and_varies_its_games(tictactoe):
    for other in ("random", "mcts@100"):
        both = players(tictactoe, "alphabeta@9", other)
        match = play_match(tictactoe, both, 30, opening=0, workers=2)
        assert [losses for _, _, losses in match.by_seat(0)] == [0, 0]
        assert match.distinct_games > 20


def test_alphabeta_averages_chance_and_wins_as_soon_as_it_can(tictactoe):
    assert [azero.load_player("alphabeta@1", bet).move(x) for x in ("-0.9", "0.5")] == [
        "bet",
        "take",
    ]
    positions, costs = regrets(dice)
    late = np.flatnonzero(positions.observe().reshape(-1, 2, 6).argmax(axis=2).sum(axis=1) >= 6)
    assert costs[late, alphabeta(positions[late], late, 6, lambda: False)].max() < 1e-5
    position = PositionBatch.join([position_after(tictactoe, "a1 b1 b2 c1")] * 20)
    assert set(alphabeta(position, np.arange(20), 9, lambda: False)) == {8}


@pytest.mark.parametrize("kind", ["mcts", "model"])
def test_a_limit_in_time_follows_the_clock(kind, monkeypatch, trained_run, tictactoe):
    """On a clock that moves 1 ms for each evaluated position."""
    player = load_player(f"{'mcts' if kind == 'mcts' else trained_run}@60ms", tictactoe)
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    search = player.new_search()
    evaluate = search._stepwise._evaluator

    def timed(leaves):
        now[0] += 1e-3 * len(leaves.states)
        return evaluate(leaves)

    search.fused, search._stepwise._evaluator = None, timed
    starts = PositionBatch.initial(tictactoe, 20)
    search(starts, np.arange(20))
    before = now[0]
    assert search(starts, np.arange(20)).simulations.min() > 40
    assert now[0] - before == pytest.approx(20 * 0.06, rel=0.2)


class Last:
    def __init__(self, offset=1):
        self.offset = offset

    def move(self, position):
        return position.legal[-min(self.offset, len(position.legal))]


def stubborn(position):
    return 0


def test_a_users_own_player(tictactoe):
    both = players(tictactoe, f"{__file__}:Last", f"{__name__}:Last(offset=9)")
    match = play_match(tictactoe, both, 2, opening=0, workers=2)
    assert match.histories == [(8, 0, 7, 1, 6), (0, 8, 1, 7, 2)]
    for name, hint in (("", "Name the player's"), (":stuborn", "Did you mean 'stubborn'")):
        with pytest.raises(azero.InputError, match=hint):
            load_player(__file__ + name, tictactoe)
    with pytest.raises(azero.RulesError, match=r"stubborn` .* wrong move \('a1'.* is not legal"):
        play_match(tictactoe, players(tictactoe, f"{__name__}:stubborn", "random"), 2, opening=0)


@pytest.mark.parametrize("game", [nim, bet], ids=["three seats", "moves that start with a minus"])
def test_saved_games_replay_to_their_results_and_names_stay_text(game, tmp_path):
    with GameLog(tmp_path / "games.csv", game, ["=1+1", "<script>"]) as log:
        play_tournament(game, players(game, "random", "random"), 12, on_game=log.add)
    rows = list(csv.DictReader((tmp_path / "games.csv").read_text().splitlines()))
    assert {row["seat 0"] for row in rows} == {"'=1+1", "<script>"}
    for number, row in enumerate(rows, 1):
        result = azero.Position(game, saved_moves(tmp_path / "games.csv", number)).result
        assert result == pytest.approx([float(row[f"result {s}"]) for s in range(len(result))])
    assert number == 12
    header, *lines = (tmp_path / "games.csv").read_text().splitlines()
    (tmp_path / "sorted.csv").write_text("\n".join([header, *lines[::-1]]))
    assert saved_moves(tmp_path / "sorted.csv", 2) == saved_moves(tmp_path / "games.csv", 2)
    (tmp_path / "floats.csv").write_text("game,moves\n1.0,a\n10.0,b\n")
    assert saved_moves(tmp_path / "floats.csv", 1) == "a"
    with pytest.raises(azero.InputError, match="0 rows whose 'game' is 13"):
        saved_moves(tmp_path / "sorted.csv", 13)
