import numpy as np
import pyspiel
import pytest

from azero.game.loading.registry import load_game
from azero.game.positions import Positions

GAMES = 1000


def dots_cells(rows, cols):
    """OpenSpiel counts the horizontal lines first, and then the vertical ones."""
    grid = np.arange((2 * rows + 1) * (2 * cols + 1)).reshape(2 * rows + 1, -1)
    return np.r_[grid[::2, 1::2].ravel(), grid[1::2, ::2].ravel()]


@pytest.mark.parametrize(
    ("ours", "theirs", "numbering"),
    [
        ("tictactoe", "tic_tac_toe", None),
        ("xo7-five", "mnk(m=7,n=7,k=5)", None),
        ("xo(4,6,3)", "mnk(m=6,n=4,k=3)", None),
        ("connect4", "connect_four", None),
        ("othello", "othello", None),
        ("hex7", "hex(board_size=7)", None),
        ("hex(2)", "hex(board_size=2)", None),
        ("dots", "dots_and_boxes(num_rows=3,num_cols=3)", dots_cells(3, 3)),
        ("dots(2,4)", "dots_and_boxes(num_rows=2,num_cols=4)", dots_cells(2, 4)),
    ],
)
def test_movers_legal_moves_and_results_agree_at_every_ply(ours, theirs, numbering):
    game, their_game, rng = load_game(ours), pyspiel.load_game(theirs), np.random.default_rng(0)
    numbering = np.arange(game.spec.actions) if numbering is None else numbering
    positions = Positions.initial(game, GAMES)
    states = [their_game.new_initial_state() for _ in range(GAMES)]
    while states:
        legal = np.zeros_like(positions.status.legal)
        for row, state in enumerate(states):
            legal[row, numbering[state.legal_actions()]] = True
        np.testing.assert_array_equal(positions.status.legal, legal)
        assert positions.status.returns.tolist() == [state.returns() for state in states]
        assert positions.status.to_play.tolist() == [max(-1, s.current_player()) for s in states]
        positions, states = positions[positions.live], [s for s in states if not s.is_terminal()]
        moves = positions.status.legal[:, numbering] * rng.random((len(states), len(numbering)))
        for state, move in zip(states, moves.argmax(axis=1).tolist(), strict=True):
            state.apply_action(move)
        positions = positions.after(numbering[moves.argmax(axis=1)])
