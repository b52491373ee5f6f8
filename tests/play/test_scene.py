import numpy as np
import pytest

import azero
from azero.authoring.display.move_list import MoveList, walk
from azero.authoring.display.scene import Renderer
from azero.authoring.display.text import draw
from azero.authoring.loading.registry import installed_games
from azero.game.batch import PositionBatch, move_names
from azero.game.openings import random_openings
from azero.templates.plain import NewGame
from examples.connect_four import ConnectFour
from tests.path_games import AMAZONS, DRAUGHTS


def drawn(game, moves):
    renderer = Renderer(game := azero.load_game(game))
    return draw(renderer, renderer.scene([*walk(game, moves.split())][-1]), False).splitlines()


def random_game(game, seed):
    line = MoveList.start(game)
    while line.position.live[0] and len(line.moves) < 30:
        after = PositionBatch.after_random(line.position, np.array([seed + 99 * len(line.moves)]))
        yield (line := line.play(line.name_of(after.histories[0][-1:])))


def test_drawings():
    assert drawn("hex(3)", "b2 A3") == ["   a b c", " 1 . . .", "  2 . X .", "   3 O . ."]
    box = ["   a b c d e", " 1 + - +   +", " 2 | O |", " 3 + - +   +", "X 0   O 1"]
    assert drawn("dots(1,2)", "b1 a2 b3 c2") == box
    assert drawn("xo7-slide", "13E")[:4:3] == ["   1 2 3 4 5 6 7", " 3 . O . . . . X"]
    assert drawn("tests.toy_games:Nim", "1") == ["(1, 7)"]


def test_openspiel_explains_its_numbered_moves():
    assert drawn("openspiel:tic_tac_toe", "4") == ["...", ".x.", "..."]
    game = azero.load_game("openspiel:tic_tac_toe")
    assert Renderer(game).options(MoveList.start(game))[5] == ("5", [], "x(1,2)")


OBSERVATIONS = {
    "mover first": lambda b, seat: np.stack([b == seat, b == 1 - seat, b < 0], -1),
    "empty first": lambda b, seat: np.stack([b < 0, b == 1 - seat, b == seat], -1),
    "by colour, and a turn": lambda b, seat: np.stack([b == 0, b == 1, b * 0 + seat], -1),
    "signs": lambda b, seat: 1.0 * (b == seat) - (b == 1 - seat),
    "codes": lambda b, seat: b + 1,
    "seats": lambda b, seat: b,
}


@pytest.mark.parametrize("style", OBSERVATIONS)
def test_stones_are_found_in_the_usual_observations(style):
    class Styled(NewGame):
        def observe(self, state):
            return OBSERVATIONS[style](state.board, state.seat)

    Styled.compiled = False
    check_stones(azero.load_game(Styled), owners)


def test_stones_are_found_in_columns():
    check_stones(azero.load_game(ConnectFour), owners)


@pytest.mark.parametrize("name", ["hex(4)", "othello(4)", "xo7-slide"])
def test_stones_are_found_where_they_turn_or_move(name):
    game = azero.load_game(name)
    listed = game.rules.pieces
    game.rules.pieces = game.rules.scores = lambda state: None

    def truth(line):
        return [-1 if s is None else s for s in listed(game.decoder.state(line.position.states))]

    check_stones(game, truth)


def owners(line):
    return line.position.game.decoder.state(line.position.states).board.ravel()


def check_stones(game, truth):
    renderer = Renderer(game)
    for line in (line for seed in range(4) for line in random_game(game, seed)):
        assert [p.seat if p else -1 for p in renderer.scene(line).pieces] == list(truth(line))


def test_every_built_in_move_has_its_cells():
    for game in map(azero.load_game, installed_games()):
        renderer, before = Renderer(game), MoveList.start(game)
        for line in random_game(game, 0):
            old, new = renderer.scene(before), renderer.scene(before := line)
            assert bool(new.last) == (line.moves[-1] != "pass")
            assert all(old.pieces[cell] != new.pieces[cell] for cell in new.last)


@pytest.mark.parametrize(
    ("pieces", "reason"),
    [([0] * 24, "24 cells, where the layout has 25"), ([2] * 25, "2 is not None, a seat")],
)
def test_wrong_pieces_are_named(pieces, reason):
    with pytest.raises(azero.RulesError, match=f'`pieces` .*{reason}.* after the moves "a1"'):
        drawn(type("Wrong", (NewGame,), {"pieces": lambda self, state: pieces}), "a1")


@pytest.mark.parametrize("fact", [{"look": "hexagon"}, {"marks": "X"}, {"planes": ["one"]}])
def test_wrong_looks_are_refused(fact):
    with pytest.raises(azero.InputError, match=f"`{next(iter(fact))}`"):
        azero.load_game(type("Wrong", (NewGame,), fact))


@pytest.mark.parametrize(
    "name",
    [
        "quoridor(board_size=5)",
        "havannah(board_size=3)",
        "y(board_size=5)",
        "checkers",
        "hex(num_rows=3,num_cols=4)",
    ],
)
def test_a_move_on_a_board_for_openspiel_fills_the_cell_that_is_clicked(name):
    game = azero.load_game(f"openspiel:{name}")
    renderer, before = Renderer(game), MoveList.start(game)
    for after in random_game(game, 1):
        paths = {option.name: tuple(option.path) for option in renderer.options(before)}
        assert len(set(paths.values())) == len(paths)
        cell = paths[after.moves[-1]][-1]
        assert renderer.scene(before).pieces[cell] is None
        assert renderer.scene(after).pieces[cell] in [
            (before.to_play, ""),
            (None, "#"),
            (before.to_play, "K"),
        ]
        before = after


def test_kings_and_arrows_are_found_in_the_observation():
    draughts, amazons = (type(azero.load_game(example).rules) for example in (DRAUGHTS, AMAZONS))

    def with_arrows(self, state):
        view = amazons.observe(self, state)
        return np.dstack([view, 1 - view.sum(axis=2)])

    for rules, members, plies in (draughts, {}, 60), (amazons, {"observe": with_arrows}, 6):
        told = azero.load_game(rules)
        found = azero.load_game(type("Bare", (rules,), {"pieces": azero.Rules.pieces, **members}))
        history = random_openings(told, np.array([plies]), np.arange(1)).histories[0]
        *_, record = walk(told, move_names(told, history))
        truth = [
            p and (p.seat, p.label.replace("K", "2")) for p in Renderer(told).scene(record).pieces
        ]
        *_, record = walk(found, record.moves)
        assert Renderer(found).scene(record).pieces == truth
        assert any(piece and piece[1] for piece in truth)
