import numpy as np
import pytest

import azero
from azero.arena.match import play_match
from azero.authoring.starts import with_starts
from azero.players.random import RandomPlayer
from azero.players.registry import load_player
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.request import Request
from azero.training.state import new_agent

PILE = """
from dataclasses import dataclass, replace
import azero

@dataclass
class State:
    stones: int = 5
    seat: int = 0

class Pile(azero.Rules):
    actions, max_moves, zero_sum, compiled = 2, 60, True, {compiled}

    def start(self):
        return State()

    def to_play(self, state):
        return state.seat

    def legal(self, state):
        return [0, 1][: state.stones]

    def play(self, state, move):
        state.stones -= 1 + move
        state.seat = 1 - state.seat

    def result(self, state):
        return None if state.stones else [2 * state.seat - 1, 1 - 2 * state.seat]

    def observe(self, state):
        return [state.stones, state.seat]

def starts(game):
    first = azero.Position(game).state
    return [azero.Position(game, state=replace(first, stones=stones)) for stones in (20, 31)]

def honest(position):
    again = eval(repr(position).replace(repr(position.game.spec.name), "game"),
                 dict(Position=azero.Position, State=type(position.state), game=position.game))
    assert again == position and position.state.stones + len(position.moves) > 5
    return position.legal[0]
"""


def table(folder, text="moves\n4 4 4\n1 7\n"):
    (folder / "starts.csv").write_text(text)
    return str(folder / "starts.csv")


def selfplay(game, starts, workers=1):
    request = Request.of({"game": game, "starts": starts, "iterations": 1}, {})
    config = request.config()
    return SelfPlay.of(config, new_agent(config, request.game)).play(np.arange(6), workers)


def test_self_play_takes_the_starts_in_turn(tmp_path):
    games = selfplay("connect4", table(tmp_path))
    assert [ending.history[:2] for ending in games.endings] == [(3, 3), (0, 6)] * 3
    assert games.examples.boards[..., :2].sum(axis=(1, 2, 3)).min() == 2


def test_a_match_plays_each_start_from_both_seats_before_it_adds_random_moves(tmp_path):
    game = with_starts(azero.load_game("connect4"), table(tmp_path))
    first_move = load_player("alphabeta@1", game)
    plain, varied = (
        play_match(game, [first_move, RandomPlayer(game)], 12, opening=plies).histories
        for plies in (0, 4)
    )
    assert sorted(history[:2] for history in plain[:4]) == [(0, 6), (0, 6), (3, 3), (3, 3)]
    assert plain[:4] == varied[:4]
    assert plain[4:] != varied[4:]
    assert all(one[:6] == other[:6] for one, other in zip(varied[4::2], varied[5::2], strict=True))


@pytest.mark.parametrize("compiled", [True, False])
def test_states_that_no_game_reaches(tmp_path, compiled):
    (file := tmp_path / "pile.py").write_text(PILE.format(compiled=compiled))
    games = selfplay(f"{file}:Pile", f"{file}:starts", workers=2)
    assert [each.observations[0, 0] for each in games.played.each()] == [20, 31] * 3
    assert [each.positions[0].state.stones for each in games.played.each()] == [20, 31] * 3
    assert games.sample() == []

    settings = {"starts": f"{file}:starts", "selfplay.games": 8}
    runs = [
        azero.train(
            f"{file}:Pile",
            out=tmp_path / str(stops),
            iterations=3,
            workers=1,
            overrides=settings,
            on_iteration=lambda metrics, stops=stops: stops,
        )
        for stops in (False, True)
    ]
    whole, resumed = (azero.nn.load_model(azero.resume(run)).get_weights() for run in runs)
    assert all(map(np.array_equal, whole, resumed))


def test_a_python_player_sees_the_state_from_which_the_game_began(tmp_path):
    (file := tmp_path / "pile.py").write_text(PILE.format(compiled=False))
    game = with_starts(azero.load_game(f"{file}:Pile"), f"{file}:starts")
    match = play_match(game, [load_player(f"{file}:honest", game)] * 2, 4)
    assert match.concessions == [None] * 4
    assert sorted(map(len, match.histories)) == [21, 21, 32, 32]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("moves\n4\n4 9\n", "line 3: '9'"),
        ("moves\n1 2 1 2 1 2 1\n", "line 2: The game is already over"),
        ("moves\n", "1 to 20,000 positions"),
        ("moves\n" + "4\n" * 20_001, "1 to 20,000 positions"),
        ("4 4\n", "no header with the column 'moves'"),
    ],
    ids=range(5),
)
def test_a_wrong_table_is_refused_by_its_line(tmp_path, text, message):
    with pytest.raises(azero.InputError, match=message):
        with_starts(azero.load_game("connect4"), table(tmp_path, text))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def starts(): pass", "takes the game"),
        ("def starts(game): pass", "must give a list"),
        ("def starts(game): return [4]", "Position 1 of .* neither"),
        ("def starts(game): yield 1 / 0", "ZeroDivisionError"),
        ("import azero\ndef starts(game): return [azero.Position('xo7')]", "not of connect4"),
    ],
)
def test_a_wrong_function_is_named(tmp_path, code, message):
    (tmp_path / "own.py").write_text(code)
    with pytest.raises(azero.InputError, match=message):
        with_starts(azero.load_game("connect4"), str(tmp_path / "own.py"))
