import sys

import numpy as np
import pyspiel
import pytest

import azero
from azero.authoring.check.checker import check_rules
from azero.authoring.check.perft import perft
from azero.game.batch import PositionBatch
from tests.toy_games import solve

HEX = "hex(num_rows=3,num_cols=5)"


def test_openspiel_planes_go_last_with_the_side_to_move():
    position = azero.Position("OpenSpiel:Breakthrough(Rows=6, columns=5)", [62])
    assert position.game.spec.name == "openspiel:breakthrough(columns=5,rows=6)"
    (view,) = position._batch.observe()
    theirs = np.reshape(position.state.observation_tensor(1), (3, 6, 5))
    np.testing.assert_array_equal(view[..., :3], theirs.transpose(1, 2, 0))
    assert (view[..., 3:] == [0, 1]).all()


@pytest.mark.parametrize(
    ("name", "shape"),
    [("mancala", (18,)), ("catch", (10, 5, 1)), ("gomoku", (15, 15, 5)), ("pig", (305,))],
)
def test_openspiel_shapes(name, shape):
    assert azero.load_game(f"openspiel:{name}").spec.observation_shape == shape


def test_openspiel_results_are_scaled_by_the_utility_range():
    game = pyspiel.load_game("cliff_walking")
    low, high = game.min_utility(), game.max_utility()
    best = azero.Position("openspiel:cliff_walking", [1, *[0] * 7, 3])
    assert (best.state.returns(), best.result) == ([high], [1])
    fallen = azero.Position("openspiel:cliff_walking", [0])
    assert fallen.result == pytest.approx(
        [np.interp(fallen.state.returns()[0], [low, high], [-1, 1])]
    )


@pytest.mark.parametrize("name", ["pig(players=3,winscore=10)", "clobber", "misere(game=nim())"])
def test_openspiel_games_pass_the_check_and_play_out(name):
    game = azero.load_game(f"openspiel:{name}")
    assert check_rules(game, games=3).problems == []
    assert azero.load_game(game.spec.name).spec.name == game.spec.name
    results = game.playouts(game.initial(40), np.zeros(40, int), np.arange(40))
    assert (results.max(axis=0) == 1).all()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mfg_crowd_modelling", "mean-field"),
        ("morpion_solitaire", "no observation tensor"),
        ("stones_and_gems", "its own random numbers"),
        ("clober", "Did you mean 'clobber'"),
        ("clobber(row=3)", "Did you mean 'rows'"),
        ("clobber(rows=x)", "Wrong type"),
        ("clobber(rows=3", "Missing closing bracket"),
    ],
)
def test_openspiel_refusals(name, message):
    with pytest.raises(azero.InputError, match=message):
        azero.load_game(f"openspiel:{name}")


def test_without_openspiel_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(azero.InputError, match=r"pip install '.\[openspiel\]'"):
        azero.load_game("openspiel:clobber")


class Noughts:
    """With the habits of alpha-zero-general: a spare action, and a tiny number for a draw."""

    def __init__(self, n=3):
        self.n = n

    def getInitBoard(self):
        return np.zeros((self.n, self.n), int)

    def getActionSize(self):
        return self.n**2 + 1

    def getNextState(self, board, player, action):
        board.flat[action] = player
        return board, -player

    def getValidMoves(self, board, player):
        return [*(board.ravel() == 0).astype(int), 0]

    def getGameEnded(self, board, player):
        sums = [*board.sum(0), *board.sum(1), board.trace(), board[::-1].trace()]
        if self.n in np.abs(sums):
            return 1 if self.n * player in sums else -1
        return 0 if 0 in board else 1e-4

    def getCanonicalForm(self, board, player):
        return player * board

    def getSymmetries(self, board, pi):
        grid = np.reshape(pi[:-1], board.shape)
        return [(np.rot90(board, k), [*np.rot90(grid, k).ravel(), pi[-1]]) for k in (1, 2, 3, 4)]


class TakeAgain(Noughts):
    """Its board has planes first. Whoever takes the first cell moves again, and most cells win."""

    def getInitBoard(self):
        return np.zeros((1, 2, 2))

    def getActionSize(self):
        return 5

    def getNextState(self, board, player, action):
        return super().getNextState(board, player, action)[0], player if action == 0 else -player

    def getGameEnded(self, board, player):
        return 0 if 0 in board else np.sign(board.sum() + 0.5 * board.flat[3]) * player

    def getSymmetries(self, board, pi):
        assert np.abs(board).max() <= 1


def test_an_azg_game_is_the_game_that_it_says(tictactoe):
    game = azero.load_game(f"azg:{__name__}:Noughts(3)")
    assert game.spec.symmetries.names == ["same", *(f"getSymmetries[{k}]" for k in range(3))]
    assert perft(game, 4) == [9, 72, 504, 3024]
    assert check_rules(game, games=12).problems == []
    ours = solve(tictactoe)[0][np.arange(0, 4520, 15)]
    for _ in range(3):
        theirs = PositionBatch.replay(game, ours.histories)
        np.testing.assert_array_equal(theirs.status.returns, ours.status.returns)
        ours, theirs = ours[ours.live], theirs[theirs.live]
        np.testing.assert_array_equal(theirs.observe(), ours.observe())
        ours = ours.after_random(np.arange(len(ours)))
    assert azero.Position(game, "0 4 8 1 7 6 2 5 3").result == [0, 0]


def test_an_azg_game_with_extra_turns_and_planes():
    game = azero.load_game(f"azg:{__file__}:TakeAgain")
    assert (game.spec.observation_shape, len(game.spec.symmetries.names)) == ((2, 2, 1), 1)
    assert [azero.Position(game, moves).to_play for moves in ("0", "1", "1 0")] == [0, 1, 1]
    assert azero.Position(game, "1 0 3 2").result == [-1, 1]


def test_a_class_that_is_no_azg_game():
    with pytest.raises(azero.InputError, match="has no `getInitBoard`"):
        azero.load_game("azg:tests.toy_games:Nim")


@pytest.mark.parametrize(
    "name", ["dots_and_boxes(num_rows=3,num_cols=2)", "hex(board_size=3,swap=true)"]
)
def test_openspiel_games_end_by_their_own_rules(name):
    positions = PositionBatch.initial(azero.load_game(f"openspiel:{name}"), 300)
    while len(positions):
        positions = positions.after_random(np.arange(len(positions)) + 1000 * positions.plies)
        assert all(node[0].is_terminal() for node in positions[~positions.live].states)
        positions = positions[positions.live]


def test_openspiel_options_keep_their_case_and_their_spaces():
    for spelling in "twoPlayersOpposite", "TWOPLAYERSOPPOSITE":
        game = azero.load_game(f"openspiel:maedn( {spelling} = false )")
        assert "twoPlayersOpposite=False" in game.spec.name
    spaced = azero.load_game("openspiel:antichess(fen = k7/8/8/8/8/8/8/7K w - - 0 1)")
    assert "(fen=k7/8/8/8/8/8/8/7K w - - 0 1)" in spaced.spec.name


@pytest.mark.parametrize(("name", "rows", "columns"), [("gomoku(size=5)", 5, 5), (HEX, 3, 5)])
def test_a_stone_is_seen_where_openspiel_has_put_it(name, rows, columns):
    start = azero.Position(f"openspiel:{name}")
    (one,), (other,) = (start.play(move)._batch.observe() for move in (0, columns + 2))
    assert one.shape[:2] == (rows, columns)
    assert np.argwhere((one != other).any(axis=2)).tolist() == [[0, 0], [1, 2]]


def test_every_legal_move_of_hangman_is_explained():
    position = azero.Position("openspiel:python_hangman")
    while position.to_play == azero.CHANCE:
        position = position.play(position.legal[0])
    assert position.game.rules.explain(position.state, int(position.legal[0]))
