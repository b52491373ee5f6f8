"""Against a real cluster: a head, and nodes that cannot see the user's folder."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.cli import main
from tests.arena.helpers import untimed
from tests.cluster.loopback_cluster import loopback_cluster
from tests.training.test_resume import GAME, SETTINGS, outcome

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the test cluster needs Linux")

SWEEP = 'base = "game.py"\nseeds = [0, 1]\niterations = 2\ngames = 8\nsims = 2\n[grid]\n'
SWEEP += '"selfplay.games" = [8]\n"rating.positions" = ["positions.csv"]'
# One connection for many commands, which saves starting workers for each.
SEVERAL_COMMANDS = """
import contextlib, io, json, sys, ray
from azero.cli import main
from azero.cli import training
training.climb_ladder = lambda *arguments: []  # these matches are local, and slow
ray.init(sys.argv[1], log_to_driver=False)
put, sizes, report = ray.put, [], {}
ray.put = lambda data: sizes.append(len(data)) or put(data)
for name, command in json.loads(sys.argv[2]).items():
    sizes.clear()
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([*command, "--json", "--ray", sys.argv[1]]) == 0, out.getvalue()
    report[name] = {"result": json.loads(out.getvalue()), "sizes": list(sizes)}
print(json.dumps(report))
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder, marks = tmp_path_factory.mktemp("user"), tmp_path_factory.mktemp("marks")
    shutil.copy(Path(__file__).with_name("watched_game.py"), folder / "game.py")
    (folder / "sums.py").write_text("def after_taking(stones, move): return stones - move - 1")
    (folder / "stones.txt").write_text("13")
    (folder / "positions.csv").write_text("moves,best\n,0\n")
    (folder / "sweep.toml").write_text(SWEEP)
    (folder / "bot.py").write_text("def last(position): return position.legal[-1]")
    with loopback_cluster() as cluster:

        def add_node(name, **environment):
            return cluster.add_node(1, {"NODE": name, "MARKS": str(marks), **environment}, folder)

        def start(*arguments):
            return cluster.start([sys.executable, *arguments], cwd=folder, stderr=subprocess.PIPE)

        nodes = {name: add_node(name) for name in "ab"}
        yield SimpleNamespace(
            cluster=cluster, folder=folder, marks=marks, nodes=nodes, add_node=add_node, start=start
        )


def wait_for_mark(lab, pattern, command):
    while not any(lab.marks.glob(pattern)):
        assert command.poll() is None, command.communicate()
        time.sleep(0.05)


def settings(values):
    return [f"--set={key}={value}" for key, value in values.items()]


RATED = SETTINGS | {"iterations": 2}
OVERLAPPED = SETTINGS | {"selfplay.overlap": 2, "rating.share": 0}
COMMANDS = {
    "train": ["train", GAME, "--out=rated", *settings(RATED)],
    "overlap": ["train", GAME, "--out=overlapped", *settings(OVERLAPPED | {"iterations": 2})],
    "resume": ["resume", "overlapped", "--iterations=5"],
    "many tasks": [
        "selfplay",
        "rated",
        "--games=1100",
        "--seed=0",
        "--out=many.npz",
        "--set=search.sims=1",
    ],
    "arena": ["arena", GAME, "rated@2", "random", "bot.py:last", "--games=12"],
    "own game": ["train", "game.py", "--out=own", "--iterations=3", "--set=selfplay.games=8"],
}


@pytest.fixture(scope="module")
def report(lab):
    commands = COMMANDS | {"sweep": ["sweep", "sweep.toml", "--out=swept"]}
    process = lab.start("-c", SEVERAL_COMMANDS, lab.cluster.address, json.dumps(commands))
    out, errors = process.communicate()
    assert process.returncode == 0, errors[-3000:]
    return json.loads(out)


def test_the_cluster_has_loopback_alone(lab):
    if not lab.cluster.is_isolated:
        pytest.skip("this machine cannot make a network namespace")
    for node in lab.nodes.values():
        lines = Path(f"/proc/{node.pid}/net/dev").read_text().splitlines()[2:]
        assert [line.split(":")[0].strip() for line in lines if int(line.split()[1])] == ["lo"]
        assert len(Path(f"/proc/{node.pid}/net/route").read_text().splitlines()) <= 1  # the header
        assert f" {lab.folder} " in Path(f"/proc/{node.pid}/mounts").read_text()


def test_training_gives_the_weights_and_ratings_of_a_local_run(lab, report, tmp_path):
    local = azero.train(GAME, out=tmp_path / "rated", overrides=RATED)
    assert outcome(lab.folder / "rated") == outcome(local)
    local = azero.train(GAME, out=tmp_path / "overlapped", overrides=OVERLAPPED, iterations=2)
    assert outcome(lab.folder / "overlapped") == outcome(azero.resume(local, iterations=5))


def test_an_arena_gives_the_local_results(lab, report, monkeypatch, capsys):
    monkeypatch.chdir(lab.folder)
    assert main([*COMMANDS["arena"], "--json", "--workers=1"]) == 0
    assert untimed(json.loads(capsys.readouterr().out)) == untimed(report["arena"]["result"])


def test_weights_go_out_once_a_version(lab, report):
    weights = sum(array.nbytes for array in load_agent(lab.folder / "rated").network.get_weights())
    for name in "many tasks", "arena":  # four tasks, and two pairings
        assert sum(weights <= size < 2 * weights for size in report[name]["sizes"]) == 1


def test_workers_stay_warm_from_one_iteration_to_the_next(lab, report):
    """Each worker loads the game for the training, and for each run of the sweep."""
    loads = [mark.name.split("-") for mark in lab.marks.glob("*-played-*")]
    assert len({pid for _, _, pid, _ in loads}) <= 2 < len(loads) <= 6


def test_a_sweep_brings_home_the_runs_that_it_would_train_here(lab, report, tmp_path, capsys):
    command = ["sweep", str(lab.folder / "sweep.toml"), "--json", "--workers=1", "--out"]
    assert main([*command, str(tmp_path)]) == 0
    local, remote = json.loads(capsys.readouterr().out), report["sweep"]["result"]
    assert local["ranking"] == remote["ranking"]
    for here, there in zip(local["runs"], remote["runs"], strict=True):
        here, there = Path(here["run"]), lab.folder / there["run"]
        assert outcome(here) == outcome(there)
        assert {path.name for path in here.rglob("*")} == {path.name for path in there.rglob("*")}


@pytest.mark.slow
def test_self_play_gives_the_local_examples_when_a_node_dies_and_one_joins(lab, tmp_path):
    command = [
        "selfplay",
        str(lab.folder / "game.py"),
        "--games=200",
        "--seed=0",
        "--set=search.sims=4",
    ]
    (lab.marks / "hold").touch()
    ray = "--json", "--out=remote.npz", "--ray", lab.cluster.address
    process = lab.start("-m", "azero", *command, *ray)
    for name in "ab":
        wait_for_mark(lab, f"{name}-stalled", process)
    lab.cluster.kill(lab.nodes["a"])
    lab.add_node("c")
    wait_for_mark(lab, "c-played-*", process)
    (lab.marks / "hold").unlink()
    out, errors = process.communicate()
    assert process.returncode == 0, errors
    assert json.loads(out)["games"] == 200  # and nothing of Ray's is in the output

    assert main([*command, "--workers=1", f"--out={tmp_path / 'local.npz'}"]) == 0
    with np.load(tmp_path / "local.npz") as local, np.load(lab.folder / "remote.npz") as remote:
        np.testing.assert_equal(dict(remote), dict(local))


@pytest.mark.slow
def test_a_node_with_another_azero_is_named_before_anything_is_written(lab, tmp_path):
    (tmp_path / "azero-9.9.dist-info").mkdir()
    (tmp_path / "azero-9.9.dist-info/METADATA").write_text("Name: azero\nVersion: 9.9\n")
    node = lab.add_node("d", PYTHONPATH=str(tmp_path))
    process = lab.start("-m", "azero", "train", GAME, "--out=never", "--ray", "auto")
    errors = process.communicate()[1]
    lab.cluster.kill(node)
    assert process.returncode == 2
    assert errors.startswith("azero: The node at 127.0.0.1 has azero 9.9 ")
    assert not (lab.folder / "never").exists()
