import numpy as np

import azero


class Coin(azero.Rules):
    """Chance hides a coin under one of four cells, and the first seat guesses which."""

    layout = azero.Cells(2, 2)
    max_moves = 2

    def start(self):
        return ()

    def to_play(self, state):
        return 0 if state else azero.CHANCE

    def chance(self, state):
        return [(cell, 0.25) for cell in range(4)]

    def legal(self, state):
        return range(4)

    def play(self, state, move):
        return (*state, move)

    def result(self, state):
        return None if len(state) < 2 else [1, -1] if state[0] == state[1] else [-1, 1]

    def observe(self, state):
        return np.ones((2, 2, 1))
