import numpy as np
import pytest

from azero import InputError, Position
from azero.authoring.check.checker import check_rules
from azero.authoring.check.perft import perft
from azero.authoring.loading.registry import installed_games, load_game
from azero.core.seeds import derive_all, pick_all
from azero.game.batch import PositionBatch
from azero.game.common import playouts_by_steps, wins_by_steps
from azero.game.moves import position_after
from azero.game.openings import random_openings

GAMES = [*sorted(installed_games().keys() - {"hex", "xo"}), "xo(rows=4,cols=6,line=3)"]


def varied_positions(game, count=200):
    lengths = np.arange(count) % min(70, game.spec.max_moves)
    return random_openings(game, lengths, derive_all(0, np.arange(count)))


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("tictactoe", [9, 72, 504, 3024, 15120, 54720, 148176, 200448, 127872]),
        ("connect4", [7, 49, 343, 2401, 16807, 117649, 823536]),
        ("othello", [4, 12, 56, 244, 1396, 8200, 55092]),
        ("xo7", [49, 49 * 48, 49 * 48 * 47]),
        ("xo7-slide", [7, 60, 613, 6405]),
        ("xo7-slide(max_moves=2)", [7, 60, 0]),
    ],
)
def test_known_counts_of_move_sequences(name, counts):
    assert perft(load_game(name), len(counts)) == counts


def has_line(stones, length):
    """By sliding windows, unlike the games, which count outward from the last stone."""
    rows, columns = stones.shape[1:]
    found = np.zeros(len(stones), bool)
    for row, column in np.ndindex(rows, columns):
        for down, right in [(0, 1), (1, 0), (1, 1), (1, -1)]:
            r, c = row + down * np.arange(length), column + right * np.arange(length)
            if r[-1] < rows and 0 <= c[-1] < columns:
                found |= stones[:, r, c].all(axis=1)
    return found


@pytest.mark.parametrize(
    ("name", "line"), [("xo7", 4), ("xo(4,6,3)", 3), ("connect4", 4), ("xo7-slide", 4)]
)
def test_the_mover_wins_exactly_when_it_makes_a_line(name, line):
    game = load_game(name)
    positions, wins = PositionBatch.initial(game, 150), 0
    while len(positions):
        rows, movers = np.arange(len(positions)), positions.status.to_play
        after = positions.after(pick_all(positions.status.legal, derive_all(positions.plies, rows)))
        won = has_line(after.observe()[..., 1] == 1, line)
        np.testing.assert_array_equal(after.status.returns[rows, movers], won)
        np.testing.assert_array_equal(after.status.returns.sum(axis=1), 0)
        assert not after.live[won].any()
        positions, wins = after[after.live], wins + won.sum()
    assert wins > 3


# The states of these are more than a row of cells. The checker tests their symmetries.
@pytest.mark.parametrize("name", sorted(set(GAMES) - {"hex7", "go", "othello", "othello6"}))
def test_turning_then_moving_equals_moving_then_turning(name):
    game = load_game(name)
    positions = varied_positions(game)
    rows, actions = np.nonzero(positions.status.legal)
    states, after = positions.states[rows], game.step(positions.states[rows], actions)

    def turned(states, cells):
        return np.ascontiguousarray(np.c_[states[:, cells], states[:, len(cells) :]])

    for cells, moves, _ in zip(*game.spec.symmetries, strict=True):
        before = turned(states, cells)
        np.testing.assert_array_equal(
            game.status(before).legal, game.status(states).legal[:, moves]
        )
        np.testing.assert_array_equal(
            game.step(before, np.argsort(moves)[actions]), turned(after, cells)
        )


def test_the_number_of_symmetries():
    counts = {
        name: len(load_game(name).spec.symmetries.moves)
        for name in ["xo7", "xo7-slide", "connect4", "xo(4,6,3)"]
    }
    assert list(counts.values()) == [8, 8, 2, 4]


@pytest.mark.parametrize("name", GAMES)
def test_the_fast_loops_agree_with_the_general_ones(name):
    game = load_game(name)
    positions, seeds = varied_positions(game), np.arange(200)
    states, copy = positions.states, positions.states.copy()
    fast, general = (
        game.wins(states, positions.status),
        wins_by_steps(game, states, positions.status),
    )
    assert fast.moves.any()
    assert all(map(np.array_equal, fast, general))
    playouts = game.playouts(states, positions.plies, seeds)
    general = playouts_by_steps(game, states, positions.plies, seeds)
    np.testing.assert_array_equal(playouts, general)
    np.testing.assert_array_equal(states, copy)
    assert check_rules(game, games=8).problems == []


@pytest.mark.parametrize("seat", [0, 1])
def test_a_stuck_player_loses_in_either_seat(seat):
    game = load_game("xo7-slide")
    state = game.initial(1)
    state[0, :49], state[0, -1] = 0, seat
    state[0, [1, 14]], state[0, 0] = 1 + seat, 2 - seat
    status = game.status(game.step(state, np.array([game.names.actions["13n"]])))
    assert status.returns[0, seat] == 1
    assert status.returns[0, 1 - seat] == -1


def test_move_names():
    slide = load_game("xo7-slide")
    assert set(Position(slide).legal) == {
        "13E",
        "15E",
        "17E",
        "72W",
        "74W",
        "76W",
        "76S",
    }
    assert position_after(slide, "13e").observe()[0, 2, 1, 1] == 1
    xo = load_game("xo(4,6,3)")
    assert position_after(xo, "F2").observe()[0, 1, 5, 1] == 1
    connect4 = load_game("connect4")
    assert position_after(connect4, "7, 7").observe()[0, 4:, 6, 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ("a1 z9", r"'z9' \(move 2\) is not a move"),
        ("a1 A1", r"'A1' \(move 2\) is not legal"),
        ("a1 a2 b1 b2 c1 c2", "over before 'c2'"),
    ],
)
def test_wrong_moves_are_named(tictactoe, moves, message):
    with pytest.raises(InputError, match=message):
        position_after(tictactoe, moves)


def test_six_in_a_row_win_gomoku_unless_it_is_exact():
    moves = "a1 a3 b1 c3 c1 e3 e1 g3 f1 i3 d1"
    assert Position("gomoku", moves).result == [1, -1]
    assert Position("gomoku(exact=true)", moves).result is None
    assert Position("gomoku(exact=true)", moves.replace("f1", "h1")).result == [1, -1]


def test_breakthrough_is_named_like_chess_and_never_reaches_its_move_limit():
    assert {"a2a3", "a2b3", "h2g3"} < set(Position("breakthrough").legal)
    assert "a7a6" in Position("breakthrough", "a2a3").legal
    for options in "3,2", "4,3", "6,2":
        game = load_game(f"breakthrough({options})")
        positions = PositionBatch.initial(game, 2000)
        while len(positions := positions[positions.live]):
            positions = positions.after_random(derive_all(positions.plies, range(len(positions))))
            assert not positions.cut_off().any()


def test_hex_with_the_swap_rule():
    game = load_game("hex(3,swap=true)")
    assert check_rules(game, games=30).problems == []
    assert "swap-pieces" not in Position(game).legal
    swapped = Position(game, "c1 swap-pieces")
    assert (swapped.to_play, sorted({*game.names.actions} - {*swapped.legal})) == (
        0,
        ["a3", "swap-pieces"],
    )
    assert swapped.play("a1").play("b2").play("a2").play("c1").result == [-1, 1]
