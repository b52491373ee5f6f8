"""Small games with hidden information."""

from itertools import permutations
from pathlib import Path

import azero

LIARS_DICE = str(Path(__file__).parents[1] / "examples/liars_dice.py")


class Kuhn(azero.Rules):
    """A state is the two cards and the bets. It does not say that it has secrets."""

    moves = ("p", "b")
    max_moves, result_range, zero_sum = 4, (-2, 2), True

    def start(self):
        return (), ""

    def to_play(self, state):
        return len(state[1]) % 2 if state[0] else azero.CHANCE

    def chance(self, state):
        return [(cards, 1 / 6) for cards in permutations(("jack", "queen", "king"), 2)]

    def legal(self, state):
        return self.moves

    def play(self, state, move):
        return (state[0], state[1] + move) if state[0] else (move, "")

    def result(self, state):
        cards, bets = state
        if bets not in ("pp", "bb", "pbb"):
            return {"bp": [1, -1], "pbp": [-1, 1]}.get(bets)
        ranks = [("jack", "queen", "king").index(card) for card in cards]
        won = (1 if bets == "pp" else 2) * (1 if ranks[0] > ranks[1] else -1)
        return [won, -won]

    def observe(self, state):
        cards, bets = state
        own = [cards[len(bets) % 2] == card for card in ("jack", "queen", "king")]
        return own + [bets == each for each in ("", "p", "b", "pb")]


class ForgetfulKuhn(Kuhn):
    """The first seat no longer sees its card when it has to answer a bet."""

    def observe(self, state):
        return [0] * 6 + [1] if state[1] == "pb" else super().observe(state)


class Bids(azero.Rules):
    """Goofspiel with three cards. It forgets the order of the old bids, which tells nothing."""

    actions, max_moves = 3, 6

    def start(self):
        return ()

    def to_play(self, state):
        return len(state) % 2

    def legal(self, state):
        return [card for card in range(3) if card not in state[len(state) % 2 :: 2]]

    def play(self, state, move):
        return *state, move

    def lead(self, state):
        return sum((a > b) - (a < b) for a, b in zip(state[::2], state[1::2], strict=False))

    def result(self, state):
        return [self.lead(state) / 2, -self.lead(state) / 2] if len(state) == 6 else None

    def observe(self, state):
        shown = state[: len(state) // 2 * 2]
        used = [card in shown[seat::2] for seat in (0, 1) for card in range(3)]
        return [*used, self.lead(shown), len(state) % 2]


class LateSecret(azero.Rules):
    """After 150 open moves, one seat hides a coin, and the other calls it."""

    actions, max_moves = 2, 200

    def start(self):
        return 0, 0, 0  # moves made, and the last two

    def to_play(self, state):
        return state[0] % 2

    def legal(self, state):
        return [0, 1]

    def play(self, state, move):
        return state[0] + 1, state[2], move

    def result(self, state):
        return None if state[0] < 152 else [-1, 1] if state[1] == state[2] else [1, -1]

    def observe(self, state):
        return [state[0] / 150, state[2] * (state[0] != 151)]


class Shuffled(azero.Rules):
    """Nothing is secret, but the order of the outcomes depends on a move that nobody sees."""

    actions, max_moves = 2, 3

    def start(self):
        return ()

    def to_play(self, state):
        return [0, 1, azero.CHANCE][len(state)]

    def chance(self, state):
        return [(face, 0.5) for face in (state[0], 1 - state[0])]

    def legal(self, state):
        return [0, 1]

    def play(self, state, move):
        return *state, move

    def result(self, state):
        return None if len(state) < 3 else [1, -1] if state[1] == state[2] else [-1, 1]

    def observe(self, state):
        return [len(state)]
