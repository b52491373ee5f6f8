"""Every command that takes a model, on every kind of game."""

import io
import json
from pathlib import Path

import pytest

import azero
from azero.cli import main
from tests.path_games import DRAUGHTS, Runs


class ViewedRuns(Runs):
    """Views without symmetries."""

    symmetries, views = (), ("same", "flip")


class ShortDraughts(type(azero.load_game(DRAUGHTS).rules)):
    max_moves = 12


GAMES = {
    "fast": "tictactoe",
    "fast, with views": "hex(3)",
    "fast, with steps": "xo7-slide(max_moves=6)",
    "fast, with chance": "tests.toy_games:FastDice",
    "extra turns": "tests.toy_games:TwoBoxes",
    "three seats": "tests.toy_games:Nim",
    "solitaire with chance": "tests.toy_games:Bet",
    "solitaire for points": "tests.game.test_results:Fare(shows_cost=true)",
    "partners": "tests.game.test_results:Guessers",
    "teams": "tests.game.test_results:Guessers((0,1,0,1))",
    "listed moves": "tests.path_games:Bids",
    "paths with views": f"{__name__}:ViewedRuns",
    "paths with chance": "tests.path_games:RolledRuns",
    "draughts": f"{__name__}:ShortDraughts",
    "OpenSpiel": "openspiel:tic_tac_toe",
    "alpha-zero-general": "azg:tests.game.test_other_projects:Scattered",
}
SMALL = "--set=selfplay.games=2 --set=search.sims=2 --set=rating.sims=2 --set=rating.anchor=random"


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_every_command(game, tmp_path, monkeypatch, capsys):
    def run(line):
        words = [game if word == "GAME" else word for word in line.split()]
        assert main([*words, "--json"]) == 0, line
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    run(f"train GAME --out run --iterations 1 --workers 1 {SMALL}")
    assert run("resume run --iterations 2")["iterations"] == 2
    run(f"train GAME --from run --out heir --iterations 1 --workers 1 {SMALL}")
    assert run("selfplay run --games 2 --seed 0 --workers 1 --out a.npz")["positions"]
    run(f"train GAME --examples a.npz --out pupil --iterations 1 --workers 1 {SMALL}")
    assert run("arena GAME run@2 random --games 2 --workers 1 --save a.csv")["games"] >= 2
    assert run("analyze run --saved a.csv --sims 2")["steps"]
    position = azero.Position(game)
    while position.to_play == azero.CHANCE:
        position = position.play(position.legal[0])
    rolls = ",".join(position.moves)
    best = run(f"analyze run --sims 2 --moves={rolls}")["best"]
    Path("best.csv").write_text(f"moves;best\n{rolls};{' '.join(position.legal)}\n")
    assert best in position.legal
    assert run("score run best.csv --sims 2 --workers 1")["accuracy"] == 1
    assert run("balance run --games 2 --sims 2 --workers 1 --out b.html")["first_moves"]["best"]
    assert run("export run a.onnx --web site")["files"]["weights.bin"]
    assert len(run("report run heir pupil")["runs"]) == 3
    assert Path("report.html").read_text("utf-8").count("likeliest") == 3
    Path("s.toml").write_text(
        'base = "run/config.toml"\nseeds = [0, 1]\niterations = 1\ngames = 2\nsims = 0\n'
    )
    assert run("sweep s.toml --out sweep --workers 1")["ranking"][0]["verdict"] == "best"
    assert run("trust run")["runs"].keys() == {"run"}
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nquit\n"))
    assert main(["play", "run", "--sims", "2", "--seed", "0"]) == 0
