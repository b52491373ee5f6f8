"""Copies of states, `play` in place, and the default observation."""

import copy
from collections import Counter, deque
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import pytest

import azero
from azero.authoring.check.checker import check_rules
from azero.game.fingerprint import fingerprint
from azero.game.forms import default_view, plain_form
from azero.game.openings import random_openings
from azero.game.state.copying import copy_state, speed_up_deepcopy
from azero.game.values import by_value
from examples.connect_four import ConnectFour
from examples.draughts import Draughts
from tests.game.translation.games import Auction, Snakes, Take
from tests.toy_games import Nim


class Colour(Enum):
    RED = 1


@dataclass(eq=False)
class Piece:
    colour: Colour
    marks: list = field(default_factory=list)


class Hooked:
    def __deepcopy__(self, memo):
        return "by its own hook"


def tangle():
    piece = Piece(Colour.RED, [1])
    loop = [piece]
    loop.append(loop)
    parts = {"pair": (piece, 2), "array": np.arange(3), "set": {(1, 2)}, "hooked": Hooked()}
    return Piece(Colour.RED, [loop, parts, {piece: 1}, deque([piece]), Counter("aa")])


@pytest.mark.parametrize("make_copy", [copy_state, copy.deepcopy])
def test_a_copy_shares_nothing_with_the_state_and_keeps_what_its_parts_share(make_copy):
    speed_up_deepcopy(Piece)
    state = tangle()
    loop, parts, by_piece, queue, counts = make_copy(state).marks
    piece = loop[0]
    assert piece is not state.marks[0][0]
    assert loop[1] is loop
    assert piece is parts["pair"][0] is next(iter(by_piece)) is queue[0]
    assert (piece.colour, piece.marks, counts) == (Colour.RED, [1], Counter(a=2))
    assert parts["hooked"] == "by its own hook"
    for name in "array", "set":
        assert parts[name] is not state.marks[1][name]
        assert by_value(parts[name]) == by_value(state.marks[1][name])


class InPlace(Nim):
    def start(self):
        return list(Nim.start(self))

    def play(self, state, move):
        state[:] = Nim.play(self, state, move)


class InPlaceAndReturned(InPlace):
    def play(self, state, move):
        super().play(state, move)
        return state


@pytest.mark.parametrize("rules", [InPlace, InPlaceAndReturned])
def test_play_may_change_its_state(rules):
    game = azero.load_game(rules)
    assert check_rules(game, games=20).problems == []
    assert fingerprint(game) == fingerprint(azero.load_game(Nim))
    position = azero.Position(game)
    assert position.play(1).state != position.state == InPlace().start()


class LostReturn(Take):
    def play(self, state, move):
        Take.play(self, copy.copy(state), move)


def test_a_lost_return_is_not_taken_for_a_move_in_place():
    assert "`play` gives None" in check_rules(azero.load_game(LostReturn), games=1).problems[0]


def without_observe(rules):
    return plain_form(type(f"Shown{rules.__name__}", (rules,), {"observe": azero.Rules.observe})())


def test_the_default_observation_shows_a_board_from_the_movers_side():
    game = without_observe(ConnectFour)
    own = plain_form(ConnectFour())
    for moves in "4 4 3", "4 4 3 1":
        shown = azero.Position(game, moves).observation
        assert np.array_equal(shown[..., :3], azero.Position(own, moves).observation)
        assert (shown[..., -1] == len(moves.split()) % 2).all()


def test_it_pairs_the_men_and_the_kings_of_both_seats():
    assert default_view(without_observe(Draughts)).planes[:2] == [
        "board is 1 if seat 0 is to play, or -1 if seat 1 is to play",
        "board is 2 if seat 0 is to play, or -2 if seat 1 is to play",
    ]


def test_it_starts_an_array_by_seat_with_the_movers_row():
    game = plain_form(Auction())
    planes = default_view(game).planes
    flag = planes.index("purse.coins (from the mover's on)[0] is 1")
    assert azero.Position(game, "3 bid-3 3 pass 3 pass 3").observation[flag] == 1
    assert azero.Position(game, "3 bid-3 3").observation[flag] == 0


@pytest.mark.parametrize("rules", [Take, Auction, Snakes])
def test_it_tells_all_states_apart(rules):
    game = plain_form(rules())
    positions = random_openings(game, np.arange(300) % 9, np.arange(300))
    positions = positions[positions.live]
    states = {by_value(game.decoder.state(own.states)) for own in positions.each()}
    assert len({board.tobytes() for board in positions.observe()}) == len(states) > 8


@pytest.mark.parametrize(
    ("rules", "stored"),
    [(Auction, "1e6b17b39c307e7e-360a126a3943ab59"), (Snakes, "983f51f6d26558b5-983f51f6d26558b5")],
)
def test_it_stays_as_stored_models_know_it(rules, stored):
    assert fingerprint(plain_form(rules())) == stored
