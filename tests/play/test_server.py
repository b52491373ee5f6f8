import http.client
import json
import queue
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import numpy as np
import pytest

import azero
from azero.cli import main
from azero.errors import Stopped
from azero.game.moves import position_after
from azero.play.server import as_origin
from tests.play.conftest import serving_untrained
from tests.toy_games import best_moves, key_of


def request(port, path, body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        headers = {"Content-Type": "application/json", **headers}
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers)
        response = connection.getresponse()
        return response.status, response.read()


def ask(port, route, **question):
    status, body = request(port, f"/api/{route}", question or None)
    assert status == 200, body
    return json.loads(body)


def test_twenty_clients_at_once_get_right_answers(port, trained_run, tictactoe):
    positions, best = best_moves(tictactoe)
    right = dict(zip(map(key_of, positions.states), best, strict=True))

    def client(number):
        rng, position, alone = Random(number), azero.Position(tictactoe), {}
        for _ in range(3):
            position = position.play(rng.choice(position.legal))
        while position.result is None:
            moves = position.moves
            assert [
                m["name"] for m in ask(port, "position", moves=moves)["legal"]
            ] == position.legal
            alone[" ".join(moves)] = ask(port, "analysis", moves=moves, sims=200)
            move = ask(port, "move", moves=moves, sims=20_000, tab=str(number))["move"]
            key = key_of(position_after(tictactoe, " ".join(moves)).states[0])
            assert right[key][tictactoe.names.actions[move]]
            position = position.play(rng.choice([move, *position.legal]))
        assert ask(port, "position", moves=position.moves)["result"] == position.result
        return alone.items()

    with ThreadPoolExecutor(20) as pool:
        answers = [pair for pairs in pool.map(client, range(20)) for pair in pairs]
    for moves, answer in answers[::4]:
        expected = azero.load_player(trained_run, sims=200).analyze(moves)
        assert answer["moves"] == [move._asdict() for move in expected.moves]


def test_a_game_in_python_with_chance(tmp_path):
    with serving_untrained("tests.toy_games:Bet", tmp_path) as port:
        rolls = {ask(port, "move", moves=[], seed=seed)["move"] for seed in range(12)}
        assert rolls == {"-0.9", "0.5"}
        assert ask(port, "move", moves=["0.5"])["move"] == "take"
        position = ask(port, "position", moves=["0.5", "BET"])
        assert (position["text"], position["movers"]) == ("(0.5, 1)", [azero.CHANCE, 0])
        values = ask(port, "chart", moves=["-0.9", "bet", "heads", "heads"])["values"]
        assert values == [None, [-0.5], None, None, [1.0]]


@pytest.mark.parametrize(
    ("route", "body", "status", "reason"),
    [
        ("position", {"moves": ["a1", "a1"]}, 400, "'a1' (move 2) is not legal"),
        ("move", {"moves": ["a1", "a2", "b1", "b2", "c1"]}, 400, "game is over"),
        ("move", {"moves": [], "sims": 20_001}, 400, "from 0 to 20000"),
        ("analysis", {"moves": [], "sims": -1}, 400, "from 0 to 20000"),
        ("move", {"moves": [], "seconds": 11}, 400, "<= 10"),
        ("move", {"moves": [], "level": "exprt"}, 400, "Did you mean 'expert'"),
        ("move", {"moves": [], "model": "../config.toml"}, 400, "no model"),
        ("move", {"moves": [], "sim": 3}, 400, "Did you mean 'sims'"),
        ("chart", {"moves": ["a1"] * 2001}, 400, "length <= 2000"),
        ("move", {"moves": ["a1"] * 20_000}, 413, "64000 bytes"),
        ("move", iter([b" " * 40_000] * 2), 413, "64000 bytes"),
        ("move", {"moves": [4]}, 400, "Expected `str`"),
        ("move", {"seed": 1}, 400, "'moves' is missing"),
        ("move", b"[]", 400, "not a JSON object"),
        ("move", b'{"moves": ["\xff"]}', 400, "not a JSON object"),
        ("move", b'{"moves": ' + b"[" * 50_000, 400, "not a JSON object"),
        ("move", None, 405, "Not Allowed"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_reason(port, route, body, status, reason):
    found, answer = request(port, f"/api/{route}", body)
    assert (found, reason in json.loads(answer)["error"], len(answer) < 500) == (status, True, True)


def test_it_answers_only_to_its_own_names_and_serves_only_its_own_files(port):
    for host, status in [("localhost:1", 200), ("[::1]:8", 200), ("rebound.test", 400), ("", 400)]:
        assert request(port, "/", Host=host)[0] == status
    assert request(port, "/", Host="127.0.0.1.rebound.test:80")[0] == 400
    assert request(port, "/api/move", {"moves": []}, **{"Content-Type": "text/plain"})[0] == 415
    for path in ("/server.py", "/../server.py", "/%2e%2e/server.py", "/model.safetensors"):
        assert request(port, path)[0] == 404


def test_each_checkpoint_is_its_own_opponent(port, trained_run):
    first, *earlier = ask(port, "game")["models"]
    assert earlier[:2] == [f"{first}, iteration 12", f"{first}, iteration 11"]
    expected = azero.load_player(trained_run / "checkpoints/iteration-000000011.safetensors@0")
    values = [
        ask(port, "analysis", moves=[], sims=0, model=m)["value"] for m in (earlier[1], first)
    ]
    assert values[0] == expected.analyze().value != values[1]


def test_lower_levels_slip_more(port):
    def slips(level):
        """Only the centre answers a corner without losing."""
        answers = (ask(port, "move", moves=["a1"], level=level, seed=seed) for seed in range(60))
        return np.mean([answer["move"] != "b2" for answer in answers])

    assert slips("beginner") > slips("medium") >= slips("hard") == 0


def test_the_command(trained_run, capsys):
    command = [sys.executable, "-m", "azero", "serve", trained_run, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = process.stdout.readline().split("http://127.0.0.1:")[1].split("/")[0]
            assert b"<title>" in request(int(port), "/")[1]
            assert main(["serve", str(trained_run), "--port", port]) == 2
            assert f"Cannot listen on 127.0.0.1, port {port}" in capsys.readouterr().err
        finally:
            process.terminate()
    assert process.returncode == (1 if sys.platform == "win32" else 143)


def test_an_analysis_is_that_of_the_command_however_the_game_got_there(tmp_path, capsys):
    with serving_untrained("connect4", tmp_path) as port:
        moves, model = [], str(tmp_path / "fresh.safetensors")
        for _ in range(3):
            moves.append(ask(port, "move", moves=moves, level="expert", tab="mine")["move"])
            shown = ask(port, "analysis", moves=moves, tab="mine")
            sims = str(ask(port, "game")["analysis"]["sims"])
            assert (
                main(["analyze", model, "--moves", " ".join(moves), "--sims", sims, "--json"]) == 0
            )
            assert shown == json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("game", "moves", "cells"),
    [
        ("connect4", "1 1 2 2 4 4 3", [35, 36, 37, 38]),
        ("hex(3)", "a1 b1 c1 a2 b2 c2 a3", [2, 4, 6]),
        ("tictactoe", "a1 b2 c1 b1 b3 a2 c2 c3 a3", []),
    ],
)
def test_the_winning_cells(tmp_path, game, moves, cells):
    with serving_untrained(game, tmp_path) as port:
        assert ask(port, "position", moves=moves.split())["winning"] == cells


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        (" HTTP://LocalHost:5173/", "http://localhost:5173"),
        ("https://games.example:443", "https://games.example"),
        ("http://[::1]:443", "http://[::1]:443"),
    ],
)
def test_an_origin_is_written_as_a_browser_does(text, origin):
    assert as_origin(text) == origin


@pytest.mark.parametrize("text", ["*", "null", "", "localhost:80", "http://a/b", "http://*.a"])
def test_anything_but_one_origin_is_refused(text, trained_run, capsys):
    assert main(["serve", str(trained_run), "--allow-origin", text]) == 2
    assert "takes one origin" in capsys.readouterr().err


def test_searches_let_light_requests_pass_and_end_with_their_clients(tmp_path, monkeypatch):
    begun, ended = queue.Queue(), queue.Queue()

    def endless(player, position, should_stop):
        begun.put(True)
        while not should_stop():
            pass
        ended.put(True)
        raise Stopped

    monkeypatch.setattr("azero.play.service.analyze_position", endless)
    with serving_untrained("tests.toy_games:Nim", tmp_path) as port:
        clients = [http.client.HTTPConnection("127.0.0.1", port) for _ in range(6)]
        for client in clients:
            client.request(
                "POST", "/api/analysis", '{"moves": []}', {"Content-Type": "application/json"}
            )
        assert begun.get(timeout=60)
        assert ask(port, "position", moves=[])["legal"]
        assert ask(port, "move", moves=[], level="easy")["move"]
        assert begun.empty()  # the others wait, and take no memory
        for client in clients:
            client.close()
        assert ended.get(timeout=60)


def test_a_request_for_another_game_is_refused(port):
    status, body = request(port, "/api/position", {"moves": ["4"], "game": "connect4"})
    assert (status, list(json.loads(body))) == (400, ["error"])
