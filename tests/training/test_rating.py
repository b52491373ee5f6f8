import json

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import azero
from azero.training import loop
from azero.training.api import start_run
from azero.training.evaluation.curve import fit_curve
from azero.training.storage.metrics_log import read_metrics
from tests.training.test_loop import SMALL, train, weights

OFTEN = {"rating.share": 1.0, "rating.sims": 8, "selfplay.games": 48}


def test_rating_keeps_to_its_share_and_changes_no_weight(tmp_path):
    settings = {"selfplay.games": 100, "search.sims": 4, "rating.sims": 8}
    rated = train(tmp_path / "on", 9, "tictactoe", **settings, **{"rating.share": 0.2})
    plain = train(tmp_path / "off", 9, "tictactoe", **settings, **{"rating.share": 0})
    assert weights(rated) == weights(plain)
    history = read_metrics(rated)
    assert [line["iteration"] for line in history if "elo" in line] == [2, 6, 9]
    assert sum(line.get("rating_games", 0) for line in history[:-1]) == 72
    assert [m["opponent"] for m in history[5]["matches"]] == ["mcts@100", 2]
    assert fit_curve(history).rating(-1).elo == pytest.approx(history[-1]["elo"])
    assert fit_curve(read_metrics(plain)) is None
    assert not list(plain.glob("checkpoints/model-*"))


def test_checkpoints_and_rated_models_play(tmp_path):
    run = train(tmp_path, 2, **OFTEN)
    for name in ("iteration-000000002", "model-000000002"):
        assert weights(run / "checkpoints" / f"{name}.safetensors") == weights(run)


def test_a_network_plays_only_once_it_has_passed_the_gate(tmp_path):
    shut = train(tmp_path / "shut", 2, **{"rating.gate": 1.0})
    assert [line["promoted"] for line in read_metrics(shut)] == [False, False]
    with start_run("xo(5,5,4)", untrained := tmp_path / "new", SMALL):
        pass
    assert (
        weights(shut)
        == weights(untrained)
        != weights(shut / "checkpoints/iteration-000000002.safetensors")
    )
    wide = train(tmp_path / "wide", 2, **{"rating.gate": 0.01, "rating.gate_games": 10})
    assert weights(wide) == weights(train(tmp_path / "none", 2))
    assert all(20 * line["gate_score"] % 1 < 1e-9 for line in read_metrics(wide))


@pytest.mark.slow
def test_a_resumed_run_rates_gates_and_logs_as_an_unbroken_one(tmp_path):
    settings = SMALL | OFTEN | {"rating.gate": 0.55, "rating.gate_games": 8, "tensorboard": True}
    whole = train(tmp_path / "whole", 4, **settings)
    settings |= {"iterations": 4, "workers": 2}
    with start_run("xo(5,5,4)", tmp_path / "broken", settings) as run:
        iterations = loop.learn(run)
        next(iterations), next(iterations)
        run.files.metrics.add({"iteration": 3, "loss": 9.0})  # as if it was killed before the save
    broken = azero.resume(run.folder)
    assert weights(broken) == weights(whole)
    for key in ("matches", "gate_score", "fresh_loss"):
        assert [line[key] for line in read_metrics(broken)] == [
            line[key] for line in read_metrics(whole)
        ]
    events = EventAccumulator(str(broken / "tensorboard")).Reload()
    logged = [(event.step, event.value) for event in events.Scalars("loss")]
    assert logged == [(line["iteration"], np.float32(line["loss"])) for line in read_metrics(whole)]
    assert {"elo", "results_by_seat/1"} <= set(events.Tags()["scalars"])


def test_labelled_positions_are_scored_from_beside_the_config(tmp_path):
    (tmp_path / "two.csv").write_text("moves,best\na1 b1 a2 a3 b2 c2 c1 c3,b3\n")
    (tmp_path / "run.toml").write_text('extends = "tictactoe"\nrating.positions = "two.csv"')
    run = azero.train(tmp_path / "run.toml", out=tmp_path / "run", iterations=1, overrides=SMALL)
    assert json.loads((run / "metrics.jsonl").read_text())["accuracy"] == 1


def test_the_measures_of_games_that_are_known(tmp_path):
    still = {
        "search.kind": "puct",
        "search.noise": 0,
        "search.sampled_moves": 0,
        "selfplay.opening": 0,
    }
    (line,) = read_metrics(train(tmp_path, 1, "xo7-slide(max_moves=4)", **still))
    assert (line["game_length"], line["draw_rate"], line["move_limit_rate"]) == (4, 1, 1)
    assert line["distinct_games"] == line["distinct_positions"] == pytest.approx(1 / 12)
    assert line["results_by_seat"] == [0, 0]
    assert line["policy_entropy"] == pytest.approx(1, abs=0.02)  # an untrained policy is flat
