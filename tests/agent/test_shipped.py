import json
from pathlib import Path

import pytest

import azero
from azero.cli import main

GAMES = "connect4", "go", "othello", "xo7"


def test_they_are_small():
    files = list((Path(azero.__file__).parent / "agent/models").iterdir())
    assert sorted(file.stem for file in files) == list(GAMES)
    assert sum(file.stat().st_size for file in files) < 3_000_000


@pytest.mark.parametrize("game", GAMES)
def test_each_plays_todays_rules_well(game, capsys):
    assert main(["arena", game, f"{game}@16", "mcts@100", "--games=10", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert "warnings" not in result
    assert result["players"][0]["score"] >= 0.7


def test_a_run_starts_from_one_and_is_rated_against_it(tmp_path):
    settings = {"selfplay.games": 4, "rating.anchor": "connect4@0", "training.learning_rate": 1e-4}
    run = azero.train(
        "connect4", out=tmp_path, iterations=1, workers=1, overrides=settings, start_from="connect4"
    )
    assert azero.load_player(azero.resume(run), sims=0).move() == "4"


def test_a_users_own_run_of_that_name_comes_first(trained_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("go").mkdir()
    assert azero.load_player("Go").game.spec.name.startswith("go")
    Path("go/model.safetensors").write_bytes((trained_run / "model.safetensors").read_bytes())
    assert azero.load_player("go").game.spec.actions == 9


def test_a_game_with_no_model_says_which_have_one(capsys):
    assert main(["analyze", "hex"]) == 2
    assert "connect4, go, othello, xo7" in capsys.readouterr().err
