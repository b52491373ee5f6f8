"""Small games with every kind of turn, and a brute-force solver for any game."""

from functools import cache
from typing import ClassVar

import numpy as np

import azero
from azero.game.batch import PositionBatch


class Toy(azero.Rules):
    """A state is a tuple of numbers that starts with the mover, and is its own observation."""

    def to_play(self, state):
        return state[0]

    def observe(self, state):
        return state


class TwoBoxes(Toy):
    """Dots and boxes on 1x2. Whoever closes a box moves again."""

    actions = max_moves = 7
    zero_sum = True
    boxes = (0b0001111, 0b1111000)

    def start(self):
        return 0, 0, 0  # mover, drawn lines as bits, the first player's lead

    def legal(self, state):
        return [line for line in range(7) if not state[1] >> line & 1]

    def play(self, state, line):
        mover, lines = state[0], state[1] | 1 << line
        closed = sum(lines & box == box and box >> line & 1 for box in self.boxes)
        return mover if closed else 1 - mover, lines, state[2] + closed * (1 - 2 * mover)

    def result(self, state):
        return (np.sign(state[2]), -np.sign(state[2])) if state[1] == 127 else None


class Nim(Toy):
    """Take one or two. The last to take scores 1, and the later seats less and less."""

    actions, max_moves = 2, 9

    def __init__(self, players=3):
        self.players = players

    def start(self):
        return 0, 9

    def legal(self, state):
        return range(min(2, state[1]))

    def play(self, state, move):
        return (state[0] + 1) % self.players, state[1] - move - 1

    def result(self, state):
        return None if state[1] else np.roll(np.linspace(1, -0.5, self.players), state[0] - 1)


class LoadedDice(azero.Rules):
    """A race to 6, in which a roll gives the second player a start of 0, 1 or 2.

    Move 0 walks one step. Move 1 jumps by a loaded die, whose likeliest face is the first, and
    whose mean would be far higher if it were fair.
    """

    actions, max_moves, goal = 2, 40, 6
    faces: ClassVar = {0: 0.6, 1: 0.1, 4: 0.3}

    def start(self):
        return None, False, 0, 0  # mover, whether it is jumping, the two places

    def to_play(self, state):
        return azero.CHANCE if state[0] is None or state[1] else state[0]

    def chance(self, state):
        return [(0, 0.5), (1, 0.25), (2, 0.25)] if state[0] is None else self.faces.items()

    def legal(self, state):
        return [0, 1]

    def play(self, state, move):
        mover, jumping, *places = state
        if mover is None:
            return 0, False, 0, move
        if move and not jumping:
            return mover, True, *places
        places[mover] += move if jumping else 1
        if jumping and not move:  # a miss helps the other, so that every game ends
            places[1 - mover] += 1
        return 1 - mover, False, *places

    def result(self, state):
        return None if max(state[2:]) < self.goal else [1, -1] if state[2] > state[3] else [-1, 1]

    def observe(self, state):
        return np.eye(self.goal)[[state[2 + state[0]], state[3 - state[0]]]].ravel()


class FastDice(azero.FastRules):
    """The same race. A position is: who moves (2 before the first roll), jumping, the places."""

    actions, max_moves, outcomes = 2, 40, 5
    observation_shape = (12,)

    def start(self):
        return [2, 0, 0, 0]

    @staticmethod
    def play(position, options, move):
        mover, jumping = position[0], position[1]
        if mover == 2:
            position[0], position[3] = 0, move
        elif move and not jumping:
            position[1] = 1
        else:
            position[2 + mover] += move if jumping else 1
            position[3 - mover] += jumping and not move
            position[0], position[1] = 1 - mover, 0

    @staticmethod
    def judge(position, options, result):
        if max(position[2], position[3]) >= 6:
            result[0] = 1 if position[2] > position[3] else -1
            result[1] = -result[0]
            return azero.OVER
        return azero.CHANCE if position[0] == 2 or position[1] else position[0]

    @staticmethod
    def legal(position, options, allowed):
        allowed[:] = True

    @staticmethod
    def observe(position, options, view):
        view[position[2 + position[0]]] = view[6 + position[3 - position[0]]] = 1

    @staticmethod
    def chance(position, options, probabilities):
        given = (0.5, 0.25, 0.25, 0.0, 0.0) if position[0] == 2 else (0.6, 0.1, 0.0, 0.0, 0.3)
        for outcome in range(5):
            probabilities[outcome] = given[outcome]


class Bet(azero.Rules):
    """A solitaire of one move: take the offer that was dealt, or bet on two coins in a row."""

    players, actions, max_moves = 1, 2, 1
    offers = (-0.9, 0.5)  # the bet is worth -0.5

    def start(self):
        return ()

    def to_play(self, state):
        return 0 if len(state) == 1 else azero.CHANCE

    def chance(self, state):
        return [("heads", 0.5), ("tails", 0.5)] if state else [(x, 0.5) for x in self.offers]

    def legal(self, state):
        return [0, 1]

    def move_name(self, move):
        return ["take", "bet"][move]

    def play(self, state, move):
        return *state, move

    def result(self, state):
        if state[1:] == (0,):
            return state[:1]
        return None if len(state) < 4 else [1 if state[2:] == ("heads", "heads") else -1]

    def observe(self, state):
        return state[:1]


class Sparse(Toy):
    """30 legal moves out of 10,000."""

    actions, max_moves = 10_000, 4

    def start(self):
        return (0,)

    def legal(self, state):
        return range(7, 10_000, 334)

    def play(self, state, move):
        return (1 - state[0],)

    def result(self, state):
        return None


two_boxes, nim, dice, fast_dice, bet, sparse = map(
    azero.load_game, [TwoBoxes, Nim, LoadedDice, FastDice, Bet, Sparse]
)


def key_of(state):
    return state[0] if state.dtype == object else state.tobytes()


@cache
def solve(game):
    """Every position with a move, the exact result of each move, and each state's exact result.

    The second is [B, A, P], with NaN where a move is illegal.
    """
    known, decisions, tables = {}, [], []

    def value(position):
        if (key := key_of(position.states[0])) in known:
            return known[key]
        (mover,), (legal,), (result,) = position.status
        if position.live[0]:
            weights = position.chances()[0] if position.rolling[0] else legal
            actions = np.flatnonzero(weights)
            after = position[np.zeros_like(actions)].after(actions, position.rolling[0])
            results = np.array([value(after[i : i + 1]) for i in range(len(actions))])
            if position.rolling[0]:
                result = np.average(results, axis=0, weights=weights[actions]).astype(np.float32)
            else:
                result = results[results[:, mover].argmax()]
                decisions.append(position)
                tables.append(np.full((len(legal), len(result)), np.nan, np.float32))
                tables[-1][actions] = results
        known[key] = result
        return result

    value(PositionBatch.initial(game, 1))
    return PositionBatch.join(decisions), np.array(tables), known


def regrets(game):
    """Every position with a move, and what each move costs its mover: [B, A], NaN if illegal."""
    positions, table, _ = solve(game)
    own = table[np.arange(len(table)), :, positions.status.to_play]
    return positions, np.nanmax(own, axis=1, keepdims=True) - own


def best_moves(game):
    positions, costs = regrets(game)
    return positions, costs < 1e-6


def exact_values(game):
    """An evaluator with flat priors."""
    known = solve(game)[2]

    def evaluate(leaves):
        values = np.array([known[key_of(state)] for state in leaves.states])
        return np.zeros((len(values), game.spec.actions), np.float32), values

    return evaluate


def fake_network(game, seed=0):
    """A predictor whose answers are arbitrary, and exactly the same in any batch."""
    rng, actions = np.random.default_rng(seed), game.spec.actions
    size = int(np.prod(game.spec.observation_shape))
    weights = rng.integers(1000, size=(size, actions + game.spec.value_count))

    def predict(boards):
        codes = boards.reshape(len(boards), -1).astype(np.int64) @ weights
        outputs = (codes % 181 / 100 - 0.9).astype(np.float32)
        return outputs[:, :actions].copy(), outputs[:, actions:].copy()

    return predict
