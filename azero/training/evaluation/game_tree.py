"""The whole tree of a small game, and the exact gain of a best response to a policy.

The tree is in sequence form (Koller, Megiddo and von Stengel 1994). An information set is all that
a seat has observed and done on its turns so far, and a sequence is one of those with a legal move.
Sequences 0 to P - 1 stand for each seat's empty one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import kernel
from azero.core.seeds import derive_all
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.spec import Floats, GameSpec, Integers, Mask
from azero.mcts.evaluators import Predictor
from azero.training.selfplay.sampling import log_policies

MOST_POSITIONS = 100_000

_MOST_NUMBERS = 5 * 10**7  # in the observations and masks of all positions
_GAMES_FOR_AN_ESTIMATE = 16

Doubles = NDArray[np.float64]


class GameTree(NamedTuple):
    spec: GameSpec
    # Of each information set. One comes after those that lead to it.
    boards: Floats
    movers: Integers
    legal: Mask
    parents: Integers  # the mover's last sequence
    # Of each end of the game:
    sequences: Integers  # [end, P]: each seat's last
    chances: Doubles
    results: Doubles  # [end, P], in the game's own units

    def policy_of(self, predict: Predictor) -> Doubles:
        """Return the probability of each sequence's last move."""
        logits = self.spec.on_real_board(predict(self.boards)[0], self.movers)
        logs = log_policies(logits.astype(np.float64), self.legal)
        return np.concatenate([np.ones(self.spec.players), np.exp(logs[self.legal])])

    def random_policy(self) -> Doubles:
        counts = self.legal.sum(axis=1)
        return np.concatenate([np.ones(self.spec.players), np.repeat(1 / counts, counts)])

    def nash_conv(self, policy: Doubles) -> float:
        """Return what the seats would gain in all, if each alone changed to its best response."""
        counts = self.legal.sum(axis=1)
        firsts = self.spec.players + np.cumsum(counts) - counts
        reach = policy.copy()
        _multiply_down(self.parents, firsts, counts, reach)
        own_reach = reach[self.sequences]
        best = np.zeros(len(policy))
        for seat in range(self.spec.players):
            others = np.delete(own_reach, seat, axis=1).prod(axis=1)
            payoffs = self.chances * others * self.results[:, seat]
            best += np.bincount(self.sequences[:, seat], payoffs, len(policy))
        _maximize_up(self.parents, firsts, counts, best)
        expected = (self.chances * own_reach.prod(axis=1)) @ self.results
        return max(0.0, float(best[: self.spec.players].sum() - expected.sum()))


@kernel
def _multiply_down(parents: Integers, firsts: Integers, counts: Integers, reach: Doubles) -> None:
    for index in range(len(parents)):
        for sequence in range(firsts[index], firsts[index] + counts[index]):
            reach[sequence] *= reach[parents[index]]


@kernel
def _maximize_up(parents: Integers, firsts: Integers, counts: Integers, values: Doubles) -> None:
    for index in range(len(parents) - 1, -1, -1):
        best = -math.inf
        for sequence in range(firsts[index], firsts[index] + counts[index]):
            best = max(best, values[sequence])
        values[parents[index]] += best


class _Level(NamedTuple):
    positions: PositionBatch
    sequences: Integers
    chances: Doubles

    def take(self, rows: Integers | Mask) -> "_Level":
        return _Level(self.positions[rows], self.sequences[rows], self.chances[rows])


def build_tree(game: Game) -> GameTree | None:
    """Return None if the game has too many positions."""
    spec = game.spec
    room = min(MOST_POSITIONS, _MOST_NUMBERS // (math.prod(spec.observation_shape) + spec.actions))
    if _estimated_ends(game) > 2 * room:
        return None
    sets = _InformationSets(spec.players)
    level = _Level(PositionBatch.initial(game, 1), np.arange(spec.players)[None], np.ones(1))
    ends = []
    while len(level.positions):
        ends.append(level.take(~level.positions.live))
        level = level.take(level.positions.live)
        odds = _odds(level.positions)
        rows, actions = np.nonzero(odds)
        if (room := room - len(rows)) < 0:
            return None
        firsts = sets.first_sequences(level)
        level = level.take(rows)
        movers = level.positions.status.to_play
        (made,) = np.nonzero(movers >= 0)
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        level.sequences[made, movers[made]] = (firsts[rows] + ranks)[made]
        after = level.positions.after(actions, level.positions.rolling)
        level = _Level(after, level.sequences, level.chances * odds[rows, actions])
    return GameTree(
        spec=spec,
        boards=np.array(sets.boards),
        movers=np.array(sets.movers),
        legal=np.array(sets.legal),
        parents=np.array(sets.parents),
        sequences=np.concatenate([end.sequences for end in ends]),
        chances=np.concatenate([end.chances for end in ends]),
        results=spec.in_units(np.concatenate([end.positions.status.returns for end in ends])),
    )


class _InformationSets:
    def __init__(self, players: int) -> None:
        self.boards = list[Floats]()
        self.movers = list[int]()
        self.legal = list[Mask]()
        self.parents = list[int]()
        self._firsts = dict[tuple[int, bytes, bytes], int]()
        self._sequences = players

    def first_sequences(self, level: _Level) -> Integers:
        """Return that of each position's first move, where a seat is to play."""
        movers, legal, _ = level.positions.status
        firsts = np.zeros(len(movers), np.int64)
        rows = np.flatnonzero(movers >= 0)
        boards = level.positions[rows].observe() if len(rows) else ()
        for row, board in zip(rows, boards, strict=True):
            parent = int(level.sequences[row, movers[row]])
            key = parent, board.tobytes(), legal[row].tobytes()
            if key not in self._firsts:
                self._firsts[key] = self._sequences
                self._sequences += int(legal[row].sum())
                self.boards.append(board)
                self.movers.append(movers[row])
                self.legal.append(legal[row])
                self.parents.append(parent)
            firsts[row] = self._firsts[key]
        return firsts


def _odds(positions: PositionBatch) -> Floats:
    """Return 1 for each legal move, and its probability for each outcome."""
    legal = positions.status.legal
    rolling = positions.rolling
    chances = positions[rolling].chances() if rolling.any() else np.zeros((0, 0), np.float32)
    odds = np.zeros((len(legal), max(legal.shape[1], chances.shape[1])), np.float32)
    odds[:, : legal.shape[1]] = legal
    odds[rolling, : chances.shape[1]] = chances
    return odds


def _estimated_ends(game: Game) -> float:
    """Multiply the numbers of choices along random games (Knuth 1975), as far as it matters."""
    seeds = derive_all(0, np.arange(_GAMES_FOR_AN_ESTIMATE))
    positions = PositionBatch.initial(game, len(seeds))
    products = np.ones(len(seeds))
    total = 0.0
    while len(positions) and products.max() < len(seeds) * MOST_POSITIONS * 100:
        live = positions.live
        total += products[~live].sum()
        positions = positions[live]
        products = products[live] * np.count_nonzero(_odds(positions), axis=1)
        seeds = derive_all(seeds[live], 0)
        positions = positions.after_random(seeds)
    return float(total + products.sum()) / _GAMES_FOR_AN_ESTIMATE
