import json
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest

from azero.cli import main, rules
from tests.game.test_checker import Broken


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, trained_run):
    """Runs a command line in an empty folder. MODEL stands for a trained run."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        try:
            status = main(shlex.split(line.replace("MODEL", str(trained_run))))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


def as_json(run, line):
    status, out, _ = run(f"{line} --json")
    assert status == 0
    return json.loads(out)


def test_train_then_follow_its_advice(run, tmp_path):
    status, out, err = run("train 'XO(3,3,3)' --iterations 2 --seed 4 --set selfplay.games=16")
    assert status == 0
    assert err.count("policy loss") == 2
    folder = tmp_path / "runs" / "xo-3-3-3"
    names = {path.name for path in folder.iterdir()}
    assert names == {"config.toml", "metrics.jsonl", "model.safetensors", "checkpoints"}
    assert "seed = 4" in (folder / "config.toml").read_text()
    advice = [line.strip().removeprefix("azero ") for line in out.split("Next:\n")[1].splitlines()]
    assert [run(line)[0] for line in advice] == [0, 0, 0]
    assert len((folder / "metrics.jsonl").read_text().splitlines()) == 4


def test_arena(run):
    result = as_json(run, "arena tictactoe MODEL@50 random --games 40 --opening 0")
    model, other = result["players"]
    assert result["games"] == 40
    assert 10 < result["distinct_games"] <= 40
    assert other["name"] == "random"
    assert [losses for _, _, losses in model["by_seat"]] == [0, 0]
    assert model["score"] + other["score"] == pytest.approx(1)
    assert other["elo"] == 0 < model["elo_low"] < model["elo"] < model["elo_high"]


def test_analyze(run):
    result = as_json(run, "analyze MODEL --moves 'A1 b1 a2' --sims 300")
    assert (result["best"], result["value"]) == ("a3", -1)
    assert {move["move"] for move in result["moves"]} == {"a3", "b2", "b3", "c1", "c2", "c3"}
    assert sum(move["prior"] for move in result["moves"]) == pytest.approx(1)
    assert all(move["visits"] and move["value"] == -1 for move in result["moves"])
    assert run("analyze MODEL/model.safetensors --moves a1 --sims 0")[1].startswith("Best move: b2")


def test_score(run, tmp_path):
    (tmp_path / "two.csv").write_text("moves,best\na1 a2 b1 b2,c1\na1 a2 b1 b2,c3\n")
    assert as_json(run, "score MODEL two.csv --sims 10") == {"positions": 2, "accuracy": 0.5}


def test_selfplay_from_a_model(run):
    result = as_json(run, "selfplay MODEL --games 5 --out new/a.npz --set selfplay.opening=0")
    with np.load("new/a.npz") as archive:
        assert len(archive["v"]) == result["positions"] >= 25
    assert run("selfplay MODEL --games 1 --out new/a.npz")[0] == 2
    assert (
        as_json(run, "train tictactoe --examples new/a.npz new/a.npz --iterations 1")["iterations"]
        == 1
    )


def test_check_and_games(run, monkeypatch):
    assert as_json(run, "check connect4 --perft 2") == {
        "ok": True,
        "problems": [],
        "perft": [7, 49],
    }
    listed = as_json(run, "games")
    assert "xo" in listed["games"]
    assert "xo7-classic" in listed["presets"]
    monkeypatch.setattr(rules, "load_game", lambda name: Broken())
    assert run("check broken")[0] == 1


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("train xo8", "'xo8'"),
        ("train missing.toml", "missing.toml"),
        ("train xo7 --set search.simz=3", "search.simz"),
        ("train xo7 --set game=chess", "chess"),
        ("train xo7 --set selfplay.games=0", "selfplay.games"),
        ("train xo7 --minutes -1", "minutes"),
        ("train xo7 --workers 0", "--workers"),
        ("train xo7 --examples missing.npz", "missing.npz"),
        ("train tictactoe --set network.kind=classic", "classic"),
        ("train tictactoe --out MODEL", "azero resume"),
        ("resume nowhere", "nowhere"),
        ("selfplay MODEL --games 1 --out a.npz --set network.blocks=1", "network.blocks"),
        ("arena xo7 random mcts@lots", "mcts@lots"),
        ("arena xo7 random nobody@5", "nobody@5"),
        ("arena xo7 random MODEL@5", "is for the game"),
        ("arena xo7 random random --games 0", "--games"),
        ("analyze MODEL --moves 'a1 d4'", "'d4'"),
        ("analyze MODEL --moves 'a1 a2 b1 b2 c1'", "over"),
        ("analyze missing", "missing"),
        ("score MODEL missing.tsv", "missing.tsv"),
        ("check 'xo(rows=0)'", "rows"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(run, tmp_path, line, named):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert named in err
    assert not any(tmp_path.iterdir())


def test_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "azero", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "train" in result.stdout
    assert "argparse" in result.stderr
    assert "numpy" not in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_says_how_to_carry_on(run, tmp_path):
    command = [sys.executable, "-m", "azero", "train", "tictactoe", "--minutes", "5"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "policy loss" in line)
        process.send_signal(signal.SIGINT)
        assert "azero resume runs/tictactoe" in process.stderr.read()
    assert process.returncode == 130
    assert as_json(run, "resume runs/tictactoe --iterations 1")["iterations"] >= 1
