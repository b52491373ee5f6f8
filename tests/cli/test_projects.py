"""A project with rules of its own: whose code may run, where it is found, and when it changes."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.cli import main
from azero.core.files import without_folders
from azero.parallel import processes

RULES = """
import pathlib
import numpy as np
import azero
from prizes import LAST_WINS

pathlib.Path(__file__).with_name("ran").touch()

class Nim(azero.Rules):
    moves, max_moves, zero_sum = ["one", "two"], 9, True

    def __init__(self, stones=7, notes=""):
        self.stones = stones

    def start(self):
        return self.stones, 0

    def to_play(self, state):
        return state[1]

    def legal(self, state):
        return [move for move in self.moves if len(move) != 3 or state[0] > (move == "two")]

    def play(self, state, move):
        return state[0] - {"one": 1, "two": 2}.get(move, state[0]), 1 - state[1]

    def result(self, state):
        return None if state[0] else [1, -1] if state[1] == LAST_WINS else [-1, 1]

    def observe(self, state):
        return np.arange(10) == state[0]
"""
SHORT = "--iterations 1 --workers 1 --set selfplay.games=8 --set rating.share=0"
MODEL_COMMANDS = [
    "analyze runs/nim",
    "analyze runs/nim/model.safetensors",
    "analyze runs/nim/checkpoints/iteration-000000001.safetensors",
    "balance runs/nim --games 2 --sims 2 --workers 1",
    "export runs/nim --web site",
    "selfplay runs/nim --games 1 --workers 1 --out a.npz",
    "resume runs/nim --iterations 2",
]


class Project:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys

    def __call__(self, line):
        self._capsys.readouterr()
        status = main(line.split())
        return status, "".join(self._capsys.readouterr())

    def value(self, flags=""):
        status, text = self(f"analyze runs/nim --sims 500 --json {flags}")
        assert status == 0, text
        return json.loads(text)

    def edit(self, old, new, name="nim.py"):
        text = Path(name).read_text()
        assert old in text
        Path(name).write_text(text.replace(old, new))


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "Ada Smith" / "project"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("nim.py").write_text(RULES)
    Path("prizes.py").write_text("LAST_WINS = 1")
    project = Project(folder, capsys)
    assert project(f"train nim.py:Nim {SHORT}")[0] == 0
    return project


@pytest.fixture
def as_a_stranger(project, tmp_path, monkeypatch):
    """The project arrives on a machine whose ledger does not know it."""
    monkeypatch.setattr("platformdirs.user_state_path", lambda name: tmp_path / "other")
    monkeypatch.chdir(shutil.copytree(project.folder, tmp_path / "download"))
    Path("ran").unlink()


@pytest.mark.usefixtures("as_a_stranger")
def test_a_strangers_code_runs_only_once_it_is_trusted(project):
    for command in [*MODEL_COMMANDS, "train runs/nim/config.toml", "play runs/nim"]:
        status, text = project(command)
        assert (status, "nim.py" in text, "azero trust runs/nim" in text) == (2, True, True)
    with pytest.raises(azero.InputError, match="azero trust"):
        azero.load_player("runs/nim")
    assert project("report runs/nim")[0] == 0
    assert "likeliest" in Path("report.html").read_text("utf-8")
    assert not Path("ran").exists()
    assert project.value("--game nim.py")["value"] == 1
    assert "nim.py:Nim" in project("trust runs/nim")[1]
    assert [project(command)[0] for command in MODEL_COMMANDS] == [0] * len(MODEL_COMMANDS)


@pytest.mark.parametrize(
    ("key", "code"),
    [
        ("anchor", "gtp:touch ran"),
        ("anchor", "../../nim.py:Nim"),
        ("anchor", "os:system"),
        ("game", "os:system('touch ran')"),
        ("game", "azg:os:system('touch ran')"),
        ("game", "openspiel:../../nim.py"),
        ("game", "__main__:sys.exit"),
    ],
)
def test_every_way_to_name_code_is_refused(project, trained_run, key, code):
    config = shutil.copytree(trained_run, Path("runs/theirs")) / "config.toml"
    usual = {"anchor": '"mcts@100"', "game": '"tictactoe"'}[key]
    project.edit(f"{key} = {usual}", f'{key} = "{code}"', config)
    Path("ran").unlink()
    project.edit("import azero", "import azero  # so that it would be run again")
    status, text = project("resume runs/theirs --iterations 13")
    assert (status, "azero trust runs/theirs" in text) == (2, True)
    assert project("report runs/theirs")[0] == 0
    assert not Path("ran").exists()


def test_a_copy_of_ones_own_run_cannot_name_other_code(project):
    config = shutil.copytree("runs/nim", Path("runs/sent-back")) / "config.toml"
    project.edit("../../nim.py:Nim", "os:system('exit')", config)
    assert "azero trust" in project("analyze runs/sent-back")[1]


def test_a_worker_runs_nothing_from_the_current_folder(project):
    Path("signal.py").write_text("open('also', 'w')")
    processes.dismiss_helpers()
    assert processes.run_in_helper(lambda ask: 3, print) == 3
    assert not Path("also").exists()


def test_nothing_that_is_published_names_a_folder(project):
    Path("net.py").write_text(
        "from azero import nn\ndef build(shape, actions, values):\n    x = nn.Input(shape)\n"
        "    return nn.Model(x, {'policy': nn.Dense(actions)(x), 'value': nn.Dense(1, 'tanh')(x)})"
    )
    Path("best.csv").write_text("moves,best\n,one\n")
    files = {
        "network.kind": "net.py",
        "rating.positions": "best.csv",
        "rating.anchor": "runs/nim@2",
    }
    game = f"nim.py:Nim(notes={str(project.folder / 'notes.txt')!r})"
    run = azero.train(game, out="runs/own", iterations=1, workers=1, overrides=files)
    assert main(["report", str(run.resolve())]) == 0
    assert main(["balance", str(run.resolve()), "--games=2", "--sims=2", "--out=b.html"]) == 0
    assert main(["export", str(run), "a.onnx", "--web", "site"]) == 0
    assert main(["selfplay", str(run), "--games=1", "--out=a.npz"]) == 0
    assert "Ada" not in str(np.load("a.npz")["game"])
    published = [*Path().glob("*.html"), *Path("site").iterdir(), Path("a.onnx")]
    for path in [*published, *run.rglob("*.safetensors"), run / "metrics.jsonl"]:
        assert b"Ada Smith" not in path.read_bytes(), path


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("/home/o'neil/my games/go.py:Go(map='/home/o/a.txt')", "go.py:Go(map='a.txt')"),
        (r"C:\Users\Ada Smith\go.py:Go", "go.py:Go"),
        ("gtp:/opt/kata/go gtp -model=/home/ada/b.gz", "gtp:go gtp -model=b.gz"),
        ("/a/b.py, line 6: `x = 1/0`", "b.py, line 6: `x = 1/0`"),
        ("/a/go.py --from runs/go", "go.py --from runs/go"),
        ("azg:~/games/x.py:X", "azg:x.py:X"),
        ("chess(fen=k7/8/8/7K w - - 0 1)", "chess(fen=k7/8/8/7K w - - 0 1)"),
    ],
)
def test_folders_are_cut_from_every_kind_of_text(text, public):
    assert without_folders(text) == public


def test_a_copied_project_uses_its_own_files(project, tmp_path, monkeypatch):
    copy = shutil.copytree(project.folder, tmp_path / "copy")
    project.edit("1", "0", "prizes.py")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(azero.InputError, match="rules changed"):
        load_agent(project.folder / "runs/nim")
    assert load_agent(copy / "runs/nim").game.source == f"{copy / 'nim.py'}:Nim"
    shutil.rmtree(project.folder)
    assert project("resume copy/runs/nim --iterations 2")[0] == 0
    assert project("analyze copy/runs/nim")[0] == 0


def test_a_run_that_is_moved_alone_still_finds_its_rules(project, tmp_path, caplog):
    moved = shutil.move("runs/nim", tmp_path / "archive")
    assert azero.load_player(moved, sims=500).move() == "one"
    assert "as it did before it was moved" in caplog.text


def test_a_copied_project_of_an_earlier_release_is_trusted_with_its_own_rules(
    project, tmp_path, monkeypatch
):
    config = Path("runs/nim/config.toml")
    text = config.read_text().split("\n", 1)[1]
    config.write_text(text.replace("../..", project.folder.as_posix()))
    monkeypatch.chdir(copy := shutil.copytree(project.folder, tmp_path / "copy"))
    assert str(copy / "nim.py") in project("analyze runs/nim")[1].replace("\\\\", "\\")
    assert project("trust runs/nim")[0] == 0
    assert 'game = "../../nim.py:Nim"' in config.read_text()
    assert project.value()["value"] == 1


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_such_a_project_needs_no_folder_called_runs(project, tmp_path, monkeypatch, carry):
    config = Path(shutil.move("runs/nim", "mine")) / "config.toml"
    text = config.read_text().split("\n", 1)[1]
    config.write_text(text.replace("../..", project.folder.as_posix()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(carry(project.folder, tmp_path / "copy"))
    assert project("trust mine")[0] == 0
    assert 'game = "../nim.py:Nim"' in config.read_text()


def test_a_sweep_keeps_its_ranking_when_the_rules_have_changed(project):
    Path("sweep.toml").write_text(
        'base = "nim.py"\niterations = 1\ngames = 2\nsims = 0\n[grid]\nselfplay.games = [4, 8]'
    )
    assert project("sweep sweep.toml --out swept")[0] == 0
    ranking = Path("swept/ranking.csv").read_bytes()
    project.edit("1", "0", "prizes.py")
    status, text = project("sweep sweep.toml --out swept")
    assert (status, "rules changed" in text) == (2, True)
    assert Path("swept/ranking.csv").read_bytes() == ranking


def test_a_model_may_become_zero_sum(project):
    project.edit("9, True", "9, False")
    assert project(f"train nim.py --out runs/two {SHORT}")[0] == 0
    boards = np.eye(10, dtype=np.float32)
    before = load_agent(Path("runs/two")).network.predict(boards)[1]
    project.edit("9, False", "9, True")
    assert "`zero_sum`" in project("analyze runs/two")[1]
    after = load_agent(Path("runs/two"), "nim.py").network.predict(boards)[1]
    np.testing.assert_allclose(after, before[:, :1], atol=1e-6)


def test_a_comment_or_a_new_name_changes_nothing(project):
    project.edit("class Nim(", "# The last stone wins.\nclass Heap(")
    project.edit('"one"', '"uno"')
    project.edit("stones=7, notes", "stones=7, colour='red', notes")
    result = project.value()
    assert (result["best"], result["value"], "warnings" in result) == ("uno", 1, False)
    assert project("resume runs/nim --iterations 2")[0] == 0


def test_a_changed_rule_is_noticed_and_may_be_played_by(project):
    assert project("selfplay runs/nim --games 9 --workers 1 --out old.npz")[0] == 0
    project.edit("1", "0", "prizes.py")
    before = {path: path.read_bytes() for path in Path("runs").rglob("*") if path.is_file()}
    for command in MODEL_COMMANDS:
        status, text = project(command)
        assert (status, "rules changed" in text, "--from" in text) == (2, True, True)
    assert {path: path.read_bytes() for path in before} == before
    assert "rules changed" in project("train nim.py --examples old.npz --out runs/e")[1]
    result = project.value("--game nim.py")
    assert (result["value"], "rules changed" in result["warnings"][0]) == (-1, True)
    status, text = project("arena nim.py(stones=8) runs/nim@8 random --games 2 --workers 1")
    assert (status, "runs/nim@8: The model was trained for the game Nim(" in text) == (0, True)
    assert project(f"train nim.py --from runs/nim --out runs/new {SHORT}")[0] == 0


@pytest.mark.parametrize(
    "edits",
    [
        [("zero_sum = ", "zero_sum, rules_version = "), ("9, True", "9, True, 2")],
        [("class Nim(", "class Heap("), ("== LAST", "!= LAST")],
        [("np.arange(10) == state[0]", "np.append(np.arange(10) == state[0], state[1])")],
        [('["one", "two"]', '["take-all", "two", "one"]')],
        [("9, True", "9, False")],
    ],
    ids=["version", "class and rule", "plane", "move", "zero_sum"],
)
def test_a_model_keeps_what_it_knows_after_any_change(project, edits):
    def knowledge(player):
        found = player.analyze("one")
        priors = {move.move: move.prior for move in found.moves}
        return found.value, priors["one"] / priors["two"]

    before = knowledge(azero.load_player("runs/nim", sims=0))
    for edit in edits:
        project.edit(*edit)
    assert project("resume runs/nim --iterations 2")[0] == 2
    assert knowledge(azero.load_player("runs/nim", "nim.py", sims=0)) == pytest.approx(before)
    assert project(f"train nim.py --from runs/nim --out runs/new {SHORT}")[0] == 0
    first = "runs/new/checkpoints/iteration-000000000.safetensors"
    assert knowledge(azero.load_player(first, sims=0)) == pytest.approx(before, rel=1e-4)


def test_an_edit_that_is_saved_during_a_run_does_not_reach_it(project):
    def break_everything(metrics):
        Path("nim.py").write_text("class Half(")
        Path("prizes.py").write_text("LAST_WINS = ")
        Path("bot.py").write_text("def first(")
        processes.dismiss_helpers()  # so that the next workers start after the edit

    Path("bot.py").write_text("def first(position):\n    return position.legal[0]")
    growth = [{"examples": 1, "channels": 80}]
    settings = {"selfplay.games": 4, "growth": growth, "rating.anchor": "bot.py:first"}
    run = azero.train(
        "nim.py",
        out="runs/edited",
        iterations=3,
        workers=2,
        overrides=settings,
        on_iteration=break_everything,
    )
    last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    assert (last["iteration"], last["matches"][0]["opponent"]) == (3, "bot.py:first")


def test_a_class_reaches_a_late_worker_as_it_was(project):
    sys.path.insert(0, str(project.folder))
    game = azero.load_game(__import__("nim").Nim)
    sent = pickle.dumps(game)
    Path("nim.py").write_text("class Half(")
    del sys.modules["nim"]
    assert azero.Position(pickle.loads(sent)).legal == ["one", "two"]
    del sys.modules["nim"]
