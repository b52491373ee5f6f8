import numpy as np
import pytest

import azero
from azero import nn
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.learner.learner import Learner
from azero.training.learner.policy_loss import ILLEGAL
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.request import load_config
from azero.training.storage.metrics_log import read_metrics
from tests.settings import untrained_agent

NETWORK = """
import numpy as np
import azero
from azero import nn

def legal(game):
    return [np.isin(np.arange(9), position.legal_values) for position in game.positions]

def build(shape, actions, values):
    board = nn.Input(shape)
    x = nn.Dense(32, activation="relu")(nn.Flatten()(board))
    outputs = {
        "stones": nn.Dense(1)(x),
        "policy": nn.Dense(actions)(x),
        "value": nn.Dense(values, activation="tanh")(x),
        "own": nn.Dense(1)(board),
        "legal": nn.Dense(actions, activation="sigmoid")(x),
    }
    targets = {
        "stones": azero.Target(lambda game: game.observations[..., :2].sum(axis=(1, 2, 3))),
        "own": azero.Target(lambda game: game.observations[..., 0], weight=2),
        "legal": azero.Target(legal, "mse", per_move=True),
    }
    return nn.Model(board, outputs), targets
"""
SMALL = {"selfplay.games": 16, "rating.share": 0, "training.batch_size": 16, "workers": 1}


def settings(folder, text=NETWORK):
    (folder / "heads.py").write_text(text)
    return SMALL | {"network.kind": f"{folder / 'heads.py'}:build"}


def test_targets_turn_with_the_board(tmp_path):
    config = load_config("tictactoe", settings(tmp_path))
    agent = untrained_agent(config)
    learner = Learner(agent, config.training, 1)
    replay = ReplayBuffer(10**6)
    replay.add(0, learner.examples_of(SelfPlay.of(config, agent).play(np.arange(9), 1)))
    for boards, targets, weights in learner.batches.draw(replay, 9, np.random.default_rng(0)):
        np.testing.assert_array_equal(targets["own"], boards[..., :1])
        np.testing.assert_array_equal(targets["legal"], targets["policy"] != ILLEGAL)
        np.testing.assert_array_equal(targets["stones"][:, 0], boards[..., :2].sum(axis=(1, 2, 3)))
        assert weights["stones"].all()


@pytest.mark.parametrize("method", ["search", "gradient"])
def test_they_are_learnt_and_resume_exactly(tmp_path, method):
    own = settings(tmp_path) | {"training.method": method, "training.schedule": "constant"}
    own |= {"training.learning_rate": 0.02}
    whole = azero.train("tictactoe", out=tmp_path / "whole", iterations=4, overrides=own)
    first, *_, last = read_metrics(whole)
    assert all(last[f"{name}_loss"] < first[f"{name}_loss"] for name in ("stones", "own", "legal"))
    halves = azero.train(
        "tictactoe", out=tmp_path / "halves", iterations=4, overrides=own, on_iteration=bool
    )
    models = [nn.load_model(run) for run in (whole, azero.resume(halves))]
    assert all(map(np.array_equal, *(model.get_weights() for model in models)))
    assert len(models[0].outputs) == 5
    assert azero.load_player(whole, sims=20).move("a1 a2 b1 b2") == "c1"


def test_a_run_from_such_a_model_keeps_the_outputs_only_if_their_file_is_named(tmp_path):
    own = settings(tmp_path)
    first = azero.train("tictactoe", out=tmp_path / "first", iterations=1, overrides=own)
    for name, overrides, outputs in ("named", own, 5), ("unnamed", SMALL, 2):
        run = azero.train(
            "tictactoe", out=tmp_path / name, iterations=1, overrides=overrides, start_from=first
        )
        assert len(nn.load_model(run).outputs) == outputs


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("outputs), targets", "outputs)", "'stones' of .* has nothing to learn"),
        ('"own": azero', '"owm": azero', "a target for 'owm'"),
        (", per_move=True", "", "as long as the policy"),
        ("weight=2", "per_move=True", r"needs shape \(9,\)"),
        ("weight=2", "weight=-2", "0 or more"),
        ('"mse"', '"hinge"', "The target 'legal'"),
        ('"stones"', '"fresh"', "'fresh_loss' is a metric"),
        ("[..., 0], w", "[1:, ..., 0], w", "'own' gave shape"),
        ("[..., 0], w", "[..., 0] + np.nan, w", "not finite"),
        ("game.positions", "game.boards", "'legal' raised AttributeError"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    own = settings(tmp_path, NETWORK.replace(old, new))
    with pytest.raises(azero.InputError, match=message):
        azero.train("tictactoe", out=tmp_path / "run", iterations=1, overrides=own)
    assert not (tmp_path / "run").exists()
