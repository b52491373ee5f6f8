"""What earlier releases stored, and a program written for one. Each folder is named by a commit.

They are projects as a user has them, and are never made again.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.cli import main
from azero.formats import upgrade
from azero.training.storage.metrics_log import read_metrics
from tests.test_formats import FORMATS

HERE = Path(__file__).parent
RUNS = [(run.parents[1].name, run.name) for run in sorted(HERE.glob("*/runs/*"))]
RUNS.remove(("a08edd2", "coin"))


def test_a_program_for_the_first_release_still_works(tmp_path):
    command = [sys.executable, HERE / "53d644d/program.py", FORMATS / "1"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "It still works.\n"


@pytest.mark.parametrize(("release", "name"), RUNS)
def test_runs_models_and_examples_open_play_and_resume(tmp_path, monkeypatch, release, name):
    monkeypatch.chdir(shutil.copytree(HERE / release, tmp_path / "project"))
    run = Path("runs", name)
    assert main(["report", str(run)]) == 0
    if name == "pile":
        assert main(["analyze", str(run)]) == 2
        assert main(["trust", str(run)]) == 0
    expected = json.loads(Path("expected.json").read_text())[name]
    player = azero.load_player(run, sims=0)
    view = player.analyze(expected["move"])
    priors = {move.move: move.prior for move in view.moves}
    assert priors == pytest.approx(expected["priors"], abs=1e-5)
    assert view.value == pytest.approx(expected["value"], abs=1e-5)
    game = player.game.source
    assert main(["arena", game, f"{run}@4", "random", "--games=2", "--workers=2"]) == 0

    before = [line["loss"] for line in read_metrics(run)]
    after = read_metrics(azero.resume(run, iterations=len(before) + 2))
    assert [line["loss"] for line in after[:-2]] == before
    short = {"iterations": 1, "workers": 1, "rating.share": 0}
    azero.train(game, out="pupil", examples=f"{name}.npz", overrides=short)
    azero.train(game, out="heir", start_from=run, overrides=short | {"selfplay.games": 2})
    assert main(["report", "runs", "pupil", "heir"]) == 0


@pytest.mark.parametrize(
    ("run", "moves"),
    [("53d644d/runs/gomoku", "7 3 1"), ("53d644d/runs/hex", "7 3 1"), ("a08edd2/runs/cliff", "")],
)
def test_stored_observations_become_todays(run, moves):
    earlier = load_agent(HERE / run).game
    game = azero.load_game(earlier.source)
    stored, todays = (azero.Position(each, moves).observation for each in (earlier, game))
    assert stored.shape != todays.shape
    np.testing.assert_array_equal(upgrade.boards(game, stored[None])[0], todays)


def test_a_run_with_secrets_stops_cheating_and_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "a08edd2", tmp_path / "project"))
    run = "runs/coin"
    assert main(["trust", run]) == 0
    guesses = [[azero.load_player(run, seed=n).move(cell) for n in range(8)] for cell in "0123"]
    assert all(each == guesses[0] for each in guesses)
    assert main(["selfplay", run, "--games=4", "--out=coin.npz"]) == 0
    assert main(["report", run]) == 0
    assert main(["resume", run, "--iterations=3"]) == 0
    last = read_metrics(Path(run))[-1]
    assert (last["iteration"], last["nash_conv"]) == (3, pytest.approx(0, abs=1e-6))
    assert [match["opponent"] for match in last["matches"]] == ["random", 2]  # and never 1
    assert main(["report", run]) == 0


def test_an_old_model_plays_and_an_old_run_trains_as_todays_do(tmp_path):
    run = shutil.copytree(FORMATS / "1/run", tmp_path / "run")
    assert load_agent(run).search.for_player(400).kind == "puct"
    azero.resume(run, iterations=3)
    assert load_agent(run).config["selfplay"]["restarts"] == 0.5
