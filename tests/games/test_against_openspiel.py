import numpy as np
import pyspiel
import pytest

from azero.authoring.loading.registry import load_game
from azero.game.batch import PositionBatch

GAMES = 1000


def dots_cells(rows, cols):
    """OpenSpiel counts the horizontal lines first, and then the vertical ones."""
    grid = np.arange((2 * rows + 1) * (2 * cols + 1)).reshape(2 * rows + 1, -1)
    return np.r_[grid[::2, 1::2].ravel(), grid[1::2, ::2].ravel()]


def their_steps(rows, cols):
    """OpenSpiel's first player starts at the top, and it numbers a capture apart from a step."""
    actions = np.arange(rows * cols * 12)
    (row, column), direction = np.divmod(actions // 12, cols), actions // 2 % 6
    return ((rows - 1 - row) * cols + column) * 6 + direction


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
        ("gomoku", "gomoku", None),
        ("gomoku(5)", "gomoku(size=5)", None),
        ("breakthrough", "breakthrough", their_steps(8, 8)),
        ("breakthrough(5,3)", "breakthrough(rows=5,columns=3)", their_steps(5, 3)),
    ],
)
def test_movers_legal_moves_and_results_agree_at_every_ply(ours, theirs, numbering):
    game, their_game, rng = load_game(ours), pyspiel.load_game(theirs), np.random.default_rng(0)
    numbering = np.arange(game.spec.actions) if numbering is None else numbering
    positions = PositionBatch.initial(game, GAMES)
    states = [their_game.new_initial_state() for _ in range(GAMES)]
    while states:
        theirs = np.zeros((len(states), len(numbering)), bool)
        legal = np.zeros_like(positions.status.legal)
        for row, state in enumerate(states):
            actions = state.legal_actions()
            theirs[row, actions] = legal[row, numbering[actions]] = True
        np.testing.assert_array_equal(positions.status.legal, legal)
        assert positions.status.returns.tolist() == [state.returns() for state in states]
        assert positions.status.to_play.tolist() == [max(-1, s.current_player()) for s in states]
        moves = (theirs * rng.random(theirs.shape))[positions.live]
        positions, states = positions[positions.live], [s for s in states if not s.is_terminal()]
        for state, move in zip(states, moves.argmax(axis=1).tolist(), strict=True):
            state.apply_action(move)
        positions = positions.after(numbering[moves.argmax(axis=1)])


@pytest.mark.parametrize(("size", "komi"), [(9, 7.5), (5, 0.0)])
def test_go_agrees_except_that_a_move_which_repeats_a_board_is_illegal(size, komi):
    """OpenSpiel allows such a move, unless it retakes a simple ko, and then calls a draw."""
    game, rng = load_game(f"go({size},{komi})"), np.random.default_rng(0)
    their_game = pyspiel.load_game("go", {"board_size": size, "komi": komi})
    numbering = np.r_[np.arange(size * size).reshape(size, size)[::-1].ravel(), size * size]
    positions = PositionBatch.initial(game, GAMES)
    states, repeats = [their_game.new_initial_state() for _ in range(GAMES)], 0
    while states:
        ours = positions.status.legal[:, numbering]
        theirs = np.zeros_like(ours)
        for row, state in enumerate(states):
            theirs[row, state.legal_actions()] = True
        assert not (ours & ~theirs).any()
        for row, action in np.argwhere(theirs & ~ours).tolist():
            repeats += 1
            assert board_after([*states[row].history(), action], their_game) in {
                board_after(states[row].history()[:ply], their_game)
                for ply in range(len(states[row].history()))
            }
        assert positions.status.returns.tolist() == [state.returns() for state in states]
        assert positions.status.to_play.tolist() == [max(-1, s.current_player()) for s in states]
        moves = (ours * rng.random(ours.shape))[positions.live].argmax(axis=1)
        positions, states = positions[positions.live], [s for s in states if not s.is_terminal()]
        for state, move in zip(states, moves.tolist(), strict=True):
            state.apply_action(move)
        positions = positions.after(numbering[moves])
    assert repeats > 0


def board_after(history, their_game):
    state = their_game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return str(state).partition("\n")[2]  # without its line of counters
