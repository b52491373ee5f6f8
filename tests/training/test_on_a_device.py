import json
import pickle
import re
import sys

import numpy as np
import pytest
from array_api_compat import is_cupy_array

import azero
from azero.agent.agent import load_agent
from azero.agent.equivariance import ties_of
from azero.agent.frozen import FrozenNetwork, FrozenOnDevice
from azero.cli import main
from azero.experiments.plan import SweepSettings, Trial
from azero.experiments.ranking import rank_trials
from azero.nn import arrays
from azero.nn.layer import Weight
from azero.nn.optimizers import SOAP
from azero.nn.ties import Ties
from azero.training import loop
from azero.training.api import start_run
from azero.training.cores import split_cores
from azero.training.learner.learner import Learner
from azero.training.run import open_run
from azero.training.settings.request import load_config
from tests.arena.helpers import untimed
from tests.nn.helpers import assert_close
from tests.settings import untrained_agent
from tests.toy_games import dice
from tests.training.test_loop import metrics

GAME = "tictactoe"
TINY = {
    "network.blocks": 1,
    "network.channels": 8,
    "search.sims": 4,
    "selfplay.games": 8,
    "training.batch_size": 16,
    "training.optimizer": "adam",  # in so few steps, rounding decides some of SOAP's bases
    "training.learning_rate": 0.002,
    "rating.share": 0,
    "workers": 1,
    "iterations": 1,
}
FLAGS = [f"--set={key}={value}" for key, value in TINY.items()]


def assert_same_answers(one, other):
    agents = load_agent(one), load_agent(other)
    boards = np.random.default_rng(0).random((20, *agents[0].game.spec.observation_shape), "f")
    for pair in zip(*(each.freeze()(boards) for each in agents), strict=True):
        assert_close(*pair, 0.02)


@pytest.mark.parametrize("game", [GAME, dice])
def test_a_whole_iteration_agrees_with_the_cpu(cuda, tmp_path, game):
    runs = [azero.train(game, out=tmp_path / d, overrides=TINY, device=d) for d in ("cpu", "cuda")]
    (here,), (there,) = map(metrics, runs)
    for key in "positions", "steps", "game_length", "loss", "fresh_loss", "policy_entropy":
        assert there[key] == pytest.approx(here[key], rel=1e-3)
    assert_same_answers(*runs)


def test_a_run_moves_between_devices_with_its_optimizer(cuda, tmp_path):
    settings = TINY | {"selfplay.overlap": 1, "rating.gate": 0.01, "rating.gate_games": 2}
    stays = azero.train(GAME, out=tmp_path / "stays", overrides=settings)
    moves = azero.train(GAME, out=tmp_path / "moves", overrides=settings)
    for total, device in (2, "cuda"), (3, "cpu"):
        azero.resume(stays, iterations=total)
        azero.resume(moves, iterations=total, device=device)
        with open_run(moves, {}) as run:  # which keeps the device
            places = list(map(arrays.device_of, run.state.networks.arrays().values()))
        assert places == [cuda if device == "cuda" else arrays.CPU] * len(places)
    losses = [[line["loss"] for line in metrics(run)] for run in (moves, stays)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert_same_answers(stays, moves)


def test_only_batches_and_results_cross(stand_in, tmp_path, monkeypatch):
    with start_run(GAME, tmp_path, TINY | {"device": "cuda"}) as run:
        list(loop.learn(run))
    predict, sent, fetched = run.state.networks.agent.freeze(), [], []
    asarray, from_dlpack = stand_in.xp.asarray, np.from_dlpack
    monkeypatch.setattr(stand_in.xp, "asarray", lambda a, **o: sent.append(a) or asarray(a, **o))
    monkeypatch.setattr(np, "from_dlpack", lambda a, **o: fetched.append(a) or from_dlpack(a, **o))
    run.state.networks.learner.train(
        run.state.replay, 5, 0.01, np.random.default_rng(0), lambda: False
    )
    assert ({len(array) for array in sent}, fetched) == ({16}, [])
    sent.clear()
    predict(np.zeros((7, 3, 3, 3), np.float32))
    assert [array.shape for array in sent + fetched] == [(7, 3, 3, 3), (7, 9), (7, 1)]


def test_no_network_plays_on_the_cpu(stand_in, tmp_path, monkeypatch):
    kinds, call = set(), FrozenNetwork.__call__
    monkeypatch.setattr(FrozenNetwork, "__call__", lambda f, x: kinds.add(type(f)) or call(f, x))
    settings = TINY | {"rating.share": 1, "rating.sims": 1, "selfplay.games": 40, "iterations": 2}
    run = azero.train(GAME, out=tmp_path, overrides=settings, device="cuda")
    assert 1 in [match["opponent"] for match in metrics(run)[-1]["matches"]]
    trial = Trial("base", load_config(run / "config.toml"), run)
    rank_trials([trial, trial], SweepSettings(base=GAME, games=4, sims=1))
    assert kinds == {FrozenOnDevice}


def test_the_commands_take_the_flag(cuda, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    crossings, put = [], arrays.Device.put
    monkeypatch.setattr(arrays.Device, "put", lambda d, a: crossings.append(d) or put(d, a))

    def run(*command):
        crossings.clear()
        assert main([*command, "--json"]) == 0
        assert (cuda in crossings) == ("--device" in command)
        return json.loads(capsys.readouterr().out)

    run("train", GAME, "--out=run", *FLAGS, "--device", "CUDA")
    for name, flags in ("there", ["--device", "cuda"]), ("here", []):
        run("selfplay", "run", "--games=4", "--seed=0", f"--out={name}.npz", *flags)
    with np.load("there.npz") as there, np.load("here.npz") as here:
        assert_close(there["pi"], here["pi"], 1e-2)
    arena = "arena", GAME, "run@2", "random", "--games=4"
    assert untimed(run(*arena, "--device", "cuda")) == untimed(run(*arena))
    assert main([*arena, "--device=cuda", "--ray=auto"]) == 2


def test_a_cluster_gets_the_network_for_its_cpus(cuda):
    predict = untrained_agent(load_config(GAME, TINY | {"device": "cuda"})).freeze()
    copy, boards = pickle.loads(pickle.dumps(predict)), np.ones((2, 3, 3, 3), np.float32)
    assert type(copy) is not type(predict)
    assert_close(copy(boards)[0], predict(boards)[0], 1e-3)


def test_defaults_follow_the_device_and_settings_win():
    here, there = (load_config("connect4", {"device": device}) for device in ("cpu", "cuda"))
    assert there.training.batch_size > here.training.batch_size
    assert there.resources.parallel > here.resources.parallel
    assert there.selfplay.games > here.selfplay.games
    for game, workers, expected in [
        (GAME, 2, 2),
        (GAME, 16, 15),
        ("tests.odd_games:Locks", 2, 4),
        ("tests.odd_games:Locks", 16, 32),
    ]:
        config = load_config(game, {"device": "cuda", "workers": workers})
        assert split_cores(config, azero.load_game(config.game), False)[1] == expected
    assert load_config(GAME, TINY | {"device": "cuda"}).training.batch_size == 16


@pytest.mark.parametrize(
    "command",
    [
        ["train", GAME, "--out=out"],
        ["selfplay", GAME, "--games=1", "--out=out"],
        ["arena", GAME, "random", "random", "--save=out"],
    ],
)
def test_there_is_no_falling_back_to_the_cpu(stand_in, tmp_path, monkeypatch, capsys, command):
    monkeypatch.undo()  # the stand-in, which has cleared any GPU that was found before
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert main([*command, "--device=cuda"]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("base", "module", "text", "start"),
    [
        (MemoryError, "cupy.cuda.memory", "Out of memory allocating 512 bytes", "is full"),
        (RuntimeError, "cupy_backends.cuda.api.runtime", "cudaErrorMemoryAllocation", "is full"),
        (RuntimeError, "cupy_backends.cuda.libs.cublas", "CUBLAS_STATUS_ALLOC_FAILED", "is full"),
        (RuntimeError, "cupy_backends.cuda.api.runtime", "cudaErrorLaunchFailure", "has failed"),
    ],
)
def test_a_failing_gpu_gives_one_message(
    stand_in, tmp_path, monkeypatch, capsys, base, module, text, start
):
    def fail(*arguments):
        raise type("Error", (base,), {"__module__": module})(text)

    monkeypatch.setattr(Learner, "train", fail)
    assert main(["train", GAME, f"--out={tmp_path}", "--device=cuda", *FLAGS]) == 1
    assert re.search(f"azero: The GPU {start}.*{text}", capsys.readouterr().err)


def test_soap_and_tied_weights_agree_with_the_cpu(cuda):
    shape = 3, 3, 4, 5
    ties = Ties(np.arange(180).reshape(shape) % 170)
    gradients = np.random.default_rng(0).normal(size=(6, *shape)).astype(np.float32)
    results = []
    for device in arrays.CPU, cuda:
        weight = Weight("w", np.zeros(shape, np.float32))
        weight.move_to(device)
        optimizer = SOAP(0.01, epsilon=1e-3)
        optimizer.tie({weight: ties})
        kept = device.put(gradients[0].copy())  # the same array, so that a GPU records a graph
        for gradient in gradients:
            arrays.overwrite(kept, gradient)
            optimizer.apply_gradients([(kept, weight)])
        assert bool(optimizer._graph) == is_cupy_array(kept)
        results.append(arrays.to_numpy(weight.value))
    assert_close(*results, 0.02)
    assert ties.hold_for(results[1])


def test_an_equivariant_run_with_soap_goes_on_on_a_device(cuda, tmp_path):
    settings = TINY | {"training.optimizer": "soap", "network.channels": 16}
    azero.resume(azero.train(GAME, out=tmp_path, overrides=settings), iterations=2, device="cuda")
    agent = load_agent(tmp_path)
    assert len(metrics(tmp_path)) == 2
    assert ties_of(agent.network, agent.game.spec)
