import pickle
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

import azero
from azero.game.moves import choices
from azero.game.values import by_value
from tests.game.test_checker import broken
from tests.game.translation.games import Auction, Snakes
from tests.path_games import DRAUGHTS, FastPawns, Runs
from tests.toy_games import Nim


@pytest.mark.parametrize(
    ("game", "one", "same", "other"),
    [
        ("tictactoe", "a1 b2 c3", "c3 b2 a1", "b2 a1 c3"),
        (DRAUGHTS, "a6-b5 h3-g4 c6-d5", "c6-d5 h3-g4 a6-b5", "a6-b5 h3-g4 e6-d5"),
        (FastPawns, "a3-a2 b1-b2 c3-c2", "c3-c2 b1-b2 a3-a2", "a3-a2"),
        ("openspiel:tic_tac_toe", "0 4 8", "8 4 0", "4 0 8"),
    ],
)
def test_positions_compare_by_value_and_start_from_a_state(game, one, same, other):
    one, same, other = (azero.Position(game, moves) for moves in (one, same, other))
    again = azero.Position(game, state=one.state)
    assert one == same == again != other
    assert len({one, same, again, other}) == 2
    assert (again.moves, again.legal, str(again)) == ([], one.legal, str(one))
    after = again.play(move := one.legal[-1])
    assert (after, after.moves) == (one.play(move), [move])
    np.testing.assert_array_equal(after.observation, one.play(move).observation)
    assert azero.Position(again.game) == azero.Position(game) != "a1"


def test_equal_contents():
    def state(number):
        return SimpleNamespace(board=np.eye(2), seen={1: [number]}, cards={3, 4})

    assert hash(by_value(state(1))) == hash(by_value(state(1)))
    assert by_value(state(1)) == by_value(state(1)) != by_value(state(2))
    assert azero.Position("xo(3,3,3)") != azero.Position("xo(3,3,2)")


def test_a_player_does_not_mix_up_its_tree_with_that_of_another_start():
    player = azero.load_player("mcts@400", "tictactoe")
    player.move("")
    elsewhere = azero.Position("tictactoe", state=azero.Position("tictactoe", "a1 c1").state)
    assert player.move(elsewhere.play("a2").play("c2")) == "a3"
    assert pickle.loads(pickle.dumps(elsewhere.play("a2"))) == elsewhere.play("a2")


def test_a_state_is_copied_and_a_wrong_one_is_refused():
    position = azero.Position(Nim, state=(state := [0, 3]))
    state[1] = 9
    assert position.state == [0, 3]
    assert repr(position) == "Position('Nim(players=3)', '', state=[0, 3])"
    with pytest.raises(azero.InputError, match="cannot use the state 5: `result` raised TypeError"):
        azero.Position(Nim, state=5)
    with pytest.raises(azero.InputError, match=r"has \d+ numbers, not 2"):
        azero.Position("connect4", state=[0, 0])


def test_it_prints_as_its_board_and_gives_its_observation():
    position = azero.Position("tictactoe", "b2 a1")
    assert str(position).splitlines() == ["   a b c", " 1 O . .", " 2 . X .", " 3 . . ."]
    assert position.observation[..., 0].tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert (str(azero.Position(Nim)), azero.Position(Nim)._repr_svg_()) == ("(0, 9)", None)


def test_a_notebook_gets_a_picture_in_which_labels_stay_text():
    rules = broken(Runs, pieces=lambda self, state: [(1, "<b>&"), "</svg>", 0, None, " ", None])
    picture = ElementTree.fromstring(azero.Position(rules)._repr_svg_())
    assert {"<b>&", "</svg>", "a", "2"} <= {text.text for text in picture.iter()}
    assert len(picture.findall("{*}circle")) == 2
    assert len(picture.findall("{*}rect")) == 1 + 5


@pytest.mark.parametrize("rules", [Auction, Snakes, "connect4", "go(size=5)"])
def test_moves_by_value_lead_where_their_names_do(rules):
    """`play` asks the rules directly, and a list of names goes through the batched game."""
    rng = np.random.default_rng(0)
    position = azero.Position(rules)
    names = []
    while position.result is None:
        known = azero.Position(position.game, names)
        assert position.legal == list(choices(known._batch))
        assert (position.to_play, position) == (known._batch.status.to_play[0], known)
        place = rng.integers(len(position.legal))
        names.append(position.legal[place])
        position = position.play(position.legal_values[place])
    assert (position.moves, position.legal_values) == (names, [])
    returns = azero.Position(position.game, names)._batch.status.returns[0]
    assert position.result == pytest.approx(position.game.spec.in_units(returns))
