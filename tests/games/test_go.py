"""Go against a plain version on sgfmill's board, which recounts everything at each move."""

import numpy as np
import pytest
from sgfmill.boards import Board

import azero
from azero.authoring import notation
from azero.game.batch import PositionBatch
from azero.game.moves import position_after

SIZE = 5


def stones(board):
    return frozenset(board.list_occupied_points())


def after(board, colour, cell):
    """Return None for a point that is taken, and for suicide."""
    point, board = divmod(cell, SIZE), board.copy()
    if board.get(*point):
        return None
    board.play(*point, colour)
    return board if board.get(*point) else None


def test_superko_captures_and_the_count_in_long_random_games():
    game, rng, long_cycles = azero.load_game(f"go({SIZE},0.5)"), np.random.default_rng(1), 0
    for _ in range(150):
        position, boards, captures = PositionBatch.initial(game, 1), [Board(SIZE)], [0, 0]
        while position.live[0]:
            seat, seen = position.status.to_play[0], list(map(stones, boards))
            options = {cell: after(boards[-1], "bw"[seat], cell) for cell in range(SIZE**2)}
            options = {cell: board for cell, board in options.items() if board}
            legal = [cell for cell, board in options.items() if stones(board) not in seen]
            long_cycles += sum(stones(board) in seen[:-2] for board in options.values())
            assert np.flatnonzero(position.status.legal[0]).tolist() == [*legal, SIZE**2]
            assert game.rules.scores(position.states[0]) == [f"captured {n}" for n in captures]
            move = rng.choice(legal) if legal and rng.random() > 0.1 else SIZE**2
            boards.append(options.get(move, boards[-1]))
            captures[seat] += len(seen[-1] - stones(boards[-1]))
            position = position.play(move)
        lead = boards[-1].area_score() - 0.5
        assert notation.margin(position) == lead
        assert position.status.returns[0].tolist() == [np.sign(lead), -np.sign(lead)]
    assert long_cycles > 0


def test_points_are_named_as_in_gtp():
    game = azero.load_game("go(19)")
    assert [game.names.move(move) for move in (0, 7, 8, 360, 361)] == [
        "A19",
        "H19",
        "J19",
        "T1",
        "pass",
    ]


def test_the_planes_show_liberties_ko_and_a_pass():
    """D3 takes the ko at C3."""
    game = azero.load_game("go(5)")
    view = position_after(game, "B3 C3 C2 D2 C4 D4 A1 E3 D3").observe()[0]
    assert [np.argwhere(view[..., plane]).tolist() for plane in (3, 5, 7)] == [
        [[2, 3]],
        [[2, 2]],
        [],
    ]
    assert position_after(game, "pass").observe()[0, ..., 7:].all()


def test_a_set_up_board_plays_on_like_one_that_was_played():
    game = azero.load_game("go(5)")
    played = position_after(game, "B3 C3 C2 D2 C4 D4 A1 E3")
    board = dict(enumerate(notation.pieces(played)))
    made = notation.set_up(PositionBatch.initial(game, 1), board, 0)
    capture = game.names.actions["d3"]
    np.testing.assert_array_equal(made.play(capture).observe(), played.play(capture).observe())
    with pytest.raises(azero.InputError, match="A5 has no liberty"):
        notation.set_up(made, {0: 0, 1: 1, 5: 1}, 0)


@pytest.mark.parametrize("options", ["4", "20", "9,'x'", "9,1e999", "5,20000"])
def test_impossible_options_are_refused(options):
    with pytest.raises(azero.InputError, match="The option"):
        azero.load_game(f"go({options})")
