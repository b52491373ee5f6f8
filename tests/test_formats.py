"""Files as earlier releases wrote them. They are never made again: a new version gets a folder."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

import azero
from azero import nn
from azero.agent.agent import load_agent
from azero.cli import main
from azero.core import files
from azero.players.api import LoadedPlayer
from azero.players.search import model_player
from azero.training.data.example_files import read_examples
from azero.training.run import open_run
from azero.training.storage.metrics_log import read_metrics

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(params=range(1, files.FORMAT_VERSION + 1))
def stored(request, tmp_path):
    folder = shutil.copytree(FORMATS / str(request.param), tmp_path / "stored")
    return folder, json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("name", ["", "checkpoints/iteration-000000002.safetensors"])
def test_a_model_gives_the_same_answers(stored, name):
    folder, expected = stored
    # The answers are for the board as search shows it to the network: turned by the cache.
    player = model_player(load_agent(folder / "run" / name), sims=1)
    unsearched = replace(player, settings=msgspec.structs.replace(player.settings, sims=0))
    analysis = LoadedPlayer(unsearched, seed=0).analyze("a1 b2")
    assert {move.move: move.prior for move in analysis.moves} == pytest.approx(
        expected["priors"], abs=1e-5
    )
    assert analysis.value == pytest.approx(expected["value"], abs=1e-5)


def test_the_raw_policy_of_a_model_is_its_networks(stored):
    run = stored[0] / "run"
    analysis, agent = azero.load_player(run, sims=0).analyze("a1 b2"), load_agent(run)
    policy, value = agent.network(azero.Position(agent.game, "a1 b2")._batch.observe())
    shares = policy[0, [agent.game.names.actions[move.move] for move in analysis.moves]]
    assert [move.prior for move in analysis.moves] == pytest.approx(shares / shares.sum(), abs=1e-5)
    assert analysis.value == pytest.approx(value[0, 0], abs=1e-5)


def test_a_run_opens_whole_and_goes_on(stored, caplog):
    folder, expected = stored
    with open_run(folder / "run", {}) as run:
        steps = run.state.networks.learner.network.optimizer.iterations
        assert [run.state.iteration, steps, len(run.state.replay)] == expected[
            "iteration, steps, replay"
        ]
    history = read_metrics(azero.resume(folder / "run", iterations=3))
    assert [line["loss"] for line in history[:-1]] == expected["losses"]
    assert 2 in [match["opponent"] for match in history[-1]["matches"]]
    assert main(["report", str(folder / "run"), "--out", str(folder / "page.html")]) == 0
    assert not caplog.text


def test_examples_open(stored):
    folder, expected = stored
    examples = read_examples(folder / "examples.npz", load_agent(folder / "run").game)
    assert examples.values[:, 0].tolist() == expected["v"]
    assert examples.move_counts.tolist() == examples.boards[..., 2].sum(axis=(1, 2)).tolist()


def test_a_network_opens_with_its_optimizer(stored):
    folder, expected = stored
    model, x = nn.load_model(folder / "network.safetensors"), np.eye(3)
    model.train_on_batch(x, x[:, :2])
    np.testing.assert_allclose(model(x), expected["network after a further step"], atol=1e-5)
