import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.arena.rating import Ratings
from azero.cli import main
from azero.errors import InputError
from azero.experiments.plan import plan_sweep
from azero.experiments.ranking import pairs_among, standings
from azero.training.settings.request import load_config

BASE = 'extends = "tictactoe"\n[network]\nblocks = 1\nchannels = 8\n[selfplay]\ngames = 32\n'
SWEEP = 'base = "small.toml"\nseeds = [3, 4]\niterations = 2\ngames = 10\nsims = 0\n[grid]\n'


def sweep_file(folder, text):
    (folder / "small.toml").write_text(BASE)
    (folder / "sweep.toml").write_text(text)
    return folder / "sweep.toml"


def test_a_sweep_survives_a_failure_and_skips_what_is_finished(tmp_path, capsys):
    # These rules pass the check here, and fail in the process that trains on them.
    (tmp_path / "=late.py").write_text(
        "import os\nfrom tests.toy_games import Nim\n"
        "class Late(Nim):\n    def start(self):\n"
        f"        return (0, 9) if os.getpid() == {os.getpid()} else 1 / 0\n"
    )
    path = sweep_file(tmp_path, SWEEP + 'game = ["tictactoe", "=late.py"]\ntraining.reuse = [1, 8]')
    command = ["sweep", str(path), "--out", str(tmp_path / "out"), "--json"]
    assert main(command) == 1
    first = json.loads(capsys.readouterr().out)
    assert [run["status"][:8] for run in first["runs"]] == ["finished"] * 4 + ["failed: "] * 4
    assert "ZeroDivisionError" in first["runs"][-1]["status"]
    assert "seed = 4" in (tmp_path / "out/tictactoe-8-seed4/config.toml").read_text()
    rows = list(csv.DictReader((tmp_path / "out/ranking.csv").read_text().splitlines()))
    assert [(row["rank"], row["seeds"]) for row in rows] == [("1", "2"), ("2", "2")] + [
        ("", "0")
    ] * 2
    assert rows[1]["setting"] in (tmp_path / "out/ranking.txt").read_text()
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "page.html"), "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["runs"]) >= 4
    page = (tmp_path / "page.html").read_text("utf-8")
    assert f"2. {rows[1]['setting']}<br><small>{rows[1]['verdict']}" in page
    assert "game==late.py training.reuse=8<br><small>seeds 3, 4 failed: " in page
    assert "ZeroDivisionError" in page
    assert str(tmp_path) not in page
    assert main(command) == 1
    second = json.loads(capsys.readouterr().out)
    assert second["runs"][0]["status"] == "was finished before"
    assert second["ranking"] == first["ranking"]
    path.write_text(path.read_text().replace("iterations = 2", "iterations = 3"))
    assert main(command) == 2
    assert "holds a run with another iterations" in capsys.readouterr().err


def test_a_sweep_over_the_learning_rate_carries_on(tmp_path):
    text = 'base = "connect4"\niterations = 1\ngames = 2\nsims = 0\n[grid]\nselfplay.games = [2]\n'
    path = sweep_file(tmp_path, text + "rating.share = [0]\ntraining.learning_rate = [0.004]")
    command = ["sweep", str(path), "--out", str(tmp_path / "out")]
    assert (main(command), main(command)) == (0, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SWEEP + '"search.sims" = [8, -1]', "With search.sims=-1: 'search.sims' cannot be -1"),
        (SWEEP + '"search.simz" = [8]', "Did you mean 'search.sims'"),
        (SWEEP + 'network.kind = ["resnet", "classic"]', "With network.kind=classic: .*5x5"),
        (SWEEP + "search.sims = 8", "must be a list"),
        (SWEEP + "search.sims = [8, 8]", "a value twice"),
        (SWEEP + "seed = [1]", "cannot be in the grid"),
        (SWEEP + f"search.sims = {list(range(1, 300))}", "598 runs, and the limit is 500"),
        (SWEEP + "[alone]\nsearch.sims = 8", r"in \[alone\] must be a list"),
        (SWEEP + "search.sims = [8]\n[alone]\nsearch.sims = [4]", "in both"),
        (SWEEP.replace("seeds", "seedz"), "Did you mean 'seeds'"),
        (SWEEP.replace("small", "sweep"), "Unknown setting"),
        ("minutes = 1", "'base' is missing"),
    ],
    ids=range(12),
)
def test_every_run_is_checked_before_any_starts(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        plan_sweep(sweep_file(tmp_path, text), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_only_a_run_of_an_earlier_release_may_have_other_defaults(tmp_path):
    path = sweep_file(tmp_path, SWEEP + "training.reuse = [1]")
    trial = plan_sweep(path, tmp_path / "out")[1][0]
    overrides = {"training.reuse": 1, "training.window": 0.5}
    azero.train(
        tmp_path / "small.toml", out=trial.folder, iterations=2, seed=3, overrides=overrides
    )
    with pytest.raises(InputError, match=r"training\.window"):
        plan_sweep(path, tmp_path / "out")
    config = trial.folder / "config.toml"
    text = config.read_text().replace("[selfplay]", "[selfplay]\nparallel = 256")
    config.write_text(f'workers = 1\ndevice = "cpu"\n{text}')
    assert plan_sweep(path, tmp_path / "out")[1][0] == trial


def test_lone_changes_are_not_combined_with_each_other(tmp_path):
    text = SWEEP + "search.sims = [4, 6]\n[alone]\ntraining.reuse = [1, 2]\ntraining.average = [0]"
    trials = plan_sweep(sweep_file(tmp_path, text), tmp_path)[1][::2]
    found = [
        (t.config.search.sims, t.config.training.reuse, t.config.training.average) for t in trials
    ]
    changes = (3, 400), (1, 400), (2, 400), (3, 0)
    assert found == [(sims, *change) for sims in (4, 6) for change in changes]
    assert [t.folder.name for t in trials[:2]] == ["4-seed3", "4-training.reuse-1-seed3"]


@pytest.mark.parametrize(
    ("name", "runs"), [("optimizers", 12), ("searches", 12), ("techniques", 45)]
)
def test_the_example_sweeps_are_valid(tmp_path, name, runs):
    trials = plan_sweep(Path(__file__).parents[2] / f"configs/sweeps/{name}.toml", tmp_path)[1]
    assert (
        len({trial.folder for trial in trials}) == len({trial.config for trial in trials}) == runs
    )
    assert len({(trial.config.minutes, trial.config.resources.workers) for trial in trials}) == 1


def verdicts(settings, elos):
    ratings = Ratings(np.array(elos, float), np.eye(len(elos)) * 25, np.zeros(1), 100)
    return [(row.setting, row.verdict) for row in standings(settings, ratings)]


def test_a_difference_is_judged_against_the_spread_over_seeds():
    assert verdicts("aaabbb", [0, 10, 20, 100, 110, 120]) == [
        ("b", "best"),
        ("a", "weaker than the best"),
    ]
    assert verdicts("aaabbb", [-90, 10, 110, 10, 110, 210])[1] == ("a", "within noise of the best")
    assert verdicts("ab", [0, 5])[1] == ("a", "within noise of the best")
    assert "one seed" in verdicts("ab", [0, 100])[1][1]


@pytest.mark.parametrize("count", [2, 13, 14, 15, 100])
def test_a_large_field_gets_equal_numbers_of_distinct_opponents(count):
    pairs = pairs_among(count)
    assert len(set(map(frozenset, pairs))) == len(pairs)
    assert set(np.bincount(np.ravel(pairs))) == {min(12, count - 1)}


def test_the_shipped_steps_lead_from_the_paper_to_the_defaults(tmp_path):
    file = Path(__file__).parents[2] / "configs/sweeps/from-the-paper.toml"
    _, trials = plan_sweep(file, tmp_path)
    configs = [trial.config for trial in trials if trial.config.seed == 0]
    same = {"game": "connect4", "minutes": 2, "workers": 1}
    assert configs[0] == load_config("alphazero", same)
    assert configs[-1] == load_config("connect4", same)
    assert len(set(configs)) == len(configs) == 9
