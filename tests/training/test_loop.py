import gc
import json
import sys
import time
import traceback
import tracemalloc

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.arena.scoring import Labelled, accuracy
from azero.players.search import model_player
from azero.training import loop
from azero.training.api import start_run
from azero.training.run import open_run
from azero.training.selfplay import fused
from azero.training.settings.request import load_config
from tests.toy_games import best_moves

SMALL = {
    "network.blocks": 2,
    "network.channels": 8,
    "search.sims": 24,
    "selfplay.games": 12,
    "training.batch_size": 32,
}
UNRATED = {"rating.share": 0}


def train(folder, iterations=3, game="xo(5,5,4)", **overrides):
    return azero.train(
        game, out=folder, overrides=SMALL | {"iterations": iterations, "workers": 2} | overrides
    )


def weights(folder):
    return b"".join(weight.tobytes() for weight in load_agent(folder).network.get_weights())


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def baselines(tmp_path_factory):
    kinds = "gumbel", "puct"
    return {
        kind: weights(train(tmp_path_factory.mktemp(kind), **UNRATED, **{"search.kind": kind}))
        for kind in kinds
    }


def test_self_play_learns_tictactoe(trained_run, tictactoe):
    agent, labelled = load_agent(trained_run), Labelled.of_masks(*best_moves(tictactoe))
    assert accuracy(model_player(agent, 0), labelled, 2) > 0.95
    assert accuracy(model_player(agent, 100), labelled, 2) > 0.998


def test_the_classic_preset_runs_and_its_losses_fall(tmp_path):
    overrides = {"game": "xo(5,5,3)"}  # in the preset's own game, early games are all drawn
    lines = metrics(azero.train("xo7-classic", out=tmp_path, iterations=6, overrides=overrides))
    assert lines[-1]["policy_loss"] < 0.9 * lines[-1]["uniform_policy_loss"]
    assert lines[-1]["value_loss"] < lines[0]["value_loss"]


def test_a_move_is_at_most_twelve_frames_from_the_loop_to_a_kernel(tmp_path, monkeypatch):
    stacks, advance = [], fused._play

    def watched(*arguments):
        names = [frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe())]
        if "_work" in names and "learn" in names:
            stacks.append(names[: names.index("learn") + 1])
        return advance(*arguments)

    monkeypatch.setattr(fused, "_play", watched)
    train(tmp_path, 1)
    assert max(map(len, stacks)) <= 12


def test_the_same_seed_gives_the_same_weights(baselines, tmp_path):
    assert weights(train(tmp_path)) == baselines["gumbel"]


CHANGES = {
    "game": "xo(5,5,3)",
    "seed": 1,
    "iterations": 2,
    "growth": [{"examples": 1, "blocks": 3}],
    "network.kind": "classic",
    "network.blocks": 1,
    "network.channels": 9,
    "network.policy_channels": 0,
    "search.kind": "puct",
    "search.sims": 25,
    "search.solver": False,
    "search.dirichlet_alpha": 0.1,
    "search.candidates": 3,
    "search.value_scale": 0.1,
    "search.temperature": 2.0,
    "search.leaves": 4,
    "search.exploration": 5.0,
    "search.noise": 0.0,
    "search.sampled_moves": 0,
    "selfplay.games": 13,
    "selfplay.opening": 1,
    "selfplay.restarts": 0,
    "selfplay.candidates": 9,
    "selfplay.result_weight": 0.1,
    "selfplay.proofs": 5,
    "selfplay.overlap": 1,
    "selfplay.cache_mb": 0,  # the cache evaluates one turn of each board
    "training.optimizer": "rmsprop",
    "training.momentum": 0.5,
    "training.learning_rate": 0.1,
    "training.schedule": "constant",
    "training.batch_size": 33,
    "training.weight_decay": 0.5,
    "training.value_weight": 3.0,
    "training.reuse": 9.0,
    "training.symmetries": False,
    "training.foresight": 0,
    "training.outlook": False,
    "training.average": 0,
}
FOR_PUCT = "search.leaves", "search.exploration", "search.noise", "search.sampled_moves"
FOR_PUCT += ("search.dirichlet_alpha",)


@pytest.mark.parametrize("key", CHANGES)
@pytest.mark.slow
def test_each_setting_reaches_the_weights(baselines, tmp_path, key):
    kind = "puct" if key in FOR_PUCT else "gumbel"
    changed = UNRATED | {"search.kind": kind, key: CHANGES[key]}
    assert weights(train(tmp_path, **changed)) != baselines[kind]


@pytest.mark.parametrize("limit", [{"training.replay_size": 1}, {"training.window": 0.01}])
def test_the_limits_of_the_replay_reach_the_weights_once_they_bind(tmp_path, limit):
    whole = UNRATED | {"training.window": 1}
    small = train(tmp_path / "small", 2, **whole | limit)
    assert weights(small) != weights(train(tmp_path / "large", 2, **whole))


def test_no_setting_is_left_out_of_that():
    keys = load_config("xo7", {"iterations": 1}).values().keys()
    tested_elsewhere = {
        "device",
        "tensorboard",
        "starts",
        "training.value_boost",
        "network.normalize_inputs",
        "search.puct_from",
        "selfplay.quantize",
        "selfplay.skip_decided",
        "training.equivariant",
        "search.result_centre",
        "search.result_factor",
        "training.holdout",
        "training.patience",
        "training.reuse_range",
        "training.method",
        "training.entropy",
        "training.magnet",
        "selfplay.rounds",
        *(key for key in keys if key.startswith("rating.")),
    }
    assert keys - CHANGES.keys() - tested_elsewhere == {
        "format_version",
        "workers",
        "selfplay.parallel",
        "training.replay_size",
        "training.window",
    }


def test_a_budget_in_minutes_follows_the_clock(tmp_path, monkeypatch):
    ticks = iter(np.arange(0, 1e3, 0.01))
    monkeypatch.setattr(time, "perf_counter", lambda: float(next(ticks)))
    azero.train("tictactoe", out=tmp_path, minutes=0.5, workers=1, overrides=SMALL)
    lines = metrics(tmp_path)
    with open_run(tmp_path, {}) as run:
        assert 29.1 <= run.state.seconds < 30  # the rest is for the final model's matches
    assert lines[-1]["learning_rate"] < lines[0]["learning_rate"] / 2


def traced_bytes():
    gc.collect()
    sys._clear_type_cache()  # which keeps thousands of the names that C code looks up
    return tracemalloc.get_traced_memory()[0]


@pytest.mark.slow
def test_memory_and_disk_stop_growing_once_the_replay_is_full(tmp_path):
    """A leak shows in every stretch of a run, and a table that Python rebuilds in only one."""
    overrides = SMALL | {
        "iterations": 48,
        "workers": 2,
        "search.sims": 4,
        "rating.share": 0,
        "training.replay_size": 200,
    }
    tracemalloc.start()
    try:
        with start_run("tictactoe", tmp_path, overrides) as run:
            used = [traced_bytes() for line in loop.learn(run) if line["iteration"] % 12 == 0]
    finally:
        tracemalloc.stop()
    assert np.diff(used).min() < 12 * 1000  # an iteration's examples take about 7,000 bytes
    assert len(list((tmp_path / "checkpoints").iterdir())) < 12


def test_a_loss_that_is_not_finite_is_never_saved(tmp_path):
    examples = [(np.full((3, 3, 3), 3e38), np.full(9, 1 / 9), 0)]
    with pytest.raises(FloatingPointError, match=r"not finite.*observations reach 3e\+38"):
        azero.train("tictactoe", out=tmp_path, iterations=1, examples=examples)
    assert all(np.isfinite(weight).all() for weight in load_agent(tmp_path).network.get_weights())


def test_a_weight_that_is_not_finite_is_never_saved(tmp_path):
    """The loss of a training step does not depend on batch norm's moving statistics."""
    with start_run("tictactoe", tmp_path, SMALL | {"iterations": 2}) as run:
        iterations = loop.learn(run)
        next(iterations)
        before = weights(tmp_path)
        run.state.networks.learner.network.get_layer("stem_norm").moving_variance.value[0] = np.inf
        with pytest.raises(FloatingPointError, match=r"learning_rate .* stays at iteration 1"):
            next(iterations)
    assert weights(tmp_path) == before
    assert len(metrics(azero.resume(tmp_path))) == 2
