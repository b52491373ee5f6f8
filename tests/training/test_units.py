"""A game's units must not matter."""

import json

import numpy as np
import onnxruntime
import pytest

import azero
from azero.cli import main
from azero.game.scales import ResultScale
from azero.training.storage.metrics_log import read_metrics

QUICK = {"selfplay.games": 24, "search.sims": 8, "network.blocks": 1, "network.channels": 16}
QUICK |= {"training.reuse": 16, "training.batch_size": 32, "workers": 1, "rating.share": 0}
BEST = "a3 b1 c2 d2 e3 f1"


def train(folder, options, iterations=4, **arguments):
    game = f"tests.odd_games:Locks({options})"
    return azero.train(game, out=folder, iterations=iterations, overrides=QUICK, **arguments)


def raw_policy_line(run):
    player, moves = azero.load_player(run, sims=0), []
    for _ in range(6):
        moves.append(player.move(moves))
    return " ".join(moves)


@pytest.mark.parametrize("options", ["prize=0.001", "prize=0.01,base=-0.9", "money=1e6"])
def test_the_same_game_is_learnt_in_any_units(tmp_path, options):
    assert raw_policy_line(train(tmp_path, options)) == BEST


def test_a_stated_range_is_reported_in_its_own_units(tmp_path, capsys):
    run = train(tmp_path, "prize=120,base=80,stated=True")
    player = azero.load_player(run, sims=50)
    assert azero.Position(player.game, BEST).result == [200]
    assert azero.Position(player.game, "a1 b1 c1 d1 e1 f1").result == [120]
    assert player.analyze(BEST[:-3]).value == pytest.approx(200, abs=5)
    assert 120 < read_metrics(run)[-1]["results_by_seat"][0] <= 200
    assert main(["arena", player.game.source, f"{run}@0", "random", "--games=4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["players"][0]["result"] == 200


def test_files_and_exports_hold_the_games_own_numbers(tmp_path):
    options, file = "prize=0.001,money=1e6", tmp_path / "games.npz"
    run = train(tmp_path / "run", options)
    assert azero.load_player(run, sims=50).analyze(BEST[:-3]).value == pytest.approx(1e-3, rel=0.1)
    assert main(["selfplay", str(run), "--games=40", "--seed=0", "--out", str(file)]) == 0
    with np.load(file) as saved:
        np.testing.assert_allclose(saved["v"] * 6000, np.round(saved["v"] * 6000), atol=1e-3)
        assert saved["board"].max() > 1e5
    assert raw_policy_line(train(tmp_path / "pupil", options, 1, examples=file)) == BEST
    assert raw_policy_line(train(tmp_path / "heir", options, 1, start_from=run)) == BEST
    assert main(["export", str(run), str(tmp_path / "model.onnx")]) == 0
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for sample in json.loads(session.get_modelmeta().custom_metadata_map["azero"])["samples"]:
        logits, _ = session.run(None, {"board": np.array([sample["board"]], np.float32)})
        np.testing.assert_allclose(logits[0], sample["logits"], atol=1e-3)


def test_a_run_from_before_the_scales_goes_on_without_them(tmp_path):
    unscaled = {
        "search.result_centre": 0,
        "search.result_factor": 1,
        "network.normalize_inputs": False,
    }
    game = "tests.odd_games:Locks(prize=0.001,money=100)"
    run = azero.train(game, out=tmp_path, iterations=1, overrides=QUICK | unscaled)
    newer = "result_centre", "result_factor", "normalize_inputs", "holdout", "patience"
    lines = (run / "config.toml").read_text().splitlines(keepends=True)
    (run / "config.toml").write_text("".join(line for line in lines if not line.startswith(newer)))
    assert read_metrics(azero.resume(run, iterations=2))[-1]["largest_result"] <= 0.00101


def test_a_scale_keeps_the_order_of_results_and_can_be_undone():
    scale, results = ResultScale(0.1, 40), np.linspace(-1, 1, 2001, dtype=np.float32)
    values = scale.to_values(results)
    assert (np.diff(values) > 0).all()
    assert values[[0, -1]].tolist() == [-1, 1]
    np.testing.assert_allclose(scale.to_results(values), results, atol=1e-4)
