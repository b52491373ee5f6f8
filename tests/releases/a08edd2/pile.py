import numpy as np

import azero


class Pile(azero.Rules):
    actions, max_moves, zero_sum = 2, 9, True

    def start(self):
        return 7, 0

    def to_play(self, state):
        return state[1]

    def legal(self, state):
        return range(min(2, state[0]))

    def play(self, state, move):
        return state[0] - 1 - move, 1 - state[1]

    def result(self, state):
        return None if state[0] else [1, -1] if state[1] else [-1, 1]

    def observe(self, state):
        return np.arange(8) == state[0]
