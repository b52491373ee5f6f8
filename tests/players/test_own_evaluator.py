import json

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.cli import main
from tests.toy_games import dice, fake_network

FLAT = """
import numpy as np

class Flat:
    def __init__(self, value=0.0):
        self.value = value

    def __call__(self, boards):
        return np.zeros((len(boards), 9)), np.full(len(boards), self.value)
"""


def flat(boards):
    return np.zeros((len(boards), 7)), np.zeros(len(boards))


@pytest.mark.parametrize("sims", [0, 30, 500])
def test_a_models_network_gives_the_models_analysis(tmp_path, sims):
    settings = {"training.symmetries": False, "selfplay.games": 4, "rating.share": 0}
    settings |= {"search.candidates": 0}
    run = azero.train("tictactoe", out=tmp_path, iterations=1, workers=1, overrides=settings)
    position = azero.Position("tictactoe", "a1")
    found = azero.search(position, load_agent(run).freeze(), sims=sims)
    assert found == azero.load_player(run, sims=sims).analyze(position)


@pytest.mark.parametrize("game", ["connect4", "examples/draughts.py"])
def test_positions_searched_together_get_what_each_gets_alone(game):
    positions = [azero.Position(game)]
    for ply in range(20):
        positions.append(positions[-1].play(positions[-1].legal[ply % len(positions[-1].legal)]))
    positions = [each for each in positions if each.result is None]
    network = fake_network(positions[0].game)
    alone = [azero.search(each, network, sims=20) for each in positions]
    assert azero.search(positions, network, sims=20) == alone


def test_the_seed_decides_the_noise_and_the_rolls():
    def outcomes(position, **options):
        network = fake_network(position.game)
        found = [azero.search(position, network, sims=5, seed=s % 6, **options) for s in range(12)]
        assert found[:6] == found[6:]
        return len(set(map(repr, found)))

    assert outcomes(azero.Position("connect4")) == 1
    assert outcomes(azero.Position("connect4"), explore=True) > 1
    position = azero.Position(dice)
    while position.to_play == azero.CHANCE:
        position = position.play(position.legal[0])
    assert outcomes(position) > 1


def test_minus_infinity_masks_a_move():
    def only_the_edge(boards):
        return np.tile([0] + 6 * [-np.inf], (len(boards), 1)), np.zeros(len(boards))

    assert azero.search(azero.Position("connect4"), only_the_edge, sims=0).moves[0].prior == 1


@pytest.mark.parametrize(
    ("evaluate", "message"),
    [
        (lambda boards: flat(boards)[0], "must give .logits, values."),
        (lambda boards: flat(boards)[::-1], r"logits of shape \(1, 7\)"),
        (lambda boards: (flat(boards)[0] + np.nan, [0]), "NaN"),
        (lambda boards: (flat(boards)[0], [1.5]), "not between -1 and 1"),
        (lambda boards: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_wrong_answer_is_named(evaluate, message):
    with pytest.raises(azero.RulesError, match=message):
        azero.search(azero.Position("connect4"), evaluate)


def test_wrong_arguments_are_named():
    start = azero.Position("connect4")
    for position, options, message in [
        ("4 4", {}, "takes an `azero.Position`"),
        ([start, azero.Position("xo7")], {}, "xo"),
        (azero.Position("connect4", "1 2 1 2 1 2 1"), {}, "is over"),
        (start, {"sim": 3}, "Unknown setting 'sim'"),
        (start, {"sims": -1}, "'sims' cannot be -1"),
        (azero.Position("openspiel:kuhn_poker", [0, 1]), {}, "would see"),
    ]:
        with pytest.raises(azero.InputError, match=message):
            azero.search(position, flat, **options)


def test_it_plays_in_the_arena_on_any_number_of_workers(tmp_path, capsys):
    (tmp_path / "flat.py").write_text(FLAT)
    player = f"search:{tmp_path / 'flat.py'}:Flat(value=0.1)@300"
    scores = []
    for workers in "1", "2":
        arguments = ["tictactoe", player, "random", "--games", "20", "--opening", "0", "--json"]
        assert main(["arena", *arguments, "--workers", workers]) == 0
        scores.append(json.loads(capsys.readouterr().out)["players"][0]["score"])
    assert scores[0] == scores[1] > 0.8
