"""What needs no running cluster."""

import pickle
import shutil
import socket
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import islice
from pathlib import Path

import pytest

import azero
from azero.cli import main
from azero.errors import NodeError
from azero.experiments import remote
from azero.experiments.plan import Trial
from azero.experiments.sweep import train_all
from azero.parallel import user_files
from azero.parallel.cluster import connection, node
from azero.parallel.processes import dismiss_helpers, run_in_helper
from azero.parallel.workers import run_on_workers
from azero.training.api import start_run
from azero.training.settings.request import load_config
from tests.training.test_resume import GAME, SETTINGS, outcome

ARENA = ["arena", "tictactoe", "random", "random", "--ray"]


@pytest.mark.parametrize("address", ["", "local", "localhost", "ray://localhost:1", "a b:1"])
def test_what_is_no_address_is_refused(address, capsys):
    assert main([*ARENA, address]) == 2
    assert "not the address of a Ray cluster" in capsys.readouterr().err


def test_a_closed_port_and_a_silent_one_are_named(capsys, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # so Ray stays on loopback
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        assert main([*ARENA, address]) == 2
        assert f"at {address}: Connection refused" in capsys.readouterr().err
        ours.listen()
        monkeypatch.setattr(connection, "_SECONDS_TO_JOIN", 1)
        assert main([*ARENA, address]) == 2
        assert f"at {address}: no answer" in capsys.readouterr().err


def test_without_the_extra_the_error_says_how_to_get_it(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert main([*ARENA, "auto"]) == 2
    assert "pip install '.[ray]'" in capsys.readouterr().err


class Backwards:
    def __init__(self, cores):
        self.cores = cores

    def each(self, job, items, should_stop):
        return ((item, job(item)) for item in reversed(items))


@pytest.mark.parametrize(("numbers", "cores"), [(1, 8), (7, 0), (64, 1), (65, 1), (1000, 3)])
def test_tasks_are_even_and_hold_each_number_once(numbers, cores):
    finished = []
    shares = run_on_workers(
        lambda queue: queue.take(numbers).tolist(),
        numbers,
        Backwards(cores),
        threads=False,
        on_finished=finished.append,
    )
    assert sorted(number for share in shares for number in share) == list(range(numbers))
    assert sum(finished) == numbers
    assert max(finished) <= min(64, min(finished) + 1)


class Failing:
    """Loses each worker after that many iterations."""

    def __init__(self, iterations):
        self.iterations, self.attempts = iterations, 0

    def stream(self, job, cores, should_stop):
        self.attempts += 1
        parts = job()
        yield from (done := list(islice(parts, self.iterations)))
        parts.close()
        if len(done) == self.iterations:
            raise ChildProcessError("lost")


def test_a_run_of_a_sweep_goes_on_from_its_last_iteration(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "scratch_folder", lambda: tmp_path)
    monkeypatch.setattr(remote.logging.getLogger("azero"), "setLevel", lambda level: None)
    with start_run(
        GAME,
        folder := tmp_path / "run",
        settings := SETTINGS | {"iterations": 7, "rating.share": 0},
    ) as run:
        trial = Trial("base", run.config, folder)
    with pytest.raises(ChildProcessError):
        remote.train_remotely(trial, Failing(0), lambda: False)
    remote.train_remotely(trial, cluster := Failing(2), lambda: False)
    assert cluster.attempts == 5
    local = azero.train(GAME, out=tmp_path / "local", overrides=settings)
    assert outcome(folder) == outcome(local)
    assert {path.name for path in folder.rglob("*")} == {path.name for path in local.rglob("*")}


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def test_only_files_that_the_users_code_needs_travel(tmp_path, monkeypatch):
    needed = {
        "needy/__init__.py": "from . import part",
        "needy/part.py": "NAMES = 'data/map.txt', 'missing.txt', 'data/../../secret.txt'",
        "needy/data/map.txt": "first",
        "needy/later.py": "Path(__file__).parent / 'data' / 'joined.txt'",
        "needy/data/joined.txt": "",
        "lazy_bot.py": "def move():\n    import helper",
        "helper.py": "",
    }
    others = "secret.txt", "unused.py", "needy/data/other.txt", "built/__init__.py"
    others += (f"built/part{EXTENSION_SUFFIXES[-1]}",)
    write(tmp_path, needed | dict.fromkeys(others, ""))
    monkeypatch.syspath_prepend(tmp_path)
    list(map(__import__, ["needy", "built", "lazy_bot"]))
    packed = user_files.UserFiles()
    assert packed.add_new()
    (tmp_path / "needy/data/map.txt").write_text("edited")
    assert not packed.add_new()
    own = {path: text for path, text in packed.contents.items() if path.is_relative_to(tmp_path)}
    assert own == {tmp_path / name: text.encode() for name, text in needed.items()}
    assert tmp_path in packed.import_folders
    assert not {Path(module.__file__) for module in (azero, pytest, socket)} & {*packed.contents}


def test_a_worker_and_its_helpers_read_the_newest_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(node, "scratch_folder", lambda: tmp_path)
    monkeypatch.setenv("AZERO_USER_FILES", str(tmp_path / "none"))  # so that it is undone
    write(tmp_path, {"game.py": "the node's own"})

    def read(ask=None):
        return user_files.locate(tmp_path / "game.py").read_text()

    for text in "first", "edited":
        node.open_job(pickle.dumps(({tmp_path / "game.py": text.encode()}, [])), pickle.dumps(None))
        assert read() == run_in_helper(read, print) == text
    dismiss_helpers()


def test_an_edit_to_a_built_in_game_makes_another_azero(tmp_path, monkeypatch):
    describe = node.installed_azero.__wrapped__
    ours, games = describe(), sys.modules["azero_games"]
    monkeypatch.setattr(games, "__path__", [shutil.copytree(games.__path__[0], tmp_path / "games")])
    assert describe() == ours
    write(tmp_path, {"games/xo.py": "edited"})
    assert describe() != ours


def test_a_node_that_cannot_work_ends_a_sweep_and_fails_no_run(tmp_path):
    class Unfit:
        def stream(self, job, cores, should_stop):
            raise NodeError("another azero")

    trials = [Trial("base", load_config(GAME, SETTINGS), tmp_path / name) for name in "ab"]
    with pytest.raises(NodeError):
        train_all(trials, Unfit(), {}, lambda trial, outcome: pytest.fail(outcome))
