"""Outside engines as players: real ones, and a fake one that fails on request."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from azero_games.xo import XO

import azero
from azero.arena.match import play_match
from azero.cli import main
from azero.core.files import without_folders
from azero.core.system import IS_WINDOWS, quote
from azero.players.registry import load_player
from azero.training.storage.metrics_log import read_metrics
from tests.arena.test_match import FirstMove
from tests.toy_games import dice


def installed(program):
    path = shutil.which(program) or shutil.which(program, path="/usr/games")
    return path or pytest.skip(f"{program} is not installed")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "an engine's log"


def fake(log, *fault, protocol="gtp"):
    script = Path(__file__).with_name("fake_engine.py")
    words = sys.executable, "-IS", str(script), protocol, str(log), *fault
    return f"{protocol}:" + " ".join(map(quote, words))


def survivors(log):
    """Wait a little for the processes that wrote their ids to end."""
    for _ in range(200):
        if not (alive := list(filter(is_alive, re.findall(r"pid (\d+)", log.read_text())))):
            break
        time.sleep(0.05)
    return alive


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return False


def arena(capsys, *arguments):
    assert main(["arena", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("game", "kind", "program", "options"),
    [
        (
            "go(7,5.5)",
            "gtp",
            "gnugo",
            " --mode gtp --level 1 --chinese-rules --positional-superko --capture-all-dead",
        ),
        ("othello", "gtp", "gtp-rhino", " -b 0 -l 2"),
        ("breakthrough", "uci", "fairy-stockfish", "@2000"),
        ("breakthrough", "uci", "fairy-stockfish", "@5ms"),
    ],
)
def test_a_real_engine_beats_random_moves_with_no_forfeit(capsys, game, kind, program, options):
    engine = f"{kind}:{installed(program)}{options}"
    entry, _ = arena(capsys, game, engine, "random", "--games=6", "--workers=2")["players"]
    assert entry["score"] > 0.8
    assert "forfeit" not in entry["conceded"]
    assert entry["seconds_a_move"] > 0


def test_an_engine_for_another_game_is_refused_before_any_move():
    for game, player, message in [
        ("go(8)", f"gtp:{installed('gtp-rhino')}", "plays only Othello"),
        ("othello6", f"gtp:{installed('gtp-rhino')}", "refused `boardsize 6`"),
        ("breakthrough(6,6)", f"uci:{installed('fairy-stockfish')}@9", "'breakthrough6x6'"),
    ]:
        with pytest.raises(azero.InputError, match=message):
            azero.load_player(player, game)


@pytest.mark.parametrize(
    ("game", "player", "message"),
    [
        ("go", "gtp:", "needs its command"),
        ("go", "gtp:no-such-engine --fast", "Cannot run 'no-such-engine'"),
        ("go", "gtp:engine 'open", "No closing quotation"),
        ("go", "gtp:engine@100", "takes no @"),
        ("connect4", "gtp:engine", "square board"),
        ("breakthrough", "uci:engine", "Say how long"),
        ("tictactoe", "uci:engine@5", "names no UCI variant"),
        ("go", "gomocup:engine", "has no pass"),
        (dice, "gtp:engine", "without chance"),
    ],
)
def test_a_player_that_cannot_work_names_the_cause(game, player, message):
    with pytest.raises(azero.InputError, match=message):
        azero.load_player(player, game)


def test_a_command_is_never_given_to_a_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    echo = f"{quote(sys.executable)} -c 'import sys; print(*sys.argv[1:])'"
    with pytest.raises(
        azero.InputError, match=r"(?s)exited with status 0.*> a; touch b > c \$HOME"
    ):
        azero.load_player(f"gtp:{echo} a; touch b > c $HOME", "go")
    assert not list(tmp_path.iterdir())


class Shouting(XO):
    def engine_move(self, move):
        return f"{self.move_name(move)}!"


def test_gtp_is_told_the_board_the_opening_and_each_move_once(log, tictactoe):
    engine, other = load_player(fake(log), tictactoe), FirstMove()
    log.unlink()
    match = play_match(tictactoe, [engine, other], 2, opening=0)
    assert match.histories == [tuple(range(7))] * 2
    black = [
        line for cell in ("b1", "a2", "c2") for line in (f"play white {cell}", "genmove black")
    ]
    white = [
        line for cell in ("a1", "c1", "b2") for line in (f"play black {cell}", "genmove white")
    ]
    start = ["list_games", "boardsize 3", "clear_board", "genmove black"]
    assert log.read_text().splitlines()[1:] == [*start, *black, "clear_board", *white, "quit"]
    opened = play_match(tictactoe, [engine, other], 8, workers=2)
    assert opened.histories == play_match(tictactoe, [other, other], 8).histories
    assert not survivors(log)


def test_a_game_spells_its_moves_for_an_engine(log):
    with azero.load_player(fake(log, "B2!"), f"{__name__}:Shouting(3,3,3)") as player:
        assert player.move("a1") == "b2"
    assert "play black a1!" in log.read_text()


def test_gomocup_follows_the_protocol_with_a_brain_that_cannot_restart(log):
    game = azero.load_game("gomoku(5,exact=true)")
    engine = fake(log, protocol="gomocup") + "@20ms"
    with azero.load_player(engine, game) as player:
        assert [player.move(moves) for moves in ("", "a1 c2", "a1 b2 c1")] == ["a1", "b1", "b1"]
    text = re.sub(r"pid \d+\n|INFO time_left \d+\r\n", "", log.read_bytes().decode())
    start = "START 5", "INFO timeout_turn 20", "INFO timeout_match 0", "INFO rule 1"
    first = *start, "BEGIN", "TURN 2,1", "RESTART", "END"
    second = *start, "BOARD", "0,0,2", "1,1,1", "2,0,2", "DONE", "END"
    assert text.endswith("\r\n".join([*first, *second, ""]))


FAULTS = {
    "z9": "played 'Z9', which is not legal",
    "crash": "exited with status 3",
    "hang": "gave no answer for 1 seconds",
    "flood": "gave no answer for 1 seconds",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_forfeits_one_game_and_the_match_goes_on(fault, log, capsys, tmp_path):
    """The fault comes only as Black, since only then is c2 taken before it moves."""
    engine, saved = fake(log, fault, "c2"), tmp_path / "games.csv"
    flags = "--games=4", "--opening=0", "--timeout=1", "--workers=1", "--save", saved
    entry, _ = arena(capsys, "tictactoe", engine, f"{__name__}:first_legal", *flags)["players"]
    rows = list(csv.DictReader(saved.read_text().splitlines()))
    assert [row["ending"] for row in rows] == ["forfeit", ""] * 2
    assert entry["conceded"] == {"forfeit": 2}
    (forfeit,) = entry["forfeits"]
    assert forfeit["reason"] == FAULTS[fault]
    assert forfeit["place"].endswith('c1 a2 b2 c2"')
    assert fault == "z9" or ("chatter" if fault == "flood" else "faint") in forfeit["details"]
    assert "\x1b" not in forfeit["details"]
    assert not survivors(log)


def test_a_resignation_is_a_loss_and_no_forfeit(log, capsys):
    entry, _ = arena(capsys, "tictactoe", fake(log, "resign"), "random", "--games=6")["players"]
    assert (entry["score"], entry["conceded"]) == (0, {"resignation": 6})


def test_a_match_of_forfeits_stops_and_keeps_its_games(log, capsys, tmp_path):
    saved = tmp_path / "games.csv"
    command = ["arena", "tictactoe", fake(log, "crash"), "random", "--workers=1", f"--save={saved}"]
    assert main(command) == 1
    assert re.search(r"(?s)status 3.*first 4 games are forfeits.*faint", capsys.readouterr().err)
    assert saved.read_text().count(",forfeit") == 4


@pytest.mark.parametrize("stop", [9, signal.SIGINT])  # on Windows, both kill
def test_no_engine_outlives_a_match_and_finished_games_are_kept(log, tmp_path, stop):
    saved, players = tmp_path / "games.csv", [f"{__name__}:first_legal", fake(log, "hang", "c2")]
    command = [sys.executable, "-m", "azero", "arena", "tictactoe", *players, "--opening=0"]
    with subprocess.Popen([*command, "--workers=1", f"--save={saved}"]) as process:
        while (
            not log.exists() or log.read_text().count("pid") < 3
        ):  # a trial, the engine, its child
            assert process.poll() is None
            time.sleep(0.05)
        os.kill(process.pid, stop)
    assert not survivors(log)
    assert len(saved.read_text().splitlines()) == 2


def first_legal(position):
    return position.legal[0]


def raising(position):
    return {}["key"] if "c2" in position.moves else position.legal[0]


def sleeping(position):
    time.sleep((1 if IS_WINDOWS else 600) * ("c2" in position.moves))
    return position.legal[0]


@pytest.mark.parametrize(("name", "line"), [("raising", '{}["key"]'), ("sleeping", "time.sleep")])
def test_a_python_player_forfeits_with_its_traceback(capsys, name, line):
    players = f"{__name__}:{name}", f"{__name__}:first_legal"
    flags = "--games=2", "--opening=0", "--timeout=0.5", "--workers=1"
    assert main(["arena", "tictactoe", *players, *flags]) == 0
    out = capsys.readouterr().out
    assert "lost 1 of its games by forfeit" in out
    assert "Traceback" in out
    assert line in out or (IS_WINDOWS and name == "sleeping")  # which is not interrupted there
    assert "time a move" in out


@pytest.mark.parametrize("anchor", ["engine", "alphabeta@1", "model"])
def test_any_player_can_anchor_the_rating_curve(anchor, log, tmp_path, trained_run):
    anchor = {"engine": fake(log), "model": f"{trained_run}@4"}.get(anchor, anchor)
    settings = {"rating.anchor": anchor, "rating.share": 1, "selfplay.games": 16}
    run = azero.train("tictactoe", out=tmp_path / "run", iterations=1, overrides=settings)
    (line,) = read_metrics(run)
    assert [match["opponent"] for match in line["matches"]] == [without_folders(anchor)]
    assert line["elo_low"] < line["elo"] < line["elo_high"]
    log.unlink(missing_ok=True)
    assert main(["selfplay", str(run), "--games=2", f"--out={tmp_path / 'examples.npz'}"]) == 0
    assert not log.exists()  # a model's file never says what to run


ATAXX = """
import azero

class Ataxx(azero.Rules):
    moves, max_moves = ["pass", "fill"], 2
    engine_game = "WalledIn"

    def start(self): return 0
    def to_play(self, state): return state % 2
    def legal(self, state): return [self.moves[state % 2]]
    def play(self, state, move): return state + 1
    def result(self, state): return None
    def observe(self, state): return [state]
    def engine_move(self, move, state): return ["a1a1", "P@g7"][state]
"""


def test_a_uci_variant_keeps_its_capitals_and_a_pass_depends_on_the_state(tmp_path):
    (tmp_path / "rules.py").write_text(ATAXX)
    game = azero.load_game(str(tmp_path / "rules.py"))
    script = tmp_path / "engine.py"
    script.write_text(
        "import sys\n"
        "for line in sys.stdin:\n"
        f"    open({str(tmp_path / 'log')!r}, 'a').write(line)\n"
        "    print(dict(uci='option name UCI_Variant type combo var chess var WalledIn\\nuciok',\n"
        "        isready='readyok', go='bestmove a1a1').get(line.split()[0], ''), flush=True)\n"
    )
    with azero.load_player(f"uci:{quote(sys.executable)} {quote(str(script))}@1", game) as player:
        assert player.move() == "pass"
    assert "UCI_Variant value WalledIn\n" in (tmp_path / "log").read_text()
