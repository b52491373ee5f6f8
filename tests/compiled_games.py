"""Compiled rules and a network on a tape, for tests that hold a kernel against Python."""

from dataclasses import dataclass

import numpy as np

import azero
from azero.training.settings.request import load_config
from azero.training.state import new_agent


@dataclass
class Heap:
    stones: np.ndarray
    weight: np.ndarray
    last: int | None = None
    turn: int = 0


class Takers(azero.Rules):
    """Three seats, the default observation, and a limit that ends many games."""

    players = 3
    actions = 3
    max_moves = 8

    def start(self):
        return Heap(np.array([130, 147], np.uint8), np.array([0.5], np.float32))

    def to_play(self, state):
        return state.turn

    def legal(self, state):
        return [0, 1, 2]

    def play(self, state, move):
        state.stones[1] -= move + 1
        state.weight[0] -= 0.25 * move
        state.last = move
        state.turn = (state.turn + 1) % 3

    def result(self, state):
        if state.stones[1] > state.stones[0]:
            return None
        return [1 if seat == state.turn else -0.5 for seat in range(3)]


class LateFault(Takers):
    def legal(self, state):
        return [0, 1, 2] if state.weight[0] > -3.1 else [0, 3]

    def result(self, state):
        return None


def network_for(game, outlook=False, value_bias=0.0):
    config = load_config("tictactoe", {"network.blocks": 1, "network.channels": 8})
    agent = new_agent(config, game)
    rng = np.random.default_rng(0)
    for weight in agent.network.trainable_weights:
        weight.value[...] += rng.normal(0, 0.1, weight.shape)
    agent.network.get_layer("value").bias.value[...] += value_bias
    return agent.freeze(outlook=outlook)
