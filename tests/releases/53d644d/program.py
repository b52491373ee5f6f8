"""A user's program for release 0.1.0. It uses only what that release documents. Never edit it.

It runs in an empty folder, and takes the folder of the files that the release stored.
"""

import contextlib
import io
import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np

import azero
from azero import nn


class Pile(azero.Rules):
    """Take one or two stones, after a coin adds one to the pile. The last stone wins."""

    max_moves, zero_sum, layout, symmetries = 9, True, azero.Columns(1, 2), ()

    def __init__(self, stones=7):
        self.stones = stones

    def start(self):
        return self.stones, None

    def to_play(self, state):
        return azero.CHANCE if state[1] is None else state[1]

    def chance(self, state):
        return [("heads", 0.5), ("tails", 0.5)]

    def legal(self, state):
        return range(min(2, state[0]))

    def play(self, state, move):
        stones, seat = state
        return (stones + (move == "heads"), 0) if seat is None else (stones - move - 1, 1 - seat)

    def result(self, state):
        return None if state[0] else [1, -1] if state[1] else [-1, 1]

    def observe(self, state):
        return np.eye(10)[state[0]]


@azero.compiled
def filled(position):
    return position[0] + position[1] + position[2]


class Row(azero.FastRules):
    layout, observation_shape, max_moves = azero.Cells(1, 3), (1, 3, 1), 3

    def start(self):
        return [0, 0, 0]

    @staticmethod
    def play(position, options, move):
        position[move] = 1

    @staticmethod
    def judge(position, options, result):
        return azero.OVER if filled(position) == 3 else filled(position) % 2

    @staticmethod
    def legal(position, options, allowed):
        allowed[:] = position == 0

    @staticmethod
    def observe(position, options, view):
        view[:] = position


class Bot:
    def __init__(self, place=0):
        self.place = place

    def move(self, position):
        return position.legal[self.place]


def games():
    assert azero.Position(Row, "b1").legal == ["a1", "c1"]
    assert azero.Position(Row(), [0, 1, 2]).result == [0, 0]
    assert azero.Steps(2, 2, directions=("N", "S"), extra=["pass"]).actions == 9
    position = azero.Position(game := azero.load_game(Pile(stones=4)))
    assert (position.to_play, position.chances) == (azero.CHANCE, {"heads": 0.5, "tails": 0.5})
    position = position.play("tails")
    assert (position.state, position.moves, position.game) == ((4, 0), ["tails"], game)
    assert azero.load_player("alphabeta@4", game, seed=3).move(position) == "1"
    assert azero.load_player("mcts@300", game).move("heads") == "2"
    assert azero.load_player(f"{__file__}:Bot(place=-1)", game).move(position) == "2"
    with contextlib.suppress(azero.InputError):
        position.play("3")
        raise AssertionError("an illegal move was taken")


def training():
    small = {"selfplay.games": 8, "selfplay.result_weight": 0.8, "training.foresight": 1}
    run = azero.train(Pile, out="pile", iterations=1, seed=1, workers=1, overrides=small)
    assert azero.resume(run, iterations=2, device="cpu") == run
    assert len((run / "metrics.jsonl").read_text().splitlines()) == 2
    player = azero.load_player(run, sims=500)
    best, value, values, moves, line = player.analyze("tails")
    assert (best, value, values, line[0]) == ("1", 1, [1, -1], "1")
    assert moves[0]._asdict().keys() == {"move", "prior", "visits", "value", "proven"}
    assert player.move(azero.Position(player.game, "heads")) == "2"


def stored_files(folder):
    run = shutil.copytree(folder / "run", "stored")
    assert azero.load_player(run, sims=200).move("a1 a2 b1 b2") == "c1"
    azero.resume(run, iterations=3)
    tuples = [(np.zeros((3, 3)), np.full(9, 1 / 9), 0)]
    for name, examples in ("file", folder / "examples.npz"), ("tuples", tuples):
        azero.train("tictactoe", out=name, iterations=1, examples=examples, start_from=run)
    model = nn.load_model(folder / "network.safetensors")
    history = model.fit(np.eye(3), np.eye(3)[:, :2], epochs=2, verbose=0)
    assert (history.epoch, len(history.history["loss"])) == ([0, 1], 2)
    assert np.allclose(nn.load_model(model.to_bytes()).predict(np.eye(3)), model(np.eye(3)))


def commands():
    from azero.cli import main  # what the command `azero` runs, without a process for each

    def command(*words):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            assert main([*words, "--json"]) == 0
        return json.loads(output.getvalue())

    players = "stored@8", "stored@5ms", "random"
    arena = command("arena", "tictactoe", *players, "--games=4", "--workers=1", "--save=games.csv")
    assert {"name", "score", "result", "by_seat", "elo", "elo_low"} <= arena["players"][0].keys()
    assert command("analyze", "stored", "--saved=games.csv", "--number=2")["steps"][0]["seat"] == 0
    Path("labels.csv").write_text("moves,best\na1 a2 b1 b2,c1\n")
    assert command("score", "stored", "labels.csv", "--sims=4") == {"positions": 1, "accuracy": 1}
    assert command("selfplay", "stored", "--games=2", "--out=new.npz", "--workers=1")["games"] == 2
    assert command("check", command("new", "mine")["game"], "--perft=1")["ok"]


def routes():
    def ask(route, **question):
        body, kind = json.dumps(question).encode(), {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{address}api/{route}", body if question else None, kind)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    words = [sys.executable, "-m", "azero", "serve", "stored", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, moves = server.stdout.readline().split()[1], ["a1", "a2", "b1", "b2"]
            assert {"beginner", "easy", "medium", "hard", "expert"} <= {*ask("game")["levels"]}
            assert ask("position", moves=moves)["to_play"] == 0
            assert ask("move", moves=moves, level="full", seed=1, tab="a") == {"move": "c1"}
            assert ask("analysis", moves=moves, model="stored", sims=9, seconds=1)["line"] == ["c1"]
            assert ask("chart", moves=moves, first=4) == {"values": [[1, -1]]}
        finally:
            server.terminate()


if __name__ == "__main__":
    games()
    training()
    stored_files(Path(sys.argv[1]))
    commands()
    routes()
    print("It still works.")
