import json
import subprocess
import sys

import numpy as np
import pytest

import azero
from azero.cli import main
from azero.export.onnx import export_agent
from azero.game.batch import move_names
from azero.game.openings import random_openings
from examples import play_onnx
from tests.play.conftest import untrained


def exported(game, folder):
    """With weights far from their start, so that its moves are not ties."""
    agent, rng = untrained(game), np.random.default_rng(0)
    for weight in agent.network.trainable_weights:
        weight.value[...] += rng.normal(0, 0.1, weight.value.shape)
    agent.save(folder / "model.safetensors")
    export_agent(agent, folder / "model.onnx")
    return play_onnx.Network(str(folder / "model.onnx")), azero.load_player(folder, game, sims=0)


def test_onnx_runtime_alone_plays_connect_four_as_the_raw_policy_does(tmp_path):
    network, player = exported("connect4", tmp_path)
    assert network.largest_error() < 1e-4
    for history in random_openings(player.game, np.arange(20) % 6, np.arange(20)).histories:
        position = azero.Position(player.game, opening := move_names(player.game, history))
        while position.result is None:
            position = position.play(player.move(position))
        assert network.play_on(opening) == position.moves
    hide = (
        "import sys, runpy; sys.modules['azero'] = None; "
        "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    )
    command = [sys.executable, "-c", hide, play_onnx.__file__, tmp_path / "model.onnx", *opening]
    assert subprocess.check_output(command, text=True).splitlines()[1].split() == position.moves


@pytest.mark.parametrize(
    "game", ["hex(4)", "dots(2,2)", "tests.toy_games:Nim", "tests.toy_games:Bet"]
)
def test_the_metadata_is_enough_to_find_each_move(game, tmp_path):
    network, player = exported(game, tmp_path)
    about = network.about
    assert network.largest_error() < 1e-4
    assert len(about["input"]["planes"]) == about["input"]["shape"][-1]
    for sample in about["samples"]:
        view = about["views"][sample["to_play"]] if about["views"] else about
        logits, value = network.run(sample["board"])
        scores, expected = (
            dict(zip(view["moves"], logits, strict=True)),
            player.analyze(sample["moves"]),
        )
        assert max(sample["legal"], key=scores.get) == sample["best"] == expected.best
        assert value[0] == pytest.approx(expected.value, abs=1e-4)
        if about["views"]:
            empty = np.array([name in sample["legal"] for name in about["moves"]])
            assert (np.array(sample["board"])[..., 2].ravel() == empty[view["cells"]]).all()


def test_the_command(trained_run, tmp_path, capsys):
    assert main(["export", str(trained_run), str(tmp_path / "a/b.onnx"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == play_onnx.Network(tmp_path / "a/b.onnx").about
    assert main(["export", str(trained_run), str(trained_run / "model.safetensors")]) == 2
