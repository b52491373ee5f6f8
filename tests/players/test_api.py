import pytest

import azero
from tests.toy_games import Bet, bet


def test_a_position_by_names_or_numbers():
    start = azero.Position("tictactoe")
    won = azero.Position("tictactoe", [0, "A2", 1, "b2"]).play("c1")
    assert (start.to_play, start.result, start.moves, len(start.legal)) == (0, None, [], 9)
    assert (won.to_play, won.result, won.legal) == (azero.OVER, [1, -1], [])
    assert won.moves == ["a1", "a2", "b1", "b2", "c1"]
    for move in (9, -1, "d1"):
        with pytest.raises(azero.InputError, match=str(move)):
            start.play(move)


def test_a_position_with_chance():
    position = azero.Position(bet, [0.5, "bet"])
    assert (position.to_play, position.state) == (azero.CHANCE, (0.5, 1))
    assert position.chances == {"heads": 0.5, "tails": 0.5}
    assert position.play("Heads").play("tails").result == [-1]


def test_an_outcome_may_be_a_tuple_and_may_be_listed_twice():
    class Twice(Bet):
        offers = ((1, 2), (1, 2))

    assert azero.Position(Twice).chances == {"1-2": 1}
    assert azero.Position(Twice, [(1, 2)]).moves == ["1-2"]


def test_a_loaded_model_draws_with_itself(trained_run):
    player = azero.load_player(trained_run, sims=200)
    position = azero.Position(player.game)
    while position.result is None:
        position = position.play(player.move(position))
    assert position.result == [0, 0]
    assert player.analyze("a1 a2 b1 b2").values == [1, -1]
    with pytest.raises(azero.InputError, match="is for the game connect4"):
        player.move(azero.Position("connect4"))


def test_baselines_need_a_game_and_follow_their_seed():
    with pytest.raises(azero.InputError, match="needs a game"):
        azero.load_player("random")
    players = [azero.load_player("random", "xo7", seed=seed) for seed in (1, 1, 2)]
    first, again, other = ([player.move() for _ in range(5)] for player in players)
    assert first == again != other
    assert len(set(first)) > 1
    assert azero.load_player("mcts@50", bet).move("-0.9") == "bet"
