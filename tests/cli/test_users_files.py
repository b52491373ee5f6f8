"""No command loses a file of the user's, or the result of another command."""

import errno
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from azero.cli import main
from azero.training.selfplay.games import SelfPlay

SWEEP = 'base = "tictactoe"\niterations = 1\ngames = 2\nsims = 0\n[grid]\nselfplay.games = [4]\n'
WEB = "player.mjs", "player.d.mts", "model.json", "weights.bin", "games.json"
COMMANDS = {
    "report RUN": ["report.html"],
    "balance RUN --games 2 --sims 2 --out index.html": ["index.html"],
    "export RUN net.onnx": ["net.onnx"],
    "export RUN --web .": WEB,
    "sweep ../sweep.toml --out .": ["ranking.csv", "ranking.txt"],
}


@pytest.fixture
def azero(trained_run, tmp_path, monkeypatch):
    (tmp_path / "sweep.toml").write_text(SWEEP)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return lambda line: main([str(trained_run) if w == "RUN" else w for w in line.split()])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "name"), [(command, name) for command in COMMANDS for name in COMMANDS[command]]
)
def test_a_file_of_the_users_is_refused_by_name(azero, tmp_path, capsys, command, name):
    (tmp_path / "here" / name).write_text("my own notes on azero")
    before = contents(tmp_path)
    assert azero(command) == 2
    assert f"{name} exists" in capsys.readouterr().err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", COMMANDS)
def test_earlier_output_is_replaced_unless_it_was_edited(azero, tmp_path, monkeypatch, command):
    assert (azero(command), azero(command)) == (0, 0)
    monkeypatch.chdir(copy := shutil.copytree(tmp_path / "here", tmp_path / "copy"))
    for name in COMMANDS[command]:
        path = copy / name
        original = path.read_bytes()
        path.write_bytes(original + b" ")
        assert azero(command) == 2
        assert path.read_bytes() == original + b" "
        path.write_bytes(original)
    assert azero(command) == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_output_without_checksums_is_known_by_its_start(azero, tmp_path, command):
    assert azero(command) == 0
    for path, content in contents(tmp_path / "here").items():
        path.write_bytes(content.replace(b"azero checksums:", b"azero wrote this"))
    assert azero(command) == 0


@pytest.mark.parametrize("command", ["resume .", "train tictactoe --iterations 1 --out ."])
@pytest.mark.parametrize(
    "names", [["config.toml", ".draft.partial", ".lock"], [".draft.partial"], [".lock"]]
)
def test_a_folder_that_is_no_run_stays_as_it_is(azero, tmp_path, command, names):
    for name in names:
        (tmp_path / "here" / name).write_text('title = "my site"')
    before = contents(tmp_path)
    assert azero(command) == 2
    assert contents(tmp_path) == before


def test_resuming_leaves_the_users_drafts_in_a_run(trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    (run / ".draft.partial").write_text("mine")
    assert main(["resume", str(run)]) == 0
    assert (run / ".draft.partial").read_text() == "mine"


def test_two_selfplay_commands_with_one_file_keep_both_results(azero, tmp_path, monkeypatch):
    def overtaken(*arguments, **options):
        monkeypatch.setattr(SelfPlay, "play", real)
        assert azero("selfplay RUN --games 3 --out a.npz") == 0
        return real(*arguments, **options)

    real = SelfPlay.play
    monkeypatch.setattr(SelfPlay, "play", overtaken)
    assert azero("selfplay RUN --games 5 --out a.npz") == 2
    (spare,) = (tmp_path / "here").glob("a-*.npz")
    assert [len(set(np.load(file)["game_id"])) for file in ("a.npz", spare)] == [3, 5]


def test_selfplay_plays_new_games_unless_it_is_given_a_seed(azero, capsys):
    def boards(name, flags=""):
        assert azero(f"selfplay RUN --games 20 --json --out {name} {flags}") == 0
        return np.load(name)["board"].tobytes(), json.loads(capsys.readouterr().out)["seed"]

    first, seed = boards("a.npz")
    assert boards("b.npz")[0] != first
    assert boards("c.npz", f"--seed {seed}") == (first, seed)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_full_disk_is_named_and_leaves_whole_games(azero, tmp_path):
    assert azero("arena tictactoe random random --games 2") == 0  # so that nothing compiles
    program = (
        "import resource, sys; from azero.cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); sys.exit(main(sys.argv[1:]))"
    )
    words = ["arena", "tictactoe", "random", "random", "--save", "games.csv"]
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert done.returncode == 1
    assert "games.csv: File too large." in done.stderr
    assert f"Errno {errno.EFBIG}" not in done.stderr
    rows = (tmp_path / "here/games.csv").read_bytes().split(b"\r\n")
    assert len(rows) > 10
    assert [row.count(b",") for row in rows] == [6] * (len(rows) - 1) + [0]
