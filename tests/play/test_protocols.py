"""azero as an engine, against the text of the two protocols."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

from azero.cli import main
from azero.play.protocols.clock import Clock
from azero.play.protocols.console import Console
from azero.play.protocols.gomocup import GomocupServer
from azero.play.protocols.gtp import GtpServer
from azero.play.protocols.gtp_arguments import handicap_cells
from azero.play.protocols.session import Session
from tests.play.conftest import untrained
from tests.players.test_engines import installed

agent_for = cache(untrained)


def converse(server, session, text):
    (source, writer), sink = os.pipe(), io.BytesIO()
    os.write(writer, text.encode())
    os.close(writer)
    server(session, Console(source, sink)).run()
    return sink.getvalue().decode()


def gtp(game, commands, sims=8):
    """Commands have semicolons between them."""
    session = game if isinstance(game, Session) else Session(agent_for(game), sims)
    *answers, rest = converse(GtpServer, session, commands.replace(";", "\n")).split("\n\n")
    assert rest == ""
    return [answer.rstrip(" ") for answer in answers]


def gomocup(commands, game="gomoku(7)"):
    text = converse(GomocupServer, Session(agent_for(game), 8), commands.replace(";", "\r\n"))
    return text.split("\r\n")[:-1]


def test_the_form_of_commands_and_answers():
    commands = "7 protocol_version\r; # only a comment;;\tNA\x07ME\t# why;3 dance;9;quit;name"
    assert gtp("go(5)", commands) == [
        "=7 2",
        "= azero",
        "?3 unknown command",
        "?9 unknown command",
        "=",
    ]
    listed = set(gtp("go(5)", "list_commands")[0][2:].splitlines())
    required = (
        "protocol_version name version known_command list_commands quit boardsize clear_board"
    )
    assert {*required.split(), "komi", "play", "genmove", "lz-analyze"} < listed
    assert gtp("go(5)", "known_command undo;known_command run") == ["= true", "= false"]
    wrong = "play b;play red A1;boardsize five;komi nan;genmove;time_left b 1 x;lz-analyze b 1 2"
    assert set(gtp("go(5)", wrong)) == {"? syntax error"}


def test_any_komi_is_counted_and_the_game_goes_on():
    commands = "play b C3;komi 6.5;final_score;komi 0;final_score;komi -3.25;final_score;undo;undo"
    answers = gtp("go(5)", commands)
    assert answers[2:8:2] == ["= B+18.5", "= B+25", "= B+28.25"]
    assert answers[7:] == ["=", "? cannot undo"]
    assert gtp("hex(2)", "komi 6.5") == ["="]


@pytest.mark.parametrize(("komi", "passes"), [(24.5, True), (25.5, False)])
def test_search_plays_for_the_komi(komi, passes):
    answer = gtp("go(5)", f"komi {komi};play b C3;play w pass;genmove b", sims=64)[-1]
    assert (answer == "= pass") == passes


def test_a_resnet_plays_another_size_and_a_refusal_changes_nothing():
    assert gtp("go(5)", "komi 0;boardsize 7;play b G7;final_score")[1:] == ["=", "=", "= B+49"]
    answers = gtp("go(5)", "play b C3;boardsize 40;boardsize 5 7;set_game Hex;final_score")
    assert answers[1:] == [*["? unacceptable size"] * 2, "? unsupported game", "= B+17.5"]
    assert gtp("tictactoe", "boardsize 9") == ["? unacceptable size"]


def test_lizzie_finds_a_version_that_it_accepts():
    """It takes the second number of the first word, which must be 15 or more."""
    assert int(gtp("go(5)", "version")[0].split()[1].split(".")[1]) >= 15


@pytest.mark.parametrize("commands", ["play w resign", "play w pass;play b pass;play w pass"])
def test_undo_takes_back_exactly_what_was_played(commands):
    undos = ";undo" * commands.count("play")
    assert gtp("go(5)", f"play b C3;{commands}{undos};final_status_list alive")[-1] == "= C3"


def test_the_score_and_the_status_leave_out_dead_stones():
    moves = [f"play b {letter}{row}" for letter in "D" for row in range(1, 8)]
    moves += [f"play w E{row}" for row in range(1, 8)] + ["play w B2"]
    commands = ";".join([*moves, "komi 0.5", "final_score", "final_status_list dead"])
    assert gtp("go(7)", commands)[-2:] == ["= B+6.5", "= B2"]


@pytest.mark.parametrize("game", ["hex(3)", "hex(3,swap=true)"])
def test_hexguis_swap(game):
    commands = "play w swap-pieces;play b b1;play w swap-pieces;showboard;undo;showboard"
    early, _, _, swapped, _, before = gtp(game, commands)
    assert early.startswith("?")
    assert swapped.split()[4:12] == ["1", ".", ".", ".", "2", "O", ".", "."]
    assert before.split()[4:12] == ["1", ".", "X", ".", "2", ".", ".", "."]


def test_moves_in_any_order_undo_and_the_board():
    answers = gtp(
        "go(5)",
        "undo;play W a1;play b A2;play black b1;play w A1;play w F1;play b a2;showboard;"
        "undo;final_status_list alive;play b pass;play w PASS;final_score;genmove b;play b C3",
    )
    assert answers[:7] == ["? cannot undo", "=", "=", "=", *["? illegal move"] * 3]
    assert answers[7].splitlines()[1:7:5] == ["   A B C D E", " 1 . X . . ."]
    assert answers[8:] == ["=", "= A2", "=", "=", "= B+17.5", "= pass", "="]  # A1 is in atari


def test_handicap_stones():
    commands = "fixed_handicap 10;fixed_handicap 3;undo;fixed_handicap 2;genmove w;clear_board;"
    commands += (
        "set_free_handicap A1 a1;set_free_handicap A1 pass;set_free_handicap A1 B2;final_score"
    )
    answers = gtp("go", commands)
    assert answers[:4] == [
        "? invalid number of stones",
        "= C3 G7 C7",
        "? cannot undo",
        "? board not empty",
    ]
    assert answers[5:] == ["=", "? bad vertex list", "? bad vertex list", "=", "= B+73.5"]
    assert gtp("go(5)", "place_free_handicap 25;place_free_handicap 3")[1] == "= B2 D4"


def test_fixed_handicaps_are_those_of_gnu_go():
    """On 12x12 it uses the fourth line, where the protocol asks for the third."""
    cases = [(size, stones) for size in range(7, 20) for stones in range(2, 10) if size != 12]
    text = "".join(f"boardsize {size}\nfixed_handicap {stones}\n" for size, stones in cases)
    answers = subprocess.check_output([installed("gnugo"), "--mode", "gtp"], input=text, text=True)
    for (size, stones), answer in zip(cases, answers.split("\n\n")[1::2], strict=True):
        cells = handicap_cells(size, stones)
        ours = {f"{'ABCDEFGHJKLMNOPQRST'[cell % size]}{size - cell // size}" for cell in cells}
        assert ours == set(answer.split()[1:]) if answer[0] == "=" else len(ours) < stones


def test_othello_needs_no_pass_and_hex_takes_both_sides():
    moves = ["d3", "c3", "b3", "b2", "f5", "a3", "a1", "c1"]  # Black must then pass
    plays = ";".join(f"play {'bw'[ply % 2]} {move}" for ply, move in enumerate(moves))
    assert gtp("othello", f"{plays};play b e3;play w e3")[-3:] == ["=", "? illegal move", "="]
    assert gtp("othello", f"{plays};genmove b")[-1] == "= pass"
    commands = "boardsize 2 2;final_score;play b a1;genmove b;final_score;genmove w"
    assert gtp("hex(2)", commands) == ["=", "? cannot score", "=", "= a2", "= B+", "= resign"]


def test_it_resigns_only_when_it_has_been_lost_for_three_moves_late_in_a_game():
    def answers(value, seat):
        def predict(boards):
            logits = np.zeros((len(boards), 26), np.float32)
            logits[:, -1] = -20
            return logits, (value * (1 - 2 * (boards[:, 0, 0, 8:] != seat))).astype(np.float32)

        session = Session(agent_for("go(5,-20)"), 2)
        session._player.keywords["frozen"] = predict
        return gtp(session, "genmove b;genmove w;" * 9)

    assert answers(-1, seat=1).index("= resign") == 13
    assert "= resign" not in answers(-0.9, seat=1)
    assert "= resign" not in answers(-1, seat=0)  # the count says that Black leads


@pytest.mark.parametrize("settings", ["2 0 0", "0 1 5", "1 2 10"])
def test_it_keeps_to_its_clock(settings, monkeypatch):
    """On a clock that moves 1 ms for each evaluated position."""
    now, session = [0.0], Session(agent_for("gomoku(7)"), None)
    predict = session._player.keywords["frozen"]

    def timed(boards):
        now[0] += 1e-3 * len(boards)
        return predict(boards)

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    session._player.keywords["frozen"] = timed
    gtp(session, f"time_settings {settings};" + "genmove b;genmove w;" * 5)
    main_time, period, stones = map(int, settings.split())
    share = 2 * 5 * (main_time / 21 + (stones and period / stones))
    assert 0.3 * share < now[0] < share


def test_a_clock_goes_through_its_periods():
    clock = Clock(10, period=6, period_moves=2)
    states = []
    for seconds in 8, 3, 1, 2:
        clock.charge(seconds)
        states.append((clock.left, clock.moves_due))
    assert states == [(2, 0), (5, 1), (6, 2), (4, 1)]
    assert 3 < clock.seconds_for_move(50) < 4


INFO = r"info move \w+ visits \d+ winrate \d{1,5} prior \d{1,5} order \d+ pv( [A-E][1-5]| pass)+"


def test_analysis_deepens_until_the_next_command():
    (source, writer), sink = os.pipe(), io.BytesIO()
    server = GtpServer(Session(agent_for("go(5)"), 128), Console(source, sink))
    (thread := Thread(target=server.run)).start()
    os.write(writer, b"4 lz-analyze w interval 0\n")
    while sink.getvalue().count(b"\n") < 4 and thread.is_alive():
        time.sleep(0.01)
    os.write(writer, b"lz-genmove_analyze b 50\n")
    os.close(writer)
    thread.join()
    analysis, move, _ = sink.getvalue().decode().split("\n\n")
    head, *lines = analysis.splitlines()
    assert head == "=4 "
    assert all(re.fullmatch(f"{INFO}( {INFO})*", line) for line in lines)
    assert [sum(map(int, re.findall(r"visits (\d+)", line))) for line in lines] == [32, 64, 128]
    assert re.fullmatch(r"= \ninfo move (\w+) .*\nplay \1", move)


def test_gomocup_answers_as_its_text_says():
    answers = gomocup(
        "RECTSTART 15,9;start 7;;INFO folder C:\\a b;BEGIN;RESTART;TURN 9,9;ABOUT;HELP;END;BEGIN"
    )
    assert [answer.split()[0][:5] for answer in answers[:2]] == ["ERROR", "OK"]
    assert re.fullmatch(r"[0-6],[0-6]", answers[2])
    assert [answer[:5] for answer in answers[3:]] == ["OK", "ERROR", "name=", "UNKNO"]
    assert gomocup("START 7;INFO rule 1;BEGIN")[1].startswith("ERROR This model plays only rule 0")
    assert gomocup("START 7;BOARD;1,1,3;x;DONE;RESTART")[1:] == [
        "ERROR Expected numbers with commas between them, not 'X'.",
        "OK",
    ]


def test_a_brain_needs_no_arguments_and_says_nothing_out_of_turn(tmp_path):
    """Piskvork reads standard error as answers."""
    rules = "import azero_games.gomoku as g\nclass Loud(g.Gomoku):\n    print('Hello')\n"
    (tmp_path / "loud.py").write_text(rules)
    agent_for("gomoku(7)").save(model := tmp_path / "pbrain-mine.safetensors")
    brain = shutil.copy(shutil.which("pbrain-azero", path=Path(sys.executable).parent), tmp_path)
    brain = Path(brain).rename(Path(brain).with_stem("pbrain-mine"))
    loud = [
        sys.executable,
        "-m",
        "azero",
        "engine",
        model,
        f"--game={tmp_path / 'loud.py'}:Loud(7)",
    ]
    for command, messages in ([brain], []), (loud, ["MESSAGE Hello"]):
        done = subprocess.run(
            command, input="ABOUT\nSTART 7\nBEGIN\n", text=True, capture_output=True
        )
        about, started, *said, move = done.stdout.splitlines()
        assert (about[:5], started, done.stderr) == ("name=", "OK", "")
        assert [line for line in said if "Compiling" not in line] == messages
        assert re.fullmatch(r"\d,\d", move)


@pytest.mark.parametrize(
    "others", ["0,0,2", "0,0,2;6,6,2;0,6,2;6,0,2", "0,0,2;6,6,2;0,6,2;6,0,2;3,6,2"]
)
def test_gomocup_takes_a_board_in_any_order(others):
    board = f"BOARD;{others};2,0,1;2,1,1;2,4,1;2,2,1;DONE"
    answers = gomocup(f"START 7;INFO timeout_turn 0;{board};TURN 5,5;TAKEBACK 2,3")
    assert answers == ["OK", "2,3", "ERROR The game is over.", "OK"]


@pytest.mark.parametrize(
    ("game", "kind", "amount"), [("gomoku(6)", "gomocup", "@30s"), ("go(5)", "gtp", "")]
)
def test_our_engine_plays_as_the_model_does_in_the_arena(game, kind, amount, tmp_path, capsys):
    agent_for(game).save(model := tmp_path / "a model.safetensors")
    command = shlex.join([sys.executable, "-m", "azero", "engine", str(model), "--sims=0"])
    players, saved = [f"{kind}:{command}{amount}", f"{model}@0"], tmp_path / "games.csv"
    assert (
        main(["arena", game, *players, "--games=4", "--workers=1", "--json", f"--save={saved}"])
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert (result["distinct_games"], result["players"][0]["conceded"]) == (2, {})
