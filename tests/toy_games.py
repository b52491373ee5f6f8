"""Small games in plain Python that stress the search, and a brute-force solver for any game."""

from functools import cache

import numpy as np

from azero.game.base import OVER, Game, GameSpec, Status
from azero.game.positions import Positions


class Toy(Game):
    """States are tuples, in arrays of objects."""

    def initial(self, count):
        return self._array([self.start] * count)

    def step(self, states, actions):
        return self._array(list(map(self.play, states, actions.tolist())))

    def status(self, states):
        legal = np.zeros((len(states), self.spec.actions), bool)
        returns = np.zeros((len(states), self.spec.players), np.float32)
        to_play = np.full(len(states), OVER)
        for row, state in enumerate(states):
            if (result := self.result(state)) is None:
                to_play[row], legal[row, self.legal(state)] = state[0], True
            else:
                returns[row] = result
        return Status(to_play, legal, returns)

    def observe(self, states):
        return np.array(list(states), np.float32).reshape(-1, *self.spec.observation_shape)

    @staticmethod
    def _array(states):
        return np.fromiter(states, object, len(states))


class TwoBoxes(Toy):
    """Dots and boxes on 1x2. Whoever closes a box moves again."""

    spec = GameSpec("two-boxes", actions=7, observation_shape=(3,), max_moves=7)
    start = (0, 0, 0)  # mover, drawn lines as bits, the first player's lead
    boxes = (0b0001111, 0b1111000)

    def legal(self, state):
        return [line for line in range(7) if not state[1] >> line & 1]

    def play(self, state, line):
        mover, lines = state[0], state[1] | 1 << line
        closed = sum(lines & box == box and box >> line & 1 for box in self.boxes)
        return mover if closed else 1 - mover, lines, state[2] + closed * (1 - 2 * mover)

    def result(self, state):
        return (np.sign(state[2]), -np.sign(state[2])) if state[1] == 127 else None


class ThreeWayNim(Toy):
    """Take one or two. The last to take scores 1, the next seat 0.25 and the other -0.5."""

    spec = GameSpec("nim", 2, (2,), max_moves=9, players=3, zero_sum=False)
    start = (0, 9)

    def legal(self, state):
        return list(range(min(2, state[1])))

    def play(self, state, move):
        return (state[0] + 1) % 3, state[1] - move - 1

    def result(self, state):
        return None if state[1] else np.roll([0.25, -0.5, 1], state[0])


class Sparse(Toy):
    """30 legal moves out of 10,000."""

    spec = GameSpec("sparse", actions=10_000, observation_shape=(1,), max_moves=4)
    start = (0,)

    def legal(self, state):
        return list(range(7, 10_000, 334))

    def play(self, state, move):
        return (1 - state[0],)

    def result(self, state):
        return None


def key_of(state):
    return state if isinstance(state, tuple) else state.tobytes()


@cache
def solve(game):
    """Every live position, and the exact result of each of its moves: [B, A, P], NaN if illegal."""
    layers = [Positions.initial(game, 1)]
    while len(layers[-1]):
        rows, actions = np.nonzero(layers[-1].status.legal)
        after = layers[-1][rows].after(actions)
        distinct = {key_of(state): row for row, state in enumerate(after.states)}
        after = after[np.array(list(distinct.values()))]
        layers.append(after[after.live])
    known, tables = {}, []
    for layer in reversed(layers[:-1]):
        rows, actions = np.nonzero(layer.status.legal)
        after = layer[rows].after(actions)
        table = np.full((*layer.status.legal.shape, game.spec.players), np.nan, np.float32)
        outcomes = zip(after.states, after.live, after.status.returns, strict=True)
        table[rows, actions] = [
            known[key_of(s)] if live else result for s, live, result in outcomes
        ]
        for state, mover, moves in zip(layer.states, layer.status.to_play, table, strict=True):
            known[key_of(state)] = moves[np.nanargmax(moves[:, mover])]
        tables.insert(0, table)
    return Positions.join(layers[:-1]), np.concatenate(tables), known


def best_moves(game):
    """Every live position, and a mask of the moves that keep its result."""
    positions, table, _ = solve(game)
    own = table[np.arange(len(table)), :, positions.status.to_play]
    return positions, own == np.nanmax(own, axis=1, keepdims=True)


def exact_values(game):
    """An evaluator with flat priors."""
    known = solve(game)[2]

    def evaluate(leaves):
        values = np.array([known[key_of(state)] for state in leaves.states])
        return np.zeros((len(values), game.spec.actions), np.float32), values

    return evaluate


def fake_network(game, seed=0):
    """A predictor whose answers are arbitrary, and exactly the same in any batch."""
    rng = np.random.default_rng(seed)
    size = int(np.prod(game.spec.observation_shape))
    weights = rng.integers(1000, size=(size, game.spec.actions + game.spec.value_count))

    def predict(boards):
        codes = boards.reshape(len(boards), -1).astype(np.int64) @ weights
        outputs = (codes % 181 / 100 - 0.9).astype(np.float32)
        return outputs[:, : game.spec.actions].copy(), outputs[:, game.spec.actions :].copy()

    return predict
