"""Self-play: from a network to examples."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, islice
from threading import Lock
from typing import Annotated

import numpy as np
from msgspec import Meta

from azero.agent.agent import network_evaluator
from azero.agent.players import ShouldStop
from azero.game.base import Floats, Game, Integers
from azero.game.positions import Positions, random_openings
from azero.limits import MAX_GAMES, MAX_OPENING
from azero.search.evaluators import Predictor
from azero.search.search import Findings, Search
from azero.search.settings import SearchSettings
from azero.seeds import Seeds, derive_all
from azero.settings import Settings
from azero.threads import share_out
from azero.training.examples import Examples, compact


class SelfPlaySettings(Settings, frozen=True):
    games: Annotated[int, Meta(ge=0, le=MAX_GAMES)] = 256  # an iteration
    parallel: Annotated[int, Meta(ge=1, le=4096)] = 256  # games in flight in each worker
    opening: Annotated[int, Meta(ge=0, le=MAX_OPENING)] = 6  # random moves, at most
    result_weight: Annotated[float, Meta(ge=0, le=1)] = 0.8  # lambda of the value target
    cache_mb: Annotated[float, Meta(ge=0, le=16_384)] = 32.0  # in each worker


@dataclass(frozen=True)
class Played:
    examples: Examples  # game by game, in order of play
    simulations: int


@dataclass(frozen=True)
class SelfPlay:
    """A game depends on the weights, the settings, the seed and its id, and on nothing else."""

    game: Game
    predict: Predictor
    search: SearchSettings
    settings: SelfPlaySettings
    seed: int
    on_finished: Callable[[int], object] = lambda count: None

    def play(self, ids: Integers, workers: int, should_stop: ShouldStop = lambda: False) -> Played:
        """Workers take games from one queue, so a slow core holds nobody up."""
        seeds = derive_all(self.seed, ids)
        openings, queue = self._openings(seeds), iter(range(len(ids)))
        results = np.zeros((len(ids), self.game.spec.players), np.float32)
        in_flight, lock = min(self.settings.parallel, math.ceil(len(ids) / workers)), Lock()

        def work(_worker: Integers, stop: ShouldStop) -> list[_Turn]:
            evaluator = network_evaluator(self.game, self.predict, self.settings.cache_mb)
            search = Search(self.game, evaluator, self.search, explore=True, should_stop=stop)
            positions, games, turns = openings[:0], np.arange(0), list[_Turn]()
            while True:  # every game is finished, or the examples would favour short ones
                with lock:
                    joining = np.fromiter(islice(queue, in_flight - len(games)), np.int64)
                positions = Positions.join([positions, openings[joining]])
                games = np.concatenate([games, joining])
                if not len(games):
                    return turns
                findings = search(positions, derive_all(seeds[games], positions.plies))
                turns.append(_Turn.of(games, positions, findings))
                positions = positions.after(findings.actions)
                results[games], live = positions.status.returns, positions.live
                self.on_finished(len(games) - int(live.sum()))
                positions, games = positions[live], games[live]

        turns = list(chain(*share_out(work, np.arange(workers), workers, should_stop)))
        return Played(self._label(turns, results), sum(turn.simulations for turn in turns))

    def _openings(self, seeds: Seeds) -> Positions:
        lengths = derive_all(seeds, -1) % (self.settings.opening + 1)
        return random_openings(self.game, lengths, derive_all(seeds, -2))[0]

    def _label(self, turns: list["_Turn"], results: Floats) -> Examples:
        """Going back from the result, each position blends in the value that search gave it."""
        targets, weight, parts = results, self.settings.result_weight, []
        for turn in reversed(turns):
            blended = weight * targets[turn.games] + (1 - weight) * turn.examples.values
            targets[turn.games] = blended = blended.clip(-1, 1)
            parts.append(
                replace(turn.examples, values=self.game.spec.from_mover(blended, turn.to_play))
            )
        order = np.argsort(np.concatenate([turn.games for turn in turns]), kind="stable")
        return Examples.join(parts[::-1]).take(order)


@dataclass(frozen=True)
class _Turn:
    """One move in each game that was in flight."""

    games: Integers
    to_play: Integers
    examples: Examples  # so far with search's value for each seat
    simulations: int

    @classmethod
    def of(cls, games: Integers, positions: Positions, found: Findings) -> "_Turn":
        boards, moves = (
            compact(positions.game.observe(positions.states)),
            found.edges["action"].copy(),
        )
        examples = Examples(boards, found.values, found.move_counts, moves, found.policy)
        return cls(games, positions.status.to_play, examples, int(found.simulations.sum()))
