import json

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.cli import main
from azero.training.diagnosis.verdict import diagnose
from azero.training.evaluation.metrics import describe_held_out
from azero.training.run import open_run
from azero.training.settings.request import load_config
from azero.training.storage.metrics_log import read_metrics
from tests.training.test_loop import SMALL, weights

SETTINGS = {key: SMALL[key] for key in SMALL if key != "selfplay.games"}
SETTINGS |= {"workers": 1, "training.schedule": "constant", "rating.share": 0}


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("games") / "games.npz"
    assert (
        main(
            [
                "selfplay",
                "connect4",
                "--games=12",
                "--seed=0",
                "--set=selfplay.opening=0",
                f"--out={path}",
            ]
        )
        == 0
    )
    return path


def train(folder, examples, iterations):
    return azero.train(
        "connect4", out=folder, iterations=iterations, examples=examples, overrides=SETTINGS
    )


def test_training_on_a_few_games_stops_with_its_best_model(games, tmp_path):
    losses = [line["held_out_loss"] for line in read_metrics(train(tmp_path / "a", games, 50))]
    assert len(losses) == np.argmin(losses) + 4 < 50
    with open_run(tmp_path / "a", {}) as run:
        saved = describe_held_out(load_agent(run.folder).freeze(), run.state.validation.examples)
    assert saved["held_out_loss"] == pytest.approx(min(losses))
    resumed = azero.resume(train(tmp_path / "b", games, 2), iterations=50)
    assert (weights(resumed), len(read_metrics(resumed))) == (weights(tmp_path / "a"), len(losses))


def test_results_that_can_only_be_learnt_by_heart_are_called_overfitting(games, tmp_path, capsys):
    arrays = dict(np.load(games))
    arrays["v"] = np.where(arrays["game_id"] < 10, 1, -1).astype(arrays["v"].dtype)
    np.savez(tmp_path / "odd.npz", **arrays)
    assert main(["resume", str(train(tmp_path / "run", tmp_path / "odd.npz", 50)), "--json"]) == 0
    assert "held-out" in json.loads(capsys.readouterr().out)["diagnosis"]["problems"]["overfitting"]


def test_a_few_held_out_examples_cannot_show_health(games, tmp_path):
    run = train(tmp_path / "run", games, 1)
    config, (line,) = load_config(run / "config.toml"), read_metrics(run)
    line |= {
        "policy_loss": 0.5,
        "value_loss": 0.1,
        "held_out_loss": 0.7,
        "held_out_value_loss": 0.1,
    }
    count = np.sum(np.load(games)["game_id"] >= 10)
    assert diagnose(config, [line]).summary.endswith(
        f"200 held-out examples, and there are {count}."
    )
    assert diagnose(config, [line | {"held_out_examples": 200}]).summary.startswith("Healthy")


@pytest.mark.parametrize("has_ids", [True, False])
def test_whole_games_are_held_out_if_the_file_tells_them_apart(games, tmp_path, has_ids):
    arrays = dict(np.load(games))
    order = np.random.default_rng(0).permutation(len(arrays["v"]))
    names = ["board", "pi", "v", *["game_id"] * has_ids]
    np.savez(tmp_path / "mixed.npz", **{name: arrays[name][order] for name in names})
    starts = ~arrays["board"][..., :2].any(axis=(1, 2, 3))
    np.testing.assert_array_equal(arrays["game_id"], np.cumsum(starts) - 1)
    rows = order[arrays["game_id"][order] >= 10] if has_ids else order[-(len(order) // 10) :]
    with open_run(train(tmp_path / "run", tmp_path / "mixed.npz", 1), {}) as run:
        np.testing.assert_array_equal(run.state.validation.examples.boards, arrays["board"][rows])
        assert len(run.state.replay) == len(order) - len(rows)
