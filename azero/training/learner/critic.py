"""The critic: a value for each move, from what every seat last saw and did.

It knows the secrets, which takes much of the luck out of the policy's gradient. It only trains the
policy, and is no part of the model.
"""

import math

import numpy as np

from azero import nn
from azero.core.jit import kernel
from azero.game.base import Game
from azero.game.scales import fit_input_scale
from azero.game.spec import Floats, Integers
from azero.nn.initializers import seeded
from azero.nn.tuned.freezing import InferencePlan
from azero.training.selfplay.sampling import SampledGames

_UNITS = 128


class Critic:
    def __init__(self, game: Game, seed: int) -> None:
        spec = game.spec
        self._spec = spec
        self._input_scale = fit_input_scale(game)
        numbers = math.prod(spec.observation_shape)
        views = nn.Input((spec.players * numbers + (spec.players - 1) * spec.actions,))
        with seeded(seed):
            hidden = nn.Dense(_UNITS, "relu", name="first")(views)
            hidden = nn.Dense(_UNITS, "relu", name="second")(hidden)
            values = nn.Dense(spec.actions, kernel_initializer="zeros", name="values")(hidden)
        self.network = nn.Model(views, values)
        self.network.compile("adam", "mse", threads=1)

    def inputs(self, sampled: SampledGames) -> Floats:
        """For each example: the mover's view, and each later seat's last view and move."""
        examples = sampled.games.examples
        ids = sampled.games.game_ids
        rows = np.arange(len(examples))
        boards = examples.boards.astype(np.float32)
        if self._input_scale:
            offset, unit = self._input_scale
            boards = ((boards - offset) / unit).astype(np.float32)
        boards = boards.reshape(len(rows), -1)
        seats = np.arange(self._spec.players)[:, None]
        latest = np.maximum.accumulate(np.where(examples.movers == seats, rows, -1), axis=1)
        parts = [boards]
        for later in range(1, self._spec.players):
            turns = latest[(examples.movers + later) % self._spec.players, rows]
            has_moved = (turns >= 0) & (ids[turns] == ids)
            moves = np.zeros((len(rows), self._spec.actions), np.float32)
            moves[rows, sampled.moves[turns]] = has_moved
            parts += [boards[turns] * has_moved[:, None], moves]
        return np.hstack(parts)

    def move_values(self, inputs: Floats) -> Floats:
        return np.asarray(InferencePlan(self.network.program.copy())([inputs])[0])

    def train(
        self, inputs: Floats, targets: Floats, batch_size: int, rng: np.random.Generator
    ) -> None:
        """Make one pass. Every batch has the same size, so the last is filled up with repeats."""
        steps = math.ceil(len(inputs) / batch_size)
        for rows in np.resize(rng.permutation(len(inputs)), (steps, batch_size)):
            self.network.train_on_batch(inputs[rows], targets[rows])


@kernel
def retrace(
    games: Integers,
    movers: Integers,
    expected: Floats,
    of_moves: Floats,
    traces: Floats,
    later: Floats,
    returns: Floats,
) -> None:
    """Turn each example's result in `returns` into its Retrace target (Munos et al. 2016).

    It follows the mover's own later turns. `expected` is the value of the policy's move there,
    `of_moves` that of the move played, and `later` is room for a number for each seat.
    """
    for row in range(len(games) - 1, -1, -1):
        if row == len(games) - 1 or games[row] != games[row + 1]:
            for seat in range(len(later)):
                later[seat] = np.inf
        if later[movers[row]] != np.inf:
            returns[row] = later[movers[row]]
        later[movers[row]] = expected[row] + traces[row] * (returns[row] - of_moves[row])
