"""Liar's dice for two, with hidden dice. Try: azero train examples/liars_dice.py

A bid such as 3x5 claims at least three fives among all the dice, and ones are wild. Each player
must bid higher, or call the last bid a lie.
"""

from dataclasses import dataclass

import numpy as np

import azero

DICE, FACES, WILD = 3, 6, 1  # the dice of each seat
BIDS = [(count, face) for count in range(1, 2 * DICE + 1) for face in range(2, FACES + 1)]
LIAR = len(BIDS)  # a move is that, or the number of a bid
NOBODY = -1


@dataclass
class State:
    dice: np.ndarray  # [seat, die], 0 until it is rolled
    bidders: np.ndarray  # for each bid, the seat that has made it
    rolled: int = 0
    last_bid: int = -1
    seat: int = 0
    is_called: bool = False


class LiarsDice(azero.Rules):
    hidden = zero_sum = True
    actions = max_moves = LIAR + 1

    def start(self) -> State:
        return State(np.zeros((2, DICE), np.int8), np.full(len(BIDS), NOBODY, np.int8))

    def to_play(self, state: State) -> int:
        return azero.CHANCE if state.rolled < 2 * DICE else state.seat

    def chance(self, state: State) -> list[tuple[int, float]]:
        return [(face, 1 / FACES) for face in range(1, FACES + 1)]

    def legal(self, state: State) -> range:
        return range(state.last_bid + 1, LIAR + (state.last_bid >= 0))

    def play(self, state: State, move: int) -> None:
        if state.rolled < 2 * DICE:
            state.dice[state.rolled // DICE, state.rolled % DICE] = move
            state.rolled += 1
        elif move == LIAR:
            state.is_called = True
        else:
            state.bidders[move] = state.seat
            state.last_bid = move
            state.seat = 1 - state.seat

    def result(self, state: State) -> list[int] | None:
        if not state.is_called:
            return None
        count, face = BIDS[state.last_bid]
        is_true = np.sum(state.dice == face) + np.sum(state.dice == WILD) >= count
        loser = state.seat if is_true else 1 - state.seat
        return [-1, 1] if loser == 0 else [1, -1]

    def observe(self, state: State) -> np.ndarray:
        """How often the mover has each face, and who made which bid. Not the other's dice."""
        view = np.zeros(FACES + 2 * len(BIDS), np.float32)
        for face in state.dice[state.seat]:
            view[face - 1] += 1
        for bid, bidder in enumerate(state.bidders):
            if bidder != NOBODY:
                view[FACES + 2 * bid + (bidder == state.seat)] = 1
        return view

    def move_name(self, move: int) -> str:
        return "liar" if move == LIAR else "{}x{}".format(*BIDS[move])

    def visible(self, state: State, seat: int) -> State:
        state.dice[1 - seat] = 0
        return state

    def visible_move(self, state: State, move: int, seat: int) -> bool:
        """Every bid is heard, and a seat sees its own dice roll."""
        return state.rolled // DICE != 1 - seat

    def draw(self, state: State) -> str:
        cups = [" ".join(str(face or "?") for face in own) for own in state.dice]
        bids = [self.move_name(bid) for bid in range(LIAR) if state.bidders[bid] != NOBODY]
        return f"X has {cups[0]}\nO has {cups[1]}\nBids: {' '.join(bids) or 'none yet'}"
