import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from azero.cli import main
from azero.core.system import quote, split_command


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, trained_run):
    """Runs a command line in an empty folder. MODEL stands for a trained run."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        try:
            status = main(split_command(line.replace("MODEL", quote(str(trained_run)))))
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
    assert names - {".lock"} == {"config.toml", "metrics.jsonl", "model.safetensors", "checkpoints"}
    assert "seed = 4" in (folder / "config.toml").read_text()
    advice = [line.strip().removeprefix("azero ") for line in out.split("Next:\n")[1].splitlines()]
    assert [run(line)[0] for line in advice] == [0, 0, 0, 0]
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


def test_a_round_robin_and_its_saved_games(run):
    line = "arena tictactoe MODEL@20 mcts@3 random --games 400 --stop-early 50 --save a/games.csv"
    result = as_json(run, line)
    assert [entry["name"] for entry in result["players"]][1:] == ["mcts@3", "random"]
    assert [pairing["decided"] for pairing in result["pairings"]] == [1, 1, 1]
    assert result["games"] == sum(pairing["games"] for pairing in result["pairings"]) < 600
    assert run(line)[0] == 2
    assert "(2) mcts@3" in run("arena tictactoe MODEL@20 mcts@3 random --games 4")[1]
    steps = as_json(run, "analyze MODEL --saved a/games.csv --number 2")["steps"]
    assert [step["seat"] for step in steps[:3]] == [0, 1, 0]
    assert steps[-1]["value"] in (0, 1)
    assert "'game' is 9999" in run("analyze MODEL --saved a/games.csv --number 9999")[2]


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
    result = as_json(
        run, "selfplay MODEL --games 5 --seed 0 --out new/a.npz --set selfplay.opening=0"
    )
    with np.load("new/a.npz") as archive:
        assert len(archive["v"]) == result["positions"] >= 25
    assert run("selfplay MODEL --games 1 --out new/a.npz")[0] == 2
    assert (
        as_json(run, "train tictactoe --examples new/a.npz new/a.npz --iterations 1")["iterations"]
        == 1
    )


def test_check_and_games(run):
    result = as_json(run, "check tests.toy_games:Bet --perft 5")
    assert (result["ok"], result["problems"], result["perft"]) == (True, [], [2, 4, 4, 8, 0])
    assert (result["survey"]["mean_length"], result["survey"]["mean_branching"]) == (1, 2)
    listed = as_json(run, "games")
    assert "xo" in listed["games"]
    assert "xo7-classic" in listed["presets"]


def test_broken_rules_fail_the_check_and_stop_training_before_it_writes(run, tmp_path):
    status, out, _ = run("check tests.game.test_checker:Raising --json")
    assert (status, json.loads(out)["ok"]) == (1, False)
    status, out, err = run("train tests.game.test_checker:Raising")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "# the fault" in err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["", "--fast"])
def test_a_new_game_trains_and_its_model_is_found_again(run, tmp_path, monkeypatch, flag):
    made = as_json(run, f"new games/my-game {flag}")
    assert made["game"] == f"games{os.sep}my-game.py:MyGame"
    assert run("new games/my-game")[0] == 2
    assert run(f"train {made['config']} --iterations 1 --workers 1 --set selfplay.games=4")[0] == 0
    monkeypatch.chdir("runs")
    threat = "--moves 'a1 a5 b1 b5 c1 c5'"
    assert as_json(run, f"analyze my-game {threat}")["best"] == "d1"
    shutil.copy("my-game/model.safetensors", "lone")
    status, _, err = run("analyze lone")
    assert (status, "--game FILE.py:Class" in err) == (2, True)
    assert as_json(run, f"analyze lone --game ../games/my-game.py {threat}")["best"] == "d1"
    rules = tmp_path / made["rules"]
    rules.write_text(rules.read_text().replace("= 5, 4", "= 6, 4"))
    assert "its rules changed" in run("analyze my-game")[2]


def test_chance_at_the_start_in_every_command(run, tmp_path):
    game, small = "tests.toy_games:Bet", "--workers 1 --iterations 1"
    advice = run(f"train {game} --out bet {small}")[1].split("Next:\n")[1].splitlines()
    assert run(advice[1].strip().removeprefix("azero "))[0] == 0
    assert "Add its outcome to the moves: -0.9 0.5." in run("analyze bet")[2]
    assert "not an outcome of chance" in run("analyze bet --moves take")[2]
    result = as_json(run, "analyze bet --moves=-0.9")
    assert (result["best"], result["value"]) == ("bet", -0.5)
    (tmp_path / "two.csv").write_text("moves,best\n-0.9,bet\n0.5,take\n")
    assert as_json(run, "score bet two.csv --workers 1")["accuracy"] == 1
    assert len(as_json(run, f"arena {game} bet random --workers 1")["players"][0]["by_seat"]) == 1
    assert as_json(run, "selfplay bet --games 5 --out a.npz --workers 1")["positions"] == 5
    assert run(f"train {game} --examples a.npz {small}")[0] == 0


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
        ("arena connect4 random MODEL@5", "is for the game"),
        ("arena xo7 random random --games 0", "--games"),
        ("analyze MODEL --moves 'a1 d4'", "'d4'"),
        ("analyze MODEL --moves 'a1 a2 b1 b2 c1'", "over"),
        ("analyze missing", "missing"),
        ("score MODEL missing.tsv", "missing.tsv"),
        ("check 'xo(rows=0)'", "rows"),
        ("check 'othello(5)'", "even"),
        ("train missing.py:Game", "missing.py"),
        ("arena openspiel:kuhn_poker random mcts@10", "hidden information"),
        ("new 7up", "7up"),
        ("arena xo7 random", "2 to 64 players"),
        ("arena xo7 random alphabeta@0", "depth"),
        ("arena xo7 random mcts@0s", "time"),
        ("arena xo7 random missing.py:Bot", "missing.py"),
        ("train xo7 --set rating.positions=missing.tsv", "missing.tsv"),
        ("sweep missing.toml --out out", "missing.toml"),
        ("report nowhere", "nowhere"),
        ("report MODEL --out a.txt", ".html"),
        ("report MODEL --out MODEL/config.toml/a.html", "config.toml: File "),
        ("trian xo7", "Did you mean 'train'?"),
        ("train xo7 --minuets 3", "Did you mean '--minutes'?"),
        ("train xo7 3", "one argument too many: '3'"),
        ("arena xo7 random mtcs@5", "Did you mean 'mcts'?"),
        ("analyze MODEL/model.safetensor", f"{os.sep}model.safetensors?"),
        (f"resume {'long' * 100}", "longlong"),
        ("train connect4 --from MODEL", "is for the game"),
        ("train tictactoe --from MODEL --set network.channels=1", "must be at least"),
        ("train xo7 --set network.blocks=40 --set network.channels=512", "limit is 100,000,000"),
        (
            "train xo(26,26,5) --set training.batch_size=8192 --set network.channels=32",
            "training.batch_size",
        ),
        ("selfplay xo(19,19,5) --games 1000000 --out a.npz", "a file holds about"),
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


def test_a_run_is_suggested_by_its_name_and_a_config_by_its_stem(run, tmp_path, trained_run):
    shutil.copytree(trained_run, tmp_path / "runs" / "mine")
    assert run("resume Mine")[2].endswith(f"Did you mean runs{os.sep}mine?\n")
    (tmp_path / "settings.toml").touch()
    assert run("train settings")[2].endswith("Did you mean 'settings.toml'?\n")


def test_games_that_the_move_limit_ends_are_counted_apart(run):
    line = "arena 'xo7-slide(max_moves=4)' random random --games 6"
    assert as_json(run, line)["cut_off"] == 6
    assert "6 games were cut off" in run(line)[1]
    assert as_json(run, "arena tictactoe MODEL@50 MODEL@50 --games 6 --opening 0")["cut_off"] == 0
