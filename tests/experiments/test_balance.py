import json

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats

import azero
from azero.agent.agent import load_agent
from azero.cli import main
from azero.experiments.balance import findings
from azero.experiments.balance.estimates import mean, mean_result, share
from azero.experiments.balance.first_moves import seat_scores
from azero.experiments.balance.games import Schedule, play_games
from azero.experiments.balance.page import render_page
from azero.experiments.balance.strong_play import varied_player
from azero.experiments.balance.study import study
from tests.browsers import BROWSER
from tests.play.conftest import untrained


class Heap(azero.Rules):
    """Nim: take one to three, and whoever takes the last wins. Resigning is always legal."""

    max_moves, zero_sum, moves = 12, True, ("<b>resign", 1, 2, 3)

    def __init__(self, stones=12, max_moves=12):
        self.stones, self.max_moves = stones, max_moves

    def start(self):
        return self.stones, 0

    def to_play(self, state):
        return state[1]

    def legal(self, state):
        return self.moves[: state[0] + 1]

    def play(self, state, move):
        return (state[0] - move, 1 - state[1]) if move in (1, 2, 3) else (0, state[1])

    def result(self, state):
        return None if state[0] else [1, -1] if state[1] else [-1, 1]

    def observe(self, state):
        return np.arange(13) == state[0]


def balance_of(game, games=30, sims=400, workers=1):
    agent = untrained(game)
    return agent.game, study("model", agent, games, sims, Schedule(workers, 0, lambda count: None))


def test_the_second_player_wins_nim_from_a_multiple_of_four():
    game, found = balance_of(f"{__name__}:Heap", sims=1500)
    assert found.strong.by_seat == [[0, 0, 30], [30, 0, 0]]
    assert found.strong.distinct_games > 10
    assert found.strong.lengths == {6: 30}
    assert found.decided_after == (0, 0, 0)
    assert found.by_strength["random"].by_seat[0][0] > 5
    assert [each.move for each in found.never_chosen] == ["<b>resign"]
    assert findings.verdict(game, found).startswith("With this model, the game favours seat 1")
    assert not list(findings.doubts(game, found))
    hopeful = found.first_moves._replace(moves=[found.first_moves.moves[0]._replace(value=0.2)])
    assert "misjudges" in next(findings.doubts(game, found._replace(first_moves=hopeful)))
    page = render_page([(game, found._replace(model="<i>mine"))] * 2)
    assert "&lt;b&gt;resign" in page
    assert "<b>resign" not in page
    assert "<i>" not in page


def test_the_one_winning_first_move_is_found():
    first = balance_of(f"{__name__}:Heap(stones=10)")[1].first_moves
    assert (first.best[0], first.moves[0].score.value, first.moves[1].score.value) == ("2", 1, 0)


class Together(Heap):
    zero_sum, result_range = False, (0, 2000)

    def result(self, state):
        return None if state[0] else [1500 * state[1]] * 2


def test_a_cooperative_game_is_judged_by_its_result():
    game, found = balance_of(f"{__name__}:Together(stones=6)", games=40, sims=200)
    assert "mean result of 1,500 (1,368 to 1,544)" in findings.verdict(game, found)
    assert not found.skill
    assert not any("random play" in doubt for doubt in findings.doubts(game, found))


def test_games_that_are_cut_off_are_counted_and_doubted():
    game, found = balance_of(f"{__name__}:Heap(max_moves=3)", games=10, sims=100)
    assert found.strong.cut_off == 10
    assert any("cut off 10 of the 10" in doubt for doubt in findings.doubts(game, found))


def test_tictactoe_is_drawn_in_varied_games(trained_run, tmp_path, capsys):
    command = ["balance", str(trained_run), "--games", "60", "--out", str(tmp_path / "a/b.html")]
    command += ["--sims", "200"]  # a longer search is PUCT, which keeps to the policy's first move
    assert main([*command, "--json", "--workers", "2"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["games"], result["by_seat"]) == (60, [[0, 60, 0]] * 2)
    assert result["distinct_games"] > 20
    assert "mostly ends in a draw" in result["verdict"]
    assert not result["doubts"]
    for alike in "a1 c1 a3 c3", "b1 a2 c2 b3", "b2":
        assert len(set(alike.split()) & set(result["first_moves"]["best"])) == 1
    random = result["by_strength"]["random"]["wins"][0]
    assert random["low"] < 737 / 1260 < random["high"]  # the exact share
    assert (tmp_path / "a/b.html").read_text().count("<svg") == 7
    assert main([*command, "--json", "--workers", "1"]) == 0
    assert json.loads(capsys.readouterr().out) == result


def test_few_games_give_no_verdict(trained_run, capsys):
    assert main(["balance", str(trained_run), str(trained_run), "--games", "2"]) == 0
    text = capsys.readouterr().out
    assert text.count("too few games to tell") == 2
    assert "not of perfect play" in text
    assert main(["balance", str(trained_run), "--out", "page.txt"]) == 2


@pytest.mark.parametrize("game", ["toy_games:Nim", "toy_games:Bet", "path_games:RolledRuns"])
def test_more_seats_one_seat_chance_and_paths(game):
    game, found = balance_of(f"tests.{game}", games=8, sims=30)
    assert np.sum(found.strong.by_seat, axis=1).tolist() == [8] * game.spec.players
    start = azero.Position(game, found.first_moves.after)
    assert {each.move for each in found.first_moves.moves} == set(start.legal)
    assert found.first_moves.best[0] in render_page([(game, found)])


def test_the_intervals_are_scipys():
    wanted = stats.binomtest(7, 40).proportion_ci(method="wilson")
    assert share(np.arange(40) < 7)[1:] == pytest.approx(wanted)
    samples = np.random.default_rng(0).normal(size=30)
    wanted = stats.ttest_1samp(samples, 0).confidence_interval()
    assert mean_result([1] * 10, 0, 1).low == pytest.approx(
        stats.binomtest(10, 10).proportion_ci().low
    )
    assert mean(samples, -9)[1:] == pytest.approx(wanted, abs=0.002)


def test_a_game_is_the_same_however_many_are_played(trained_run):
    player, schedule = varied_player(load_agent(trained_run), 30), Schedule(1, 0, lambda count: 0)
    few, many = (play_games(player, [()] * count, schedule) for count in (3, 70))
    assert [game.history for game in few] == [game.history for game in many[:3]]


def test_the_intervals_cover_the_true_share_over_twenty_seeds():
    player = varied_player(untrained("xo(4,4,3)"), 8)

    def first_seat(games, seed):
        played = play_games(player, [()] * games, Schedule(1, seed, lambda count: None))
        return share(seat_scores(player.game, played)[:, 0])

    truth = first_seat(3000, 100).value
    assert 0.1 < truth < 0.95
    assert sum(low <= truth <= high for _, low, high in map(first_seat, [40] * 20, range(20))) >= 17


def test_a_line_that_all_games_share_is_named():
    game, found = balance_of(f"{__name__}:Heap(stones=10)")
    assert found.shared_line == ["2"]
    assert any('All 30 strong games began with "2"' in own for own in findings.doubts(game, found))


def test_first_moves_are_in_the_order_of_their_games():
    first = balance_of("xo(4,4,3)", games=100, sims=4)[1].first_moves
    scores = {each.move: each.score.value for each in first.moves if each.games}
    assert len(set(scores.values())) > 1
    assert [scores[name] for name in first.best] == sorted(scores.values(), reverse=True)[:3]
    gaps = sorted(abs(score - 0.5) for score in scores.values())
    assert [abs(scores[name] - 0.5) for name in first.fairest] == gaps[:3]


@pytest.mark.skipif(not BROWSER, reason="Chromium is not on the PATH")
@pytest.mark.parametrize(("width", "models"), [(360, 1), (1280, 4)])
def test_every_column_is_in_view(width, models):
    game, found = balance_of(f"{__name__}:Together(stones=6)", games=4, sims=4)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.set_content(render_page([(game, found)] * models))
        hidden = "boxes => boxes.map(box => box.scrollWidth - box.clientWidth)"
        assert set(page.eval_on_selector_all(".wide, html", hidden)) == {0}
