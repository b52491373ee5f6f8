"""No player reads what its seat cannot see."""

from collections import Counter

import pytest

import azero
from azero.cli import main
from azero.players.levels import LEVELS
from tests.export.test_web import shaken
from tests.play.conftest import untrained
from tests.secret_games import LIARS_DICE

KUHN = "tests.secret_games:Kuhn"
# Lines that the mover cannot tell apart. In each, a look ahead would find another best move.
ALIKE = {
    KUHN: ["jack-queen b", "king-queen b"],
    "tests.secret_games:Bids": ["0 1 1", "0 1 2"],
    "tests.odd_games:Guess": ["0", "1"],
    LIARS_DICE: ["2 3 4 5 5 5 3x5 4x5", "2 3 4 5 5 1 3x5 4x5", "2 3 4 6 6 6 3x5 4x5"],
}


def saved(game, folder):
    agent = untrained(game)
    shaken(agent.network)
    agent.save(path := folder / "model.safetensors")
    return path


@pytest.mark.parametrize("game", ALIKE, ids=["kuhn", "bids", "guess", "dice"])
def test_states_that_look_alike_get_the_same_moves_and_analysis(game, tmp_path):
    path = saved(game, tmp_path)
    for strength in [*LEVELS, "0", "1000", "20ms"]:
        answers = []
        for moves in ALIKE[game]:
            player = azero.load_player(f"{path}@{strength}", game, seed=5)
            answers.append(([player.move(moves) for _ in range(20)], player.analyze(moves)))
        assert all(answer == answers[0] for answer in answers)
        assert not any(move.proven or move.visits for move in answers[0][1].moves)


def test_moves_are_drawn_by_their_priors_and_a_low_level_flattens_those(tmp_path):
    agent = untrained(KUHN)
    agent.network.get_layer("logits").bias.value[:] = [1.5, 0]
    agent.save(path := tmp_path / "model.safetensors")

    def share_of_passes(strength):
        player = azero.load_player(f"{path}@{strength}", KUHN)
        return Counter(player.move("jack-king") for _ in range(1500))["p"] / 1500

    likeliest = azero.load_player(path, KUHN).analyze("jack-king").moves[0]
    assert likeliest[:2] == ("p", pytest.approx(0.82, abs=0.03))
    assert share_of_passes("hard") == pytest.approx(likeliest.prior, abs=0.03)
    assert share_of_passes("beginner") == pytest.approx(0.55, abs=0.04)


@pytest.mark.parametrize("player", ["mcts", "mcts@5", "alphabeta@2", "gtp:true", "uci:true@5"])
def test_a_player_that_would_cheat_is_refused(player):
    with pytest.raises(azero.InputError, match=r"hidden information.*what its seat may not"):
        azero.load_player(player, KUHN)


def test_commands_that_would_use_secrets_are_refused(tmp_path, capsys):
    model = [str(saved(KUHN, tmp_path)), "--game", KUHN]
    games = str(tmp_path / "games.csv")
    assert main(["arena", KUHN, "random", "random", "--games=2", "--save", games]) == 0
    run = ["train", KUHN, "--out", str(tmp_path / "run")]
    for command in (
        ["analyze", *model, "--saved", games],
        [*run, "--set=training.method=search"],
        [*run, "--set=rating.anchor=mcts@10"],
    ):
        assert main(command) == 2
        assert "hidden information" in capsys.readouterr().err
