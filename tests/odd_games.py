"""Games with the habits and mistakes of real authors."""

import time

import numpy as np

import azero
from tests.toy_games import Nim


class Locks(azero.Rules):
    """A solitaire. Each of six locks opens to one of three keys, and each open lock scores."""

    players, max_moves, layout = 1, 7, azero.Cells(3, 6)
    keys = 2, 0, 1, 1, 2, 0

    def __init__(self, prize=1.0, base=0.0, money=1.0, stated=False, planes_first=False):
        self.prize, self.base, self.money, self.planes_first = prize, base, money, planes_first
        if stated:
            self.result_range = base, base + prize

    def start(self):
        return 0, 0

    def to_play(self, state):
        return 0

    def legal(self, state):
        return range(state[0], 18, 6)

    def play(self, state, move):
        return state[0] + 1, state[1] + (move // 6 == self.keys[state[0]])

    def result(self, state):
        return [self.base + self.prize * state[1] / 6] if state[0] == 6 else None

    def observe(self, state):
        view = np.zeros((3, 6, 2))
        view[:, state[0], 0], view[..., 1] = 1, self.money * state[1] / 6
        return view.transpose(2, 0, 1) if self.planes_first else view


class Guess(azero.Rules):
    """Chance, or else the second seat, hides a coin. The first seat calls it."""

    actions, max_moves = 2, 3

    def __init__(self, by_chance=True, shown=False):
        self.by_chance, self.shown = by_chance, shown

    def start(self):
        return ()

    def to_play(self, state):
        return 0 if state else azero.CHANCE if self.by_chance else 1

    def chance(self, state):
        return [(0, 0.5), (1, 0.5)]

    def legal(self, state):
        return [0, 1]

    def play(self, state, move):
        return (*state, move)

    def result(self, state):
        return None if len(state) < 2 else [1, -1] if state[0] == state[1] else [-1, 1]

    def observe(self, state):
        return [len(state), sum(state) * self.shown]


class SumOfDice(Guess):
    """The state tells 2+3 from 3+2, and neither the observation nor the rules do."""

    def to_play(self, state):
        return 0 if len(state) == 2 else azero.CHANCE

    def chance(self, state):
        return [(face, 1 / 4) for face in range(1, 5)]

    def result(self, state):
        return None if len(state) < 3 else [1, -1] if sum(state) % 2 else [-1, 1]

    def observe(self, state):
        return [sum(state) / 8]


class Trapdoor(Guess):
    """Move 1 leads to chance that never ends."""

    def to_play(self, state):
        return azero.CHANCE if state == (1,) else 0

    def chance(self, state):
        return [(0, 1.0)]

    def play(self, state, move):
        return state if state == (1,) else (*state, move)


class SlowNim(Nim):
    def play(self, state, move):
        time.sleep(0.001)
        return super().play(state, move)
