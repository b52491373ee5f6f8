"""Self-play without search: each move is drawn from the policy of the mover's own view."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.seeds import Seeds, derive_all, draw_all
from azero.errors import InputError, Stopped
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.openings import first_histories
from azero.game.scales import ResultScale
from azero.game.spec import Floats, Integers, Mask
from azero.mcts.evaluators import Predictor
from azero.nn.layers.activation import log_softmax
from azero.nn.masking import LOWEST_LOGIT
from azero.parallel.workers import ShouldStop, Workers, WorkQueue, even_share, run_on_workers
from azero.training.data.examples import Examples
from azero.training.selfplay.finished import FinishedGames
from azero.training.selfplay.games import SelfPlayResult
from azero.training.selfplay.records import Ending, endings_of, results_by_game

_LUCK = -1  # a child of a game's seed. A ply is its own.
_MOST_IN_FLIGHT = 2048


class SampledGames(NamedTuple):
    games: SelfPlayResult  # its examples have the network's policies, and the results
    moves: Integers  # of each example: the one drawn, as its mover sees it
    exploration: float  # the share of moves that were drawn at random


class Rivals(NamedTuple):
    """A fixed network that plays every seat but one, and does not explore."""

    predict: Predictor
    free_seats: Integers  # of each game


class _Turns(NamedTuple):
    """Positions in which a move was drawn. All is as the mover sees it."""

    games: Integers
    depths: Integers
    boards: Floats
    movers: Integers
    legal: Mask
    policies: Floats
    moves: Integers


class _Share(NamedTuple):
    games: Integers
    depths: Integers
    examples: Examples
    moves: Integers
    endings: list[Ending]


def log_policies(logits: NDArray[Any], legal: Mask) -> NDArray[Any]:
    return np.asarray(log_softmax(np.where(legal, logits, np.float32(LOWEST_LOGIT))))


def exploring(policies: Floats, legal: Mask, share: float | Floats) -> Floats:
    """Mix in that share of random moves."""
    uniform = legal / legal.sum(axis=1, keepdims=True, dtype=np.float32)
    return np.asarray(policies + share * (uniform - policies), np.float32)


@dataclass(frozen=True)
class Sampler:
    """A game depends on the weights, the seed and its id alone."""

    game: Game
    predict: Predictor
    scale: ResultScale
    seed: int
    exploration: float = 0.0
    rivals: Rivals | None = None

    def play(
        self,
        ids: Integers,
        workers: Workers,
        should_stop: ShouldStop = lambda: False,
        on_finished: Callable[[int], object] = lambda count: None,
    ) -> SampledGames:
        started = time.perf_counter()
        in_flight = min(_MOST_IN_FLIGHT, even_share(len(ids), workers))
        job = partial(self._work, ids, in_flight)
        threads = self.game.is_compiled
        found = run_on_workers(job, len(ids), workers, threads, should_stop, on_finished)
        shares = [share for own in found for share in own]
        if not shares:
            raise InputError("Chance ended every game before a move. Raise 'selfplay.games'.")
        games = np.concatenate([share.games for share in shares])
        order = np.argsort(games, kind="stable")  # whichever worker played what
        games = games[order]
        examples = Examples.merge([share.examples for share in shares], order)
        endings = sorted(ending for share in shares for ending in share.endings)
        results = self._values(endings, len(ids))[games]
        played = FinishedGames(
            game=self.game,
            endings=endings,
            games=games,
            depths=np.concatenate([share.depths for share in shares])[order],
            boards=examples.boards,
            movers=examples.movers,
            results=results,
            values=results,  # for want of a search
            played_values=results,
        )
        result = SelfPlayResult(
            examples=examples,
            game_ids=ids[games],
            rows=np.arange(len(games)),
            simulations=0,
            played=played,
            starts=[],
            rules_shares={},
            started=started,
            finished=time.perf_counter(),
        )
        moves = np.concatenate([share.moves for share in shares])[order]
        return SampledGames(result, moves, self.exploration)

    def _work(self, ids: Integers, in_flight: int, queue: WorkQueue) -> list[_Share]:
        shares = []
        seeds = derive_all(self.seed, ids)
        luck = derive_all(seeds, _LUCK)
        while len(games := queue.take(in_flight)):
            histories = first_histories(self.game, ids[games])
            positions = PositionBatch.replay(self.game, histories).settled(luck[games])
            steps = list[_Turns]()
            endings = list[Ending]()
            while positions.live.any():
                if queue.should_stop():
                    raise Stopped
                games = games[positions.live]
                positions = positions[positions.live]
                turns, actions = self._draw(games, positions, seeds[games])
                steps.append(turns)
                positions = positions.after(actions).settled(luck[games])
                endings += endings_of(games[~positions.live], positions[~positions.live])
            queue.report(len(endings))
            if steps:
                shares.append(self._with_results(steps, endings, len(seeds)))
        return shares

    def _draw(
        self, games: Integers, positions: PositionBatch, seeds: Seeds
    ) -> tuple[_Turns, Integers]:
        """Also return the moves as they are on the real board."""
        movers, legal, _ = positions.status
        boards = positions.observe()
        logits = self.predict(boards)[0]
        exploration = np.full((len(games), 1), self.exploration, np.float32)
        if self.rivals and (is_rivals := movers != self.rivals.free_seats[games]).any():
            logits[is_rivals] = self.rivals.predict(boards[is_rivals])[0]
            exploration[is_rivals] = 0
        if not np.isfinite(logits).all():
            raise FloatingPointError("The network gave a policy that is not finite.")
        if views := self.game.spec.views:
            legal = np.take_along_axis(legal, views.moves[movers], axis=1)
        policies = np.exp(log_policies(logits, legal))
        moves = draw_all(
            exploring(policies, legal, exploration), derive_all(seeds, positions.plies)
        )
        depths = np.fromiter(map(len, positions.histories), np.int64)
        turns = _Turns(games, depths, boards, movers, legal, policies, moves)
        return turns, views.moves[movers, moves] if views else moves

    def _with_results(self, steps: list[_Turns], endings: list[Ending], games: int) -> _Share:
        spec = self.game.spec
        turns = _Turns._make(map(np.concatenate, zip(*steps, strict=True)))
        values = spec.from_mover(self._values(endings, games)[turns.games], turns.movers)
        examples = Examples.from_dense(
            turns.boards, turns.movers, values, turns.policies, turns.legal
        )
        return _Share(turns.games, turns.depths, examples, turns.moves, endings)

    def _values(self, endings: list[Ending], games: int) -> Floats:
        return self.scale.to_values(results_by_game(endings, games, self.game.spec.players))
