"""A network that grows, within a run or through `--from`, forgets nothing."""

import dataclasses

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.agent.networks import build_network
from azero.agent.transfer import transfer_weights
from azero.authoring.loading.registry import load_game
from azero.errors import InputError
from azero.training import loop
from azero.training.api import start_run
from azero.training.settings.request import load_config
from tests.settings import network_settings
from tests.training.test_resume import GAME, SETTINGS, outcome

STAGE = {"examples": 1, "blocks": 3, "channels": 16, "sims": 6, "learning_rate": 0.002}
GROWING = SETTINGS | {"growth": [STAGE], "rating.share": 0}


def shaken(spec, blocks, channels):
    """Every weight is far from its starting value, as after training."""
    network = build_network(spec, network_settings(blocks=blocks, channels=channels), seed=0)
    rng = np.random.default_rng(0)
    network.set_weights([w + rng.uniform(-0.2, 0.2, w.shape) for w in network.get_weights()])
    return network


def without_layout():
    return dataclasses.replace(load_game("xo(4,4,3)").spec, layout=None)


@pytest.mark.parametrize("game", ["connect4", "othello(4)", "tests.toy_games:Nim", None])
@pytest.mark.parametrize(("blocks", "channels"), [(1, 8), (3, 8), (1, 16), (2, 13)])
def test_a_larger_network_computes_the_same(game, blocks, channels):
    spec = load_game(game).spec if game else without_layout()
    small = shaken(spec, 1, 8)
    large = build_network(spec, network_settings(blocks=blocks, channels=channels), seed=1)
    transfer_weights(small, large)
    boards = np.random.default_rng(1).random((5, *spec.observation_shape), np.float32)
    for ours, theirs in zip(large(boards), small(boards), strict=True):
        assert np.ptp(theirs, axis=0).max() > 1e-3
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_run_grows_and_trains_its_new_parts(tmp_path):
    agent = load_agent(azero.train(GAME, out=tmp_path, overrides=GROWING))
    assert (agent.config["network"]["channels"], agent.search.sims) == (16, 6)
    assert agent.network.get_layer("block2_b_norm").gamma.value.all()
    assert agent.network.get_layer("cell_logits").kernel.value[8:].any()
    assert load_config(tmp_path / "config.toml").network.channels == 8


@pytest.mark.parametrize("others", [{}, {"selfplay.overlap": 2, "workers": 2, "rating.gate": 0.1}])
@pytest.mark.slow
def test_a_run_that_is_stopped_around_its_growth_ends_as_an_unbroken_one(tmp_path, others):
    settings = GROWING | {"rating.gate_games": 2} | others
    unbroken = outcome(azero.train(GAME, out=tmp_path / "unbroken", overrides=settings))
    for stop in 1, 2:
        with start_run(GAME, tmp_path / str(stop), settings) as run:
            iterations = loop.learn(run)
            for _ in range(stop):
                next(iterations)
            iterations.close()
        assert run.config.network.channels == 8 * stop
        assert outcome(azero.resume(run.folder)) == unbroken


def test_a_stage_that_comes_too_late_waits_for_an_extension(tmp_path):
    azero.train(GAME, out=tmp_path, overrides=GROWING | {"iterations": 1})
    assert load_agent(tmp_path).config["network"]["channels"] == 8
    assert load_agent(azero.resume(tmp_path, iterations=3)).config["network"]["channels"] == 16


def test_a_model_starts_a_run_on_another_board_with_a_larger_network(tmp_path):
    small = azero.train(GAME, out=tmp_path / "small", overrides=SETTINGS | {"iterations": 1})
    wider = {"network.channels": 12}
    with start_run("xo(6,7,4)", tmp_path / "large", wider, start_from=small) as run:
        ours, theirs = run.state.networks.agent.network, load_agent(small).network
    assert ours.input.shape[1:3] == (6, 7)
    for name in "stem", "cell_logits":
        known = theirs.get_layer(name).kernel.value
        assert np.array_equal(
            ours.get_layer(name).kernel.value[tuple(map(slice, known.shape))], known
        )


def test_what_cannot_grow_or_move_is_refused(tmp_path):
    classic = {"network.kind": "classic", "network.channels": 8}
    with pytest.raises(InputError, match="Only a 'resnet' can grow"):
        load_config(GAME, classic | {"growth": [STAGE]})
    with pytest.raises(InputError, match="the limit is"):
        load_config(GAME, {"growth": [{"examples": 9, "blocks": 40, "channels": 512}]})
    with pytest.raises(InputError, match="chanels"):
        load_config(GAME, {"growth": [{"examples": 9, "chanels": 40}]})
    with (
        start_run(GAME, tmp_path / "classic", classic) as run,
        pytest.raises(InputError, match="another size of board"),
    ):
        start_run("xo7", tmp_path / "other", {}, start_from=run.folder)
