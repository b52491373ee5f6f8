import shutil
import time
from itertools import count

import numpy as np
import pytest

import azero
from azero.arena.ladder import affordable_match
from azero.arena.match import play_match
from azero.cli import main
from azero.mcts.search import Search
from azero.players.registry import load_player
from azero.players.search import model_player
from azero.training.run import timed_config
from azero.training.settings.request import Request, load_config
from azero.training.storage.metrics_log import read_metrics
from tests.odd_games import SlowNim
from tests.settings import untrained_agent
from tests.training.test_loop import SMALL


@pytest.fixture
def slow_clock(monkeypatch):
    """Time passes only in the rules, 10 times as fast as they ask."""
    now = np.zeros(1)
    monkeypatch.setattr(time, "sleep", lambda seconds: np.add(now, 10 * seconds, out=now))
    monkeypatch.setattr(time, "perf_counter", lambda: np.add(now, 1e-6, out=now).item())


@pytest.mark.usefixtures("slow_clock")
@pytest.mark.parametrize(("minutes", "fewest_points"), [(0.1, 0), (1, 1), (5, 5)])
def test_slow_rules_get_the_ratings_that_fit_in_a_tenth(tmp_path, minutes, fewest_points):
    ends = []
    run = azero.train(
        SlowNim(2),
        out=tmp_path,
        minutes=minutes,
        workers=1,
        on_iteration=lambda line: ends.append((time.perf_counter(), line["seconds"])),
    )
    clock, seconds = ends[-1]
    assert seconds + time.perf_counter() - clock <= 66 * minutes
    metrics = read_metrics(run)
    assert load_config(run / "config.toml").selfplay.games < 32
    assert len(metrics) >= 8 * min(minutes, 1)
    assert sum(line["rating_seconds"] for line in metrics) <= 6 * minutes
    assert sum("elo" in line for line in metrics) >= fewest_points
    assert "elo" in metrics[-1] or not fewest_points


@pytest.mark.usefixtures("slow_clock")
def test_the_suggested_match_is_one_that_takes_minutes(tictactoe):
    assert affordable_match(tictactoe, 100_000, 2) == ("mcts@1000", 200)
    opponent, games = affordable_match(game := azero.load_game(SlowNim(2)), 100, 1)
    players = (
        model_player(untrained_agent(load_config(game.source)), 100),
        load_player(opponent, game),
    )
    started = time.perf_counter()
    play_match(game, players, games)
    assert time.perf_counter() - started < 300


@pytest.mark.usefixtures("slow_clock")
@pytest.mark.parametrize("stalled", [1, 2])  # the first search only warms up
def test_one_stall_does_not_shrink_the_iterations(monkeypatch, stalled):
    def search(self, positions, seeds):
        time.sleep(1 if next(calls) == stalled else 1e-5 * len(seeds))
        return real(self, positions, seeds)

    request = Request.of({"game": "connect4", "minutes": 0.3}, {})
    real, calls = Search.__call__, count()
    monkeypatch.setattr(Search, "__call__", search)
    with_a_stall = timed_config(request)
    assert with_a_stall.selfplay.games == timed_config(request).selfplay.games


@pytest.mark.usefixtures("slow_clock")
def test_a_run_that_learnt_nothing_fails_and_leaves_no_model(tmp_path, capsys):
    flags = ["--minutes=0.1", "--workers=1", "--set=selfplay.games=64", f"--out={tmp_path}"]
    for command in ["train", "tests.odd_games:SlowNim(2)", *flags], ["resume", str(tmp_path)]:
        assert main(command) == 2
        assert "'selfplay.games' (now 64)" in capsys.readouterr().err
        assert not (tmp_path / "model.safetensors").exists()
    assert (azero.resume(tmp_path, iterations=1) / "model.safetensors").exists()


def test_the_final_model_is_rated_even_after_a_stop(tmp_path):
    run = azero.train("tictactoe", out=tmp_path / "run", iterations=2, overrides=SMALL)
    assert ["elo" in line for line in read_metrics(run)] == [False, True]
    off = SMALL | {"rating.share": 0}
    stopped = azero.train("tictactoe", out=tmp_path / "stopped", iterations=2, overrides=off)
    shutil.copy(run / "config.toml", stopped)
    assert read_metrics(azero.resume(stopped))[-1]["matches"] == read_metrics(run)[-1]["matches"]
