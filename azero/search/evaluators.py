"""What search asks about a leaf: logits for its moves, and a value for each seat."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from azero.game.base import Floats, Game, Integers, States
from azero.seeds import Seeds


class Leaves(NamedTuple):
    states: States
    to_play: Integers
    plies: Integers
    seeds: Seeds


Evaluator = Callable[[Leaves], tuple[Floats, Floats]]  # gives [B, A] and [B, P]
Predictor = Callable[[Floats], tuple[Floats, Floats]]  # observations to [B, A] and [B, value_count]


def rollouts(game: Game) -> Evaluator:
    """Every move is as likely as the next, and a position is worth one random game."""

    def evaluate(leaves: Leaves) -> tuple[Floats, Floats]:
        logits = np.zeros((len(leaves.states), game.spec.actions), np.float32)
        return logits, game.playouts(leaves.states, leaves.plies, leaves.seeds)

    return evaluate


def predictions(game: Game, predict: Predictor) -> Evaluator:
    def evaluate(leaves: Leaves) -> tuple[Floats, Floats]:
        logits, values = predict(game.observe(leaves.states, leaves.to_play))
        spec = game.spec
        return spec.on_real_board(logits, leaves.to_play), spec.by_seat(values, leaves.to_play)

    return evaluate
