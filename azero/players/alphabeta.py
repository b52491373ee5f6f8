"""Alpha-beta to a fixed depth, with no knowledge: a game that goes on past that is worth 0.

The other seats all play against the mover, and chance is averaged. Each search is a generator that
asks for the children of a state, so that those of many searches are made in one batch.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar, NamedTuple

import numpy as np

from azero.core.seeds import Seeds
from azero.errors import Stopped
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.spec import CHANCE, OVER, Integers, Mask
from azero.parallel.workers import ShouldStop
from azero.players.base import ChooseMoves, Player

_DISCOUNT = 1e-6  # what a result loses with each move, so that it wins soon and loses late
# The horizon in a run of chance, which need never end.
_MOST_ROLLS = 100
_LOWEST_ODDS = 1e-5


class _Child(NamedTuple):
    state: Any  # a batch of one
    to_play: int
    legal: Mask
    returns: list[float]
    moves: int  # that the step to it has completed, if it is a seat's: 0 or 1


_Walk = Generator[tuple[Any, list[int]], list[_Child], Any]


@dataclass
class AlphaBetaPlayer(Player):
    name: str
    game: Game
    depth: int
    holds_gil: ClassVar = True

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        yield lambda request: alphabeta(request.positions, request.seeds, self.depth, should_stop)


def alphabeta(
    positions: PositionBatch, seeds: Seeds, depth: int, should_stop: ShouldStop
) -> Integers:
    """Return one of the best moves in each position, at random."""
    game = positions.game
    to_play, legal, _ = positions.status
    moves_left = (game.spec.max_moves - positions.moves_made).tolist()
    depths = [min(depth, left) for left in moves_left]
    walks = {
        row: _Searcher(game, int(to_play[row]), moves_left[row] <= depth).best_move(
            positions.states[row : row + 1], legal[row], depths[row], Random(int(seeds[row]))
        )
        for row in range(len(positions))
    }
    moves = np.empty(len(positions), np.int64)
    requests = {r: next(w) for r, w in walks.items()}
    while requests:
        if should_stop():
            raise Stopped
        answers = _children(game, list(requests.values()))
        for row, children in zip(list(requests), answers, strict=True):
            try:
                requests[row] = walks[row].send(children)
            except StopIteration as finished:
                moves[row] = finished.value
                del requests[row]
    return moves


def _children(game: Game, requests: list[tuple[Any, list[int]]]) -> list[list[_Child]]:
    parents, actions = zip(*requests, strict=True)
    counts = list(map(len, actions))
    states = game.step(np.concatenate(parents).repeat(counts, axis=0), np.concatenate(actions))
    to_play, legal, returns = game.status(states)
    moves = np.where(game.decoder.midway(states), 0, 1).tolist()
    children = map(_Child, states[:, None], to_play.tolist(), legal, returns.tolist(), moves)
    return [[next(children) for _ in range(count)] for count in counts]


class _Searcher(NamedTuple):
    game: Game
    seat: int
    reaches_limit: bool  # whether `max_moves` is what ends the search

    def best_move(self, state: Any, legal: Mask, depth: int, rng: Random) -> _Walk:
        moves = np.flatnonzero(legal).tolist()
        rng.shuffle(moves)
        best = moves[0]
        alpha = -math.inf
        for move, child in zip(moves, (yield state, moves), strict=True):
            if (
                value := (yield from self._value(child, depth - child.moves, alpha, math.inf))
            ) > alpha:
                best = move
                alpha = value
        return best

    def _value(
        self, node: _Child, depth: int, alpha: float, beta: float, rolls: int = 0, odds: float = 1.0
    ) -> _Walk:
        """`rolls` of chance in a row have led to the node, with these odds."""
        if node.to_play == OVER:
            return node.returns[self.seat] * (1 + _DISCOUNT * depth)
        if rolls > _MOST_ROLLS or (rolls and node.to_play == CHANCE and odds < _LOWEST_ODDS):
            return 0.0
        if node.to_play == CHANCE:
            (chances,) = self.game.chances(node.state)
            total = 0.0
            outcomes = np.flatnonzero(chances).tolist()
            for outcome, child in zip(outcomes, (yield node.state, outcomes), strict=True):
                chance = float(chances[outcome])
                run = rolls + 1, odds * chance
                total += chance * (yield from self._value(child, depth, -math.inf, math.inf, *run))
            return total
        if not depth:
            return self.game.results.at_limit if self.reaches_limit else 0.0
        is_own = node.to_play == self.seat
        children = yield node.state, node.legal.nonzero()[0].tolist()
        for child in sorted(children, key=lambda child: child.to_play != OVER):
            value = yield from self._value(child, depth - child.moves, alpha, beta)
            alpha, beta = (max(alpha, value), beta) if is_own else (alpha, min(beta, value))
            if alpha >= beta:
                break
        return alpha if is_own else beta
